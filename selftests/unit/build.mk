# SPDX-License-Identifier: GPL-2.0
#
# Tests that need no module. Included by the top Makefile.

UNIT_PROGRAMS := $(patsubst selftests/%,build/%,$(basename $(wildcard selftests/unit/*_test.*)))
UNIT_PROGRAMS += build/unit/sizes32_test build/unit/libpfm32_test

UNIT_SUPPORT := build/unit/json.o build/unit/printed.o

$(UNIT_SUPPORT): build/unit/%.o: selftests/lib/%.c selftests/lib/%.h
	@mkdir -p $(@D)
	$(USER_CC) -c $< -o $@

UNIT_CC = $(USER_CC) -Wno-missing-field-initializers -Wno-sign-compare -pthread \
	-iquote userlib $(HARNESS) $(LDFLAGS)

build/unit/%: selftests/unit/%.c $(UNIT_SUPPORT) $(STATIC)
	@mkdir -p $(@D)
	$(UNIT_CC) $< $(UNIT_SUPPORT) $(STATIC) -ljson-c -o $@

build/unit/%32_test: selftests/unit/%_test.c $(STATIC32)
	@mkdir -p $(@D)
	$(UNIT_CC) -m32 $< $(STATIC32) -o $@

# Objects, not the archive: any use of events/ or measure/ by the core is an undefined symbol.
build/unit/core_test: selftests/unit/core_test.c \
		$(filter build/lib/core/% build/lib/util/%,$(LIB_OBJECTS))
	@mkdir -p $(@D)
	$(UNIT_CC) $(filter %.c %.o,$^) -o $@

build/unit/anywhere: selftests/helpers/anywhere.c $(STATIC) \
		$(addprefix selftests/lib/,cpus.c events.c machine.c workload.S)
	@mkdir -p $(@D)
	$(UNIT_CC) -Wno-unused-parameter -iquote selftests $(filter %.c %.S,$^) $(STATIC) -static -o $@

build/unit/marked: selftests/helpers/marked.c selftests/library/regions/markers.c $(STATIC)
	@mkdir -p $(@D)
	$(UNIT_CC) -Wno-unused-parameter -iquote selftests $(filter %.c,$^) $(STATIC) -o $@

build/unit/markers_test: | build/unit/marked
build/unit/anywhere_test: | build/unit/anywhere $(EXAMPLES)

build/unit/marker-steps: selftests/helpers/marker-steps.c $(STATIC)
	@mkdir -p $(@D)
	$(UNIT_CC) $< $(STATIC) -o $@

build/unit/live_test: | build/unit/marker-steps

# They compile the module's tables.
build/unit/cpu_models_test build/unit/aux_values_test: private USER_CC += -iquote kmod

build/unit/%: selftests/unit/%.py
	@mkdir -p $(@D)
	@ln -srf $< $@

unit-tests: library $(UNIT_PROGRAMS)
	@printf '%s\n' $(UNIT_PROGRAMS)

-include $(wildcard $(UNIT_PROGRAMS:=.d))

FUZZ_SECONDS ?= 60
.PHONY: fuzz-events fuzz-rings

# The search for a spelling is not traced: it would take nearly all of the time.
build/fuzz/events: selftests/unit/fuzz_events.c selftests/unit/lists.h $(LIB_SOURCES) \
		$(wildcard userlib/*/*.h userlib/*/*.def)
	@.ci/install-packages fuzz
	@mkdir -p $(@D)
	@printf 'src:*/%s.c\n' nearest rows libpfm >$(@D)/untraced
	clang-19 -std=gnu11 -D_GNU_SOURCE -Iuapi -Iuserlib/include -iquote userlib -O1 -g \
		-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-fsanitize-coverage-ignorelist=$(@D)/untraced $< $(LIB_SOURCES) -o $@

# The table of cases seeds the corpus, which stays for the next time.
fuzz-events: build/fuzz/events
	@mkdir -p build/fuzz/corpus
	@awk -F '\t' '/^[^#]/ { printf "%s", $$2 >("build/fuzz/corpus/case" NR) }' \
		selftests/unit/data/events.tsv
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=build/fuzz/ build/fuzz/corpus

build/fuzz/rings: selftests/unit/fuzz_rings.c selftests/unit/rings.h selftests/unit/walked.h \
		$(addprefix tools/pmcpin/,rings/ring.c rings/passes.c util/text.c) \
		$(wildcard tools/pmcpin/rings/*.h) build/command/util/cli.o \
		build/command/util/signals.o $(STATIC)
	@.ci/install-packages fuzz
	@mkdir -p $(@D)
	clang-19 -std=gnu11 -D_GNU_SOURCE -Iuapi -Iuserlib/include -iquote userlib -iquote . \
		-iquote tools/pmcpin -Wno-gnu -O1 -g -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all $(filter %.c %.o %.a,$^) $(COMMAND_LIBS) -o $@

fuzz-rings: build/fuzz/rings
	@mkdir -p build/fuzz/ring-corpus
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=256 -artifact_prefix=build/fuzz/ \
		build/fuzz/ring-corpus
