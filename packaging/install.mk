# SPDX-License-Identifier: GPL-2.0
#
# Installing and uninstalling. Included by the top Makefile.
# With DESTDIR only files are placed; without, packaging/node does the rest.

# udev and systemd look under these two prefixes only.
SYSTEMDIR := $(if $(filter /usr /usr/local,$(PREFIX:%/=%)),$(PREFIX)/lib,/etc)
UDEVDIR ?= $(SYSTEMDIR)/udev/rules.d
UNITDIR ?= $(SYSTEMDIR)/systemd/system
TESTDIR ?= $(PREFIX)/libexec/pmcpin
SOURCEDIR := /usr/src/pmcpin-$(VERSION)
LDCONFIG ?= /sbin/ldconfig

# Root has the system find a library in /usr/local. In a private folder, programs get an rpath.
AS_ROOT := $(if $(DESTDIR),,$(filter 0,$(shell id -u)))
PUBLISHED := $(and $(AS_ROOT),$(filter /usr/local/lib%,$(LIBDIR)))
RPATH := $(if $(DESTDIR)$(PUBLISHED)$(filter /usr/lib% /lib%,$(LIBDIR)),, -Wl,-rpath,$${libdir})

.PHONY: install install-userland install-library install-source install-system
.PHONY: install-selftests uninstall spare-sources

# Those folders are replaced whole. DKMS's copy has no Makefile, but an unpacked release has.
install install-source uninstall: spare-sources
spare-sources:
	@for file in '$(DESTDIR)'/usr/src/pmcpin-[0-9]*/Makefile; do \
		test ! -e "$$file" || { echo "make: $${file%/*} is a source tree," \
			"and DKMS needs that name; move it out of /usr/src" >&2; exit 1; }; \
	done

node = $(if $(DESTDIR),@:,@packaging/node $(1))
# The module and the group belong to the prefix that has the service.
node_if_installed = $(if $(wildcard $(UNITDIR)/pmcpin.service),$(call node,$(1)))

FOLDERS := BINDIR LIBDIR INCLUDEDIR MANDIR UDEVDIR UNITDIR TESTDIR
ifneq ($(filter install% uninstall,$(MAKECMDGOALS)),)
$(foreach name,$(FOLDERS),$(if $(and $(filter /%,$($(name))),$(filter 1,$(words $($(name))))),,\
	$(error $(name) is '$($(name))'; give it, or PREFIX, a path that starts with / and has no space)))
endif

# In this order, so that a failure to build leaves the system as it was.
install:
	$(call node,check '$(KVERSION)')
	@$(MAKE) library manuals
	$(if $(DESTDIR),@$(MAKE) install-source,$(call node,module '$(KVERSION)'))
	@$(MAKE) install-userland install-system
	@test "$$(id -u)" != 0 || chown -R --reference=. build
	$(call node,refresh)

# $(call fill_in,TEMPLATE,FOLDER)
fill_in = sed -e '/^\# SPDX/d; s|@VERSION@|$(VERSION)|; s|@SONAME@|$(SONAME)|' \
	-e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR:$(PREFIX)/%=$${prefix}/%)|' \
	-e 's|@INCLUDEDIR@|$(INCLUDEDIR:$(PREFIX)/%=$${prefix}/%)|; s|@RPATH@|$(RPATH)|' \
	-e "s|@TO_INCLUDEDIR@|$$(realpath -ms --relative-to='$(LIBDIR)' '$(INCLUDEDIR)')|" \
	packaging/$(1).in | install -D -m 644 /dev/stdin '$(DESTDIR)$(2)/$(1)'

install-userland: install-library

install-library: library
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)' userlib/include/pmcpin.h userlib/include/pmcpin.hpp
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/pmcpin' userlib/include/pmcpin/*.h*
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/linux' uapi/linux/pmcpin.h
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/linux/pmcpin' uapi/linux/pmcpin/*.h
	rm -f '$(DESTDIR)$(LIBDIR)'/$(SONAME).*
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(STATIC) $(SHARED)
	ln -sf $(notdir $(SHARED)) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libpmcpin.so'
	@$(call fill_in,pmcpin.pc,$(LIBDIR)/pkgconfig)
	@$(call fill_in,pmcpin-config.cmake,$(LIBDIR)/cmake/pmcpin)
	@$(call fill_in,pmcpin-config-version.cmake,$(LIBDIR)/cmake/pmcpin)
	$(if $(AS_ROOT),@$(LDCONFIG))
	$(if $(PUBLISHED),$(call node,publish '$(LIBDIR)'))

