# SPDX-License-Identifier: GPL-2.0
#
# The archive's module/Makefile: builds pmcpin.ko for the running kernel, or for KDIR=.

KDIR ?= /lib/modules/$(shell uname -r)/build

modules clean:
	@test -f '$(KDIR)/Makefile' || { echo "make: there are no kernel headers in $(KDIR); install" \
		"them (linux-headers, kernel-devel or kernel-default-devel), or give KDIR=" >&2; exit 1; }
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' $@
