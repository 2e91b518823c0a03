# SPDX-License-Identifier: GPL-2.0
#
# The pmcpin command. Included by the top Makefile.

PKG_CONFIG ?= pkg-config
BINDIR ?= $(PREFIX)/bin

COMMAND := build/bin/pmcpin
COMMAND_SOURCES := $(sort $(wildcard tools/pmcpin/*.c tools/pmcpin/*/*.c))
COMMAND_OBJECTS := $(COMMAND_SOURCES:tools/pmcpin/%.c=build/command/%.o)

# Expanded by recipes only, so that the library and the module build without these packages.
command-packages = $(shell $(PKG_CONFIG) --silence-errors $(1) json-c libdw zlib 2>/dev/null)
COMMAND_CC = $(USER_CC) -iquote tools/pmcpin -iquote . $(call command-packages,--cflags)
# libstdc++ is for its demangler. By its full name, since only g++ brings the link to it.
COMMAND_LIBS = $(call command-packages,--libs) -l:libstdc++.so.6 -lm

build/command/flags: FORCE
	$(if $(call command-packages,--libs),,$(error the pmcpin command needs json-c, libdw, zlib \
		and pkg-config; install libjson-c-dev libdw-dev zlib1g-dev pkgconf \
		(json-c-devel elfutils-devel zlib-devel pkgconf on Fedora)))
	$(call record,$(COMMAND_CC) $(LDFLAGS) $(COMMAND_SOURCES))

build/command/%.o: tools/pmcpin/%.c build/command/flags
	@mkdir -p $(@D)
	$(COMMAND_CC) -c $< -o $@

$(COMMAND): $(COMMAND_OBJECTS) $(STATIC)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(COMMAND_LIBS) $(LIB_LIBS) -o $@

.PHONY: install-command
install-userland: install-command
install-command: $(COMMAND)
	install -D -m 755 -t '$(DESTDIR)$(BINDIR)' $(COMMAND)
	install -D -m 644 tools/pmcpin/completion.bash \
		'$(DESTDIR)$(PREFIX)/share/bash-completion/completions/pmcpin'

# Some unit tests run the command, and some call its parts.
unit-tests: $(COMMAND)

$(addprefix build/unit/,result_test follow_test profile_test functions_test live_test \
		confidence_test metrics_test rings_test topdown_formulas_test): build/unit/%: \
		selftests/unit/%.c build/unit/json.o build/unit/printed.o \
		$(filter-out %/main.o,$(COMMAND_OBJECTS)) $(STATIC)
	@mkdir -p $(@D)
	$(COMMAND_CC) -Wno-missing-field-initializers -Wno-sign-compare \
		$(HARNESS) $(LDFLAGS) $(filter %.c %.o %.a,$^) $(COMMAND_LIBS) -o $@

-include $(wildcard $(COMMAND_OBJECTS:.o=.d))
