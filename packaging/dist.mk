# SPDX-License-Identifier: GPL-2.0
#
# The tarball, and the Debian packages that are built from it. Included by the top Makefile.

DIST := pmcpin-$(VERSION)
RELEASED = $(or $(SOURCE_DATE_EPOCH),$(shell if test -e .git; then git log -1 --format=%ct; \
	else stat -c %Y VERSION; fi))

.PHONY: dist deb deb-tools

dist:
	@mkdir -p build
	@if test -e .git; then git ls-files; else \
		find . \( -path ./build -o -name __pycache__ \) -prune -o ! -type d -printf '%P\n'; \
	fi >build/$(DIST).list
	LC_ALL=C sort build/$(DIST).list | tar -cJf build/$(DIST).tar.xz -T - \
		--transform 's,^,$(DIST)/,S' --mtime=@$(RELEASED) \
		--owner=0 --group=0 --numeric-owner --mode=go=rX

deb-tools:
	@.ci/install-packages deb

# The changelog is made here, so that VERSION alone has the version.
deb: deb-tools
	@$(MAKE) dist
	rm -rf build/deb && mkdir build/deb && tar -xf build/$(DIST).tar.xz -C build/deb
	@printf 'pmcpin (%s) bookworm; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' \
		$(VERSION) $(VERSION) "$$(sed -n 's/^Maintainer: //p' debian/control)" \
		"$$(date -Ru -d @$(RELEASED))" >build/deb/$(DIST)/debian/changelog
	cd build/deb/$(DIST) && MAKEFLAGS= KSELFTEST_DIR='$(KSELFTEST)' dpkg-buildpackage -us -uc
	@rm -rf build/deb/$(DIST)
	@ls build/deb/*.deb
