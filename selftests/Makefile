# SPDX-License-Identifier: GPL-2.0
#
# A kselftest collection, with lib.mk's targets: all, run_tests, install and clean.
#
#   SUBJECT/*_test.c, .cc  a test, linked with lib/ and the shared library
#   SUBJECT/*32_test.c     a 32-bit test, linked with the static library
#   *_static_test          google_benchmark_test again, with the archive that LIBBENCHMARK_A names
#   helpers/*.c            a program that tests execute; it is placed beside them
#   library/microbench/    built in several ways, all of them linked into microbench_test
#   library/recorder/      likewise, for recorder_cost_test
#   library/regions/       likewise, for helpers/marked.c
#   lbr/sample.c           likewise, for recorder_branches_test
#   helpers/hot/plugin.c   built twice, for helpers/hot-spots.c to load
#   stress/fuzz/, soak/    the parts of fuzz_test and soak_test
#   compat/                makes every kernel's harness act alike; tests get it by the harness's name
#   bench/                 pmcpin-bench; cost_test shares all but its main() and PAPI
#
# All programs go into one folder, so no two may have the same name. PORTABLE=1 links them
# statically, for archive/, and leaves out those that can run only in the test machine or dynamically.

ifeq ($(wildcard $(KSELFTEST_DIR)/lib.mk),)
$(error there is no lib.mk in KSELFTEST_DIR; set it to a kernel's tools/testing/selftests)
endif

OUTPUT ?= ../build/selftests
LIBRARY := ../build/lib

# $(call if_able,COMPILER,PACKAGE,FILES): the files, or a warning if the compiler cannot link.
if_able = $(if $(3),$(if $(shell echo 'int main(void) { return 0; }' | \
	$(1) - -o /dev/null 2>/dev/null && echo y),$(3),$(warning install $(2) to build $(3))))

SUBJECTS := module lbr pebs library command stress bench vm/model
vpath %_test.c $(SUBJECTS)
vpath %_test.cc $(SUBJECTS)
sources = $(notdir $(wildcard $(SUBJECTS:%=%/$(1))))

C_TESTS := $(basename $(filter-out %32_test.c,$(call sources,*_test.c)))
C32_TESTS := $(basename $(call if_able,gcc -m32 -xc,gcc-multilib,$(call sources,*32_test.c)))
CXX_TESTS := $(basename \
	$(call if_able,$(CXX) -xc++,g++,$(filter-out google_%,$(call sources,*_test.cc))) \
	$(call if_able,$(CXX) -lbenchmark -xc++,libbenchmark-dev,google_benchmark_test.cc))
# Debian has no static libbenchmark, so the test machine builds one.
STATIC_TESTS := $(if $(LIBBENCHMARK_A),$(patsubst %_test,%_static_test,$(filter google_%,$(CXX_TESTS))))
HELPERS := $(notdir $(basename $(wildcard helpers/*.c)))
OTHERS := known-loop three-of pmcpin-bench $(if $(C32_TESTS),anywhere32 marked32)

TESTS := $(sort $(C_TESTS) $(C32_TESTS) $(CXX_TESTS) $(STATIC_TESTS))
ifdef PORTABLE
TESTS := $(filter-out model_% google_% valgrind_test,$(TESTS))
endif
TEST_GEN_PROGS := $(TESTS)
TEST_GEN_PROGS_EXTENDED := $(HELPERS) $(OTHERS)
PLUGINS := first_plugin.so second_plugin.so
TEST_GEN_FILES := $(if $(PORTABLE),,libpmcpin.so.0) $(PLUGINS)
EXTRA_CLEAN := $(OUTPUT)/objects $(OUTPUT)/programs
OVERRIDE_TARGETS := 1

# lib.mk adds to CFLAGS. The library must not see that, or it would be built anew.
TOP := $(if $(filter environment,$(origin CFLAGS)),CFLAGS='$(CFLAGS)') $(MAKE) -s -C ..

include $(KSELFTEST_DIR)/lib.mk
include ../record.mk

# Older versions of lib.mk lack this. C++ compilers define it themselves.
override CFLAGS += -D_GNU_SOURCE=

# The runner looks for settings only inside the kernel's tree, and old ones take no override.
RUN_TESTS = BASE_DIR='$(selfdir)'; . '$(selfdir)/kselftest/runner.sh'; \
	kselftest_default_timeout=$(shell sed -n 's/^timeout=//p' settings); run_many $(1)

# As lib.mk's, but without rsync, which a node may lack.
INSTALL_SINGLE_RULE = $(if $(INSTALL_LIST),mkdir -p '$(INSTALL_PATH)' && cp $(INSTALL_LIST) '$(INSTALL_PATH)')

.DELETE_ON_ERROR:
.PHONY: FORCE

OBJ := $(OUTPUT)/objects
NEED_JSON_C := lib/json.c lib/counts.c
SUPPORT := $(filter-out $(NEED_JSON_C),$(sort $(wildcard lib/*.c lib/*.S)))
SUPPORT64 := $(SUPPORT:%=$(OBJ)/64/%.o) $(OBJ)/64/json.a
SUPPORT32 := $(SUPPORT:%=$(OBJ)/32/%.o)

PAPI := $(shell $(CC) -E -xc -include papi.h /dev/null >/dev/null 2>&1 && echo -lpapi)

FLAGS := -O2 -g -Wall -pthread -I. -Icompat -I../uapi -I../userlib/include \
	-isystem $(KSELFTEST_DIR) -MMD -MP $(if $(PAPI),-DHAVE_PAPI) $(CPPFLAGS)
# Bound at start-up, so that the loader never runs inside a measurement.
LINK = -pthread $(LDFLAGS) $(filter %.o,$^) $(filter %.a %.so.0,$^) \
	$(if $(filter %/json.a,$^),$(JSON_C)) -Wl,-z,now,-rpath,'$$ORIGIN' -o $@
JSON_C := -Wl,--push-state,--as-needed -ljson-c -Wl,--pop-state
LIBPMCPIN := $(OUTPUT)/libpmcpin.so.0

ifdef PORTABLE
LIBPMCPIN := $(LIBRARY)/libpmcpin.a
LINK += -static $(if $(filter %_test,$@),-Xlinker --strip-debug)
PAPI += $(if $(PAPI),-lpfm)
endif

all: $(OUTPUT)/programs

$(OUTPUT)/programs: FORCE
	$(call record,$(TESTS) $(HELPERS) $(PLUGINS) $(OTHERS))

$(OBJ)/flags: FORCE
	$(call record,$(CC) $(CXX) $(FLAGS) $(CFLAGS) $(CXXFLAGS) $(LDFLAGS) $(SUPPORT) $(SUBJECTS))

$(LIBRARY)/libpmcpin.a $(LIBRARY)/libpmcpin.so.0 &: FORCE
	+@$(TOP) library

# After the other, because both check the same record of flags.
$(LIBRARY)32/libpmcpin.a: FORCE | $(LIBRARY)/libpmcpin.a
	+@$(TOP) build/lib32/libpmcpin.a

$(OUTPUT)/libpmcpin.so.0: $(LIBRARY)/libpmcpin.so.0
	install -D -m 644 $< $@

$(OBJ)/64/%.cc.o: %.cc $(OBJ)/flags
	@mkdir -p $(@D)
	$(CXX) $(FLAGS) $(CXXFLAGS) -c $< -o $@

$(OBJ)/64/%.o: % $(OBJ)/flags
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -c $< -o $@

$(OBJ)/32/%.o: % $(OBJ)/flags
	@mkdir -p $(@D)
	$(CC) -m32 $(FLAGS) $(CFLAGS) -c $< -o $@

# An archive, so that only the programs that check JSON load json-c.
$(OBJ)/64/json.a: $(NEED_JSON_C:%=$(OBJ)/64/%.o)
	rm -f $@ && $(AR) rcs $@ $^

$(C_TESTS:%=$(OUTPUT)/%): $(OUTPUT)/%: $(OBJ)/64/%.c.o $(SUPPORT64) $(LIBPMCPIN)
	$(CC) $(LINK)

$(CXX_TESTS:%=$(OUTPUT)/%): $(OUTPUT)/%: $(OBJ)/64/%.cc.o $(SUPPORT64) $(LIBPMCPIN)
	$(CXX) $(LINK) $(if $(filter google_%,$*),-lbenchmark)

$(OUTPUT)/google_benchmark_static_test: $(OBJ)/64/google_benchmark_test.cc.o $(SUPPORT64) \
		$(OBJ)/64/library/microbench/pause.cc.o $(LIBBENCHMARK_A) $(OUTPUT)/libpmcpin.so.0
	$(CXX) $(LINK)

$(OUTPUT)/google_benchmark_test: $(OBJ)/64/library/microbench/pause.cc.o

$(C32_TESTS:%=$(OUTPUT)/%): $(OUTPUT)/%: $(OBJ)/32/%.c.o $(SUPPORT32) $(LIBRARY)32/libpmcpin.a
	$(CC) -m32 $(LINK)

# With the static library, so that a set-uid copy works anywhere.
$(HELPERS:%=$(OUTPUT)/%): $(OUTPUT)/%: $(OBJ)/64/helpers/%.c.o $(SUPPORT64) $(LIBRARY)/libpmcpin.a
	$(CC) $(LINK)

$(OUTPUT)/anywhere: private LINK += -static
$(OUTPUT)/anywhere: private JSON_C :=

$(addprefix $(OUTPUT)/,anywhere32 marked32): $(OUTPUT)/%32: $(OBJ)/32/helpers/%.c.o $(SUPPORT32) \
		$(LIBRARY)32/libpmcpin.a
	$(CC) -m32 $(LINK) -static

# COMPILER+LANGUAGE+LEVEL
CLANG := $(call if_able,clang-19 -xc,clang-19,clang-19)
WAYS := $(foreach cc,gcc $(CLANG),$(foreach lang,c $(if $(CXX_TESTS),cxx),$(cc)+$(lang)+0 $(cc)+$(lang)+2))
way = $(subst cxx,c++,$(word $(1),$(subst +, ,$(*F))))

BUILD_WAY = $(call way,1) -m$(*D) $(FLAGS) -x$(call way,2) -O$(call way,3) -DWAY='"$(*F)"' -c $< -o $@

$(OBJ)/%.nops.o: library/microbench/nops.c $(OBJ)/flags
	@mkdir -p $(@D)
	$(BUILD_WAY)

# COMPILER+LANGUAGE+2+EXTENSION
VECTOR_WAYS := $(foreach way,$(filter %+2,$(WAYS)),$(way)+sse2 $(way)+avx)

$(OBJ)/%.registers.o: library/microbench/registers.c $(OBJ)/flags
	@mkdir -p $(@D)
	$(BUILD_WAY) -m$(call way,4) -mfpmath=sse

MICROBENCH := $(WAYS:=.nops.o) $(VECTOR_WAYS:=.registers.o) library/microbench/released.c.o

$(OBJ)/%.sample.o: lbr/sample.c $(OBJ)/flags
	@mkdir -p $(@D)
	$(BUILD_WAY)

$(OBJ)/%.forms.o: library/recorder/forms.c $(OBJ)/flags
	@mkdir -p $(@D)
	$(BUILD_WAY)

$(OBJ)/%.markers.o: library/regions/markers.c $(OBJ)/flags
	@mkdir -p $(@D)
	$(BUILD_WAY)

$(OUTPUT)/marked: $(WAYS:%=$(OBJ)/64/%.markers.o)
$(OUTPUT)/marked32: $(OBJ)/32/gcc+c+2.markers.o
$(OUTPUT)/recorder_cost_test: $(WAYS:%=$(OBJ)/64/%.forms.o)
$(OUTPUT)/recorder_cost32_test: $(WAYS:%=$(OBJ)/32/%.forms.o)
$(OUTPUT)/microbench_test: $(MICROBENCH:%=$(OBJ)/64/%)
$(OUTPUT)/microbench32_test: $(MICROBENCH:%=$(OBJ)/32/%)
$(OUTPUT)/recorder_branches_test: $(WAYS:%=$(OBJ)/64/%.sample.o)
$(OUTPUT)/recorder_branches32_test: $(WAYS:%=$(OBJ)/32/%.sample.o)
# It has an absolute address, since finding its own would take a branch.
$(OUTPUT)/recorder_branches32_test: private LINK += -no-pie

ORDERBOOK := ../userlib/examples/orderbook.c
line_of = $(shell sed -n '/$(1)/=' $(ORDERBOOK))

$(OBJ)/64/orderbook_branches_test.c.o: $(ORDERBOOK)
$(OBJ)/64/orderbook_branches_test.c.o: private FLAGS += \
	-DCALL_LINE=$(call line_of,recentre.book) -DRECENTRE_LINE=$(call line_of,void recentre)

$(PLUGINS:%=$(OUTPUT)/%): $(OUTPUT)/%.so: helpers/hot/plugin.c helpers/hot/spin.h $(OBJ)/flags
	$(CC) -O2 -g -shared -nostdlib -fPIC -Wl,--build-id -DNAME=$* $(LDFLAGS) $< -o $@

$(OUTPUT)/hot-spots: private LINK += -Wl,--build-id -ldl

parts_of = $(patsubst %,$(OBJ)/64/%.o,$(wildcard stress/$(1)/*.c))

$(OUTPUT)/fuzz_test: $(call parts_of,fuzz)
$(OUTPUT)/soak_test: $(call parts_of,soak)

BENCH := $(patsubst %,$(OBJ)/64/bench/%.c.o,meter per_record rows with_pmcpin with_perf)

$(OUTPUT)/cost_test: $(BENCH)

$(OUTPUT)/model_lbr_test $(OUTPUT)/model_pebs_test: $(OBJ)/64/vm/model/model_loops.S.o

$(OUTPUT)/pmcpin-bench: $(OBJ)/64/bench/main.c.o $(OBJ)/64/bench/with_papi.c.o $(BENCH) \
			$(SUPPORT64) $(LIBPMCPIN)
	$(CC) $(LINK) $(PAPI)

$(OUTPUT)/known-loop: vm/loop.S
$(OUTPUT)/three-of: helpers/three-of.S
$(OUTPUT)/known-loop $(OUTPUT)/three-of: $(OBJ)/flags
	$(CC) -static -nostdlib $(filter %.S,$^) -o $@

-include $(wildcard $(OBJ)/*/*.d $(OBJ)/*/*/*.d $(OBJ)/*/*/*/*.d)
