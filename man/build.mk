# SPDX-License-Identifier: GPL-2.0
#
# The manual pages, from the headers' comments and the command's --help.
# Included by the top Makefile.

AWK ?= awk
MANDIR ?= $(PREFIX)/share/man

MAN_DATE := $(if $(SOURCE_DATE_EPOCH),$(shell date -u -d '@$(SOURCE_DATE_EPOCH)' +%F))
MAN_AWK = $(AWK) -v version=$(VERSION) -v date=$(MAN_DATE) -v folder=build/man -f man/roff.awk
MAN_HEADERS := userlib/include/pmcpin.h \
	$(filter-out %_private.h,$(sort $(wildcard userlib/include/pmcpin/*.h))) \
	uapi/linux/pmcpin.h $(sort $(wildcard uapi/linux/pmcpin/*.h))

.PHONY: manuals install-manuals
all unit-tests: manuals
manuals: build/man/man1/pmcpin.1 build/man/man4/pmcpin.4

build/man/flags: FORCE
	$(call record,$(MAN_AWK) $(MAN_HEADERS))

build/man/man1/pmcpin.1: man/roff.awk man/command.awk man/pmcpin.1.in $(COMMAND) build/man/flags
	@rm -rf $(@D) && mkdir -p $(@D)
	$(MAN_AWK) -f man/command.awk -v command=$(COMMAND) man/pmcpin.1.in

# This makes section 3 too.
build/man/man4/pmcpin.4: man/roff.awk man/headers.awk man/interface.awk man/libpmcpin.3.in \
		man/pmcpin.4.in $(MAN_HEADERS) build/man/flags
	@rm -rf build/man/man[34] && mkdir -p build/man/man3 $(@D)
	$(MAN_AWK) -f man/headers.awk -f man/interface.awk $(MAN_HEADERS)

install-userland: install-manuals
install-manuals: manuals
	install -D -m 644 -t '$(DESTDIR)$(MANDIR)/man1' build/man/man1/*
	install -D -m 644 -t '$(DESTDIR)$(MANDIR)/man3' build/man/man3/*
	install -D -m 644 -t '$(DESTDIR)$(MANDIR)/man4' build/man/man4/*