# DKMS looks in /usr/src, whatever the prefix.
install-source:
	rm -rf '$(DESTDIR)$(SOURCEDIR)'
	sed 's/^PACKAGE_VERSION=.*/PACKAGE_VERSION=$(VERSION)/' dkms.conf | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(SOURCEDIR)/dkms.conf'
	@for file in $(MODULE_SOURCES); do \
		install -D -m 644 $$file '$(DESTDIR)$(SOURCEDIR)'/$$file || exit; \
	done

install-system:
	install -D -m 644 -t '$(DESTDIR)$(UDEVDIR)' packaging/60-pmcpin.rules
	install -D -m 644 -t '$(DESTDIR)$(UNITDIR)' packaging/pmcpin.service

# As Linux's own "make install" lays them out, with one collection.
install-selftests: all selftests
	install -d '$(DESTDIR)$(TESTDIR)/pmcpin'
	@$(MAKE) -s $(SELFTESTS) install INSTALL_PATH="$$(realpath '$(DESTDIR)$(TESTDIR)/pmcpin')"
	install -m 755 -t '$(DESTDIR)$(TESTDIR)/pmcpin' $(EXAMPLES)
	install -m 755 -t '$(DESTDIR)$(TESTDIR)' '$(KSELFTEST)/run_kselftest.sh'
	cp -rT '$(KSELFTEST)/kselftest' '$(DESTDIR)$(TESTDIR)/kselftest'
	$(MAKE) -s $(SELFTESTS) emit_tests COLLECTION=pmcpin >'$(DESTDIR)$(TESTDIR)/kselftest-list.txt'
	chmod -R go=rX '$(DESTDIR)$(TESTDIR)'

# $(call erase,FOLDER,PATTERNS)
erase = rm -f $(addprefix '$(DESTDIR)$(1)'/,$(2))
# $(call prune,FOLDER,SUBFOLDERS): those that are empty, which an installation may have made.
prune = @rmdir $(addprefix '$(DESTDIR)$(1)'/,$(2)) 2>/dev/null || true

# By pattern, so that it needs no build and also finds the files of other versions.
uninstall:
	$(call node_if_installed,remove)
	$(if $(DESTDIR),rm -rf '$(DESTDIR)'/usr/src/pmcpin-[0-9]*/)
	$(call erase,$(BINDIR),pmcpin)
	$(call erase,$(INCLUDEDIR),pmcpin.h pmcpin.hpp pmcpin/*.h* linux/pmcpin.h linux/pmcpin/*.h)
	$(call erase,$(LIBDIR),libpmcpin.a libpmcpin.so* pkgconfig/pmcpin.pc cmake/pmcpin/*.cmake)
	$(if $(PUBLISHED),$(call node,withdraw '$(LIBDIR)'))
	$(call erase,$(MANDIR),man?/pmcpin[._-]* man?/libpmcpin.*)
	$(call erase,$(PREFIX)/share,bash-completion/completions/pmcpin)
	$(call erase,$(UDEVDIR),60-pmcpin.rules)
	$(call erase,$(UNITDIR),pmcpin.service)
	$(call erase,$(TESTDIR),pmcpin/* kselftest/* kselftest-list.txt run_kselftest.sh output.log)
	$(call prune,$(INCLUDEDIR),pmcpin linux/pmcpin linux)
	$(call prune,$(LIBDIR),pkgconfig cmake/pmcpin cmake)
	$(call prune,$(TESTDIR),pmcpin kselftest)
	$(call prune,$(MANDIR),man?)
	$(call prune,$(PREFIX),lib/udev/rules.d lib/udev lib/systemd/system lib/systemd libexec/pmcpin \
		share/bash-completion/completions share/bash-completion)
	$(call node_if_installed,reread)
