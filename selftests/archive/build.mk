# SPDX-License-Identifier: GPL-2.0
#
# The selftests for a node that has nothing of pmcpin. Included by the top Makefile.

ARCHIVE := pmcpin-selftests-$(VERSION)
PACKED := build/archive/$(ARCHIVE)
LINKED := build/archive/programs
PORTABLE_PROGRAMS := $(patsubst build/bin/%,$(LINKED)/%,$(COMMAND) $(EXAMPLES))

.PHONY: selftests-archive

$(LINKED)/pmcpin: $(COMMAND_OBJECTS) $(STATIC)
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -static $^ $(call command-packages,--static --libs) -lstdc++ -lm \
		$(LIB_LIBS) -o $@ || { echo "make: the archive needs static libraries of libc, libstdc++," \
		"json-c and libdw; build it on Debian or Ubuntu, whose -dev packages have them" >&2; exit 1; }

$(LINKED)/pmcpin-%: userlib/examples/%.c $(STATIC)
	@mkdir -p $(@D)
	$(USER_CC) $(LDFLAGS) -static $< $(STATIC) $(LIB_LIBS) -o $@

# The objects are those of the ordinary selftests.
selftests-archive: $(PORTABLE_PROGRAMS)
	@$(MAKE) $(SELFTESTS) all PORTABLE=1 OUTPUT=../$(LINKED) OBJ=../build/selftests/objects
	@rm -rf $(PACKED) && mkdir -p $(PACKED)/bin $(PACKED)/module
	@cd $(LINKED) && ln $$(cat programs) $(notdir $^) ../$(ARCHIVE)/bin
	@cp -r selftests/archive/verify selftests/totals.awk COPYING LICENSES $(PACKED)
	@cp --parents $(MODULE_SOURCES) $(PACKED)/module
	@cp selftests/archive/module.mk $(PACKED)/module/Makefile
	tar -c -I 'xz -3' -f build/$(ARCHIVE).tar.xz -C build/archive $(ARCHIVE) --sort=name \
		--mtime=@$(RELEASED) --owner=0 --group=0 --numeric-owner --mode=go=rX
	@echo "make: unpack build/$(ARCHIVE).tar.xz on the node, and run its ./verify --help"

-include $(wildcard $(LINKED)/*.d)
