# SPDX-License-Identifier: GPL-2.0
#
# Everything is written under build/. The module's own rules are in Kbuild.

VERSION := $(file <VERSION)

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
KVERSION ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KVERSION)/build
CFLAGS ?= -O2 -g

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.PHONY: all help library module demo test test-all test-native lint clean
.PHONY: bench bench-native selftests stage unit-tests FORCE

all:

define HELP
make demo              install what is needed, and run the examples in the test machine
make test              the quick suite, in the test machine
make test-all          the same on every kernel and CPU
make bench             what pmcpin, perf_event and PAPI cost, in emulated operations
make bench-native      the same on this machine, in cycles
make fuzz-events       libFuzzer on the parser of events, for FUZZ_SECONDS=60
make fuzz-rings        the same on the reader of rings
make lint              the linters, and the check of the ABI
make renew-abi         accept today's ABI as the one that make lint compares with
make all               the library, the command and the examples (the default)
make module            build/module/pmcpin.ko, for the running kernel or KDIR=; never loads it
make install           the module, by DKMS, with the userland, a group and a udev rule;
                       takes DESTDIR=, PREFIX=, LIBDIR=, BINDIR=, KVERSION=
make install-userland  only the library, its headers, the command and the manual pages
make install-selftests the selftests, with run_kselftest.sh
make uninstall         remove what those three have installed
make deb               Debian packages, in build/deb
make dist              a tarball of the source, in build
make test-native       the selftests on this machine's own PMU, with the module loaded;
                       KSELFTEST_DIR=LINUX/tools/testing/selftests avoids a download
make selftests-archive static selftests and pmcpin, with a script that runs them on any node
make clean             remove build/
endef

help:
	@:$(info $(HELP))

include record.mk
include userlib/build.mk
include tools/pmcpin/build.mk
include man/build.mk
include selftests/unit/build.mk
include packaging/install.mk
include packaging/dist.mk
include selftests/archive/build.mk

all: library $(COMMAND) $(EXAMPLES)

# Kbuild writes beside the sources, so it is given links to them.
MODULE_SOURCES = Kbuild VERSION $(shell find kmod uapi -type f ! -name '.*' ! -name '*.o')

module:
	@test -f '$(KDIR)/Makefile' || { echo "make: there are no kernel headers in $(KDIR);" \
		"install linux-headers-$(KVERSION), or name them with KDIR=" >&2; exit 1; }
	@test "$$(cat build/module/.headers 2>/dev/null)" = '$(realpath $(KDIR))' || rm -rf build/module
	@mkdir -p build/module && echo '$(realpath $(KDIR))' >build/module/.headers
	@find build/module -type l -delete
	@for file in $(MODULE_SOURCES); do \
		mkdir -p "build/module/$$(dirname $$file)" && ln -srf $$file build/module/$$file || exit; \
	done
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)/build/module' modules

# Of the report, it shows the slow samples, and last the sentences on them and on their cause.
demo:
	@.ci/install-packages vm
	@selftests/vm/run -- sh -c "pmcpin-search && pmcpin stat -- gzip -k /usr/bin/pmcpin && \
		echo && pmcpin-orderbook book.csv && echo && pmcpin report -o book.txt book.csv && \
		sed -n '/^Slow samples/,/^\$$/p' book.txt && \
		sed -n '/^[^ ]/h; G; /\n\(Slow\|Branches\):/P' book.txt"

test:
	@selftests/vm/suite quick

test-all:
	@selftests/vm/suite all

# PAPI disables itself at Debian's perf_event_paranoid.
bench:
	@for cpu in skylake zen2 zen4 sapphirerapids; do \
		selftests/vm/run --cpu $$cpu --icount -- \
			sh -c 'sysctl -qw kernel.perf_event_paranoid=2 && pmcpin-bench' || exit; \
	done

bench-native: selftests
	@build/selftests/pmcpin-bench

lint:
	@.ci/lint

.PHONY: renew-abi
renew-abi:
	@.ci/install-packages lint
	@.ci/abi --renew

# Where distributions put the kernel's source. Their packages of headers have no harness.
KERNEL_TREES ?= $(KDIR) /lib/modules/$(KVERSION)/source /usr/src/linux /usr/src/linux-* \
	/usr/src/kernels/*
DEBIAN_KEYRING ?= /usr/share/keyrings/debian-archive-keyring.gpg
installed_harness = $(dir $(firstword \
	$(wildcard $(KERNEL_TREES:=/tools/testing/selftests/kselftest_harness.h))))
fetched_harness = $(shell test -f $(DEBIAN_KEYRING) && command -v apt-get >/dev/null && \
	selftests/vm/provide kselftest)

# Fetched at most once, and only by a recipe that needs it.
KSELFTEST = $(eval KSELFTEST := $(abspath $(or $(KSELFTEST_DIR),$(installed_harness), \
	$(fetched_harness),$(error the selftests need Linux's kselftest harness; unpack the source \
	of any Linux from 5.10 on, and give KSELFTEST_DIR=LINUX/tools/testing/selftests))))$(KSELFTEST)
HARNESS = -Iselftests/compat -isystem '$(KSELFTEST)'
SELFTESTS = -C selftests KSELFTEST_DIR='$(KSELFTEST)'

selftests: library
	@$(MAKE) $(SELFTESTS) all

# kselftest's runner succeeds whatever the tests say, so its output is judged.
test-native:
	@test -c /dev/pmcpin || { echo "make: the pmcpin module is not loaded;" \
		"run: sudo make install && sudo systemctl start pmcpin" >&2; exit 1; }
	@test -r /dev/pmcpin || { echo "make: no permission to open /dev/pmcpin;" \
		"run the tests as root" >&2; exit 1; }
	@$(MAKE) all selftests KSELFTEST_DIR='$(KSELFTEST)'
	@PATH='$(CURDIR)/build/bin':"$$PATH" $(MAKE) $(SELFTESTS) run_tests 2>&1 | \
		tee build/test-native.log
	@awk -f selftests/totals.awk build/test-native.log

# The test machine's /usr. Hard links make it cheap to start afresh, so nothing stale stays.
stage: all selftests
	@rm -rf build/stage/usr
	@mkdir -p build/stage/usr/bin build/stage/usr/lib
	@ln $(SHARED) build/stage/usr/lib/$(SONAME)
	@ln $(COMMAND) build/stage/usr/bin
	@cd build/selftests && ln $$(cat programs) $(EXAMPLES:%=../../%) ../stage/usr/bin

clean:
	rm -rf build
