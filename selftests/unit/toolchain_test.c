// SPDX-License-Identifier: GPL-2.0
/* What compilers and linkers make of the library. Run it from the top of the tree. */
#include <stdlib.h>

#include "../lib/printed.h"
#include "kselftest_harness.h"

#define INCLUDES " -Iuapi -Iuserlib/include "
#define STRICT	 " -pedantic -Wall -Wextra -Wshadow -Wconversion -Werror "
#define SECONDS	 120

#define WITH_ASSEMBLY "userlib/*/*.S $(grep -l __asm__ userlib/*/*.c)"

FIXTURE(scratch) {
	char path[32];
};

FIXTURE_SETUP(scratch)
{
	ASSERT_NE(NULL, mkdtemp(strcpy(self->path, "/tmp/pmcpin-XXXXXX")));
	setenv("T", self->path, 1);
}

FIXTURE_TEARDOWN(scratch)
{
	EXPECT_EQ(0, shell("rm -r %s", self->path));
}

/* A function of data/reads.c up to its ret, one instruction a line. Returns how many. */
static int list_code(const char *function)
{
	if (shell("objdump --disassemble=%s --no-show-raw-insn $T/reads.o | %s", function,
		  "awk -F '\t' 'NF == 2 { if ($2 ~ /^ret/) exit; print $2 }'"))
		return -1;
	return times_printed("\n");
}

TEST_F_TIMEOUT(scratch, reads_keep_to_their_instruction_counts, SECONDS)
{
	static const struct {
		const char *function;
		int most, rdpmcs, lfences, cpuids;
		bool memory;
	} reads[] = {
		{ "bare", 4, 1 },
		{ "bare32", 2, 1 },
		{ "fenced", 6, 1, 2 },
		{ "fenced32", 4, 1, 2 },
		{ "serial", 16, 1, 0, 2 },
		{ "serial32", 14, 1, 0, 2 },
		{ "store", 5, 1, .memory = true },
		{ "snapshot", 20, 4, .memory = true },
		{ "resume_and_pause", 50, 8, .memory = true },
	};

	ASSERT_EQ(0, shell("gcc -O2 -fcf-protection=none" INCLUDES "-c %s -o $T/reads.o",
			   "selftests/unit/data/reads.c"));
	for (size_t i = 0; i < ARRAY_SIZE(reads); i++) {
		int n = list_code(reads[i].function);

		EXPECT_LE(n, reads[i].most)
		TH_LOG("%s:\n%s", reads[i].function, printed);
		EXPECT_EQ(reads[i].rdpmcs, times_printed("rdpmc"));
		EXPECT_EQ(reads[i].lfences, times_printed("lfence"));
		EXPECT_EQ(reads[i].cpuids, times_printed("cpuid"));
		EXPECT_EQ(0, times_printed("\nj") + times_printed("call"));
		EXPECT_EQ(reads[i].memory, times_printed("(") > 0);
	}
}

TEST_F_TIMEOUT(scratch, headers_are_strict_c11_and_cxx, SECONDS)
{
	static const char *const compilers[] = {
		"gcc -std=c11 -O0",
		"gcc -std=c11 -O2 -m32 -fPIC",
		"gcc -std=c11 -O2 -masm=intel",
		"g++ -xc++ -std=c++11 -O2",
		"g++ -xc++ -std=c++20 -O0",
		"clang-19 -std=c11 -O2 -masm=intel",
		"clang-19 -xc++ -std=c++11 -O0",
	};

	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++)
		EXPECT_EQ(0, shell("%s" STRICT INCLUDES "-c %s -o $T/reads.o", compilers[i],
				   "selftests/unit/data/measuring.c"));
}

/* Operands in the wrong order would still assemble. */
TEST_F_TIMEOUT(scratch, intel_syntax_makes_the_same_code, SECONDS)
{
	static const char *const compilers[] = { "gcc", "gcc -m32", "clang-19", "clang-19 -m32" };
	const char *files = "selftests/unit/data/measuring.c userlib/inline.c " WITH_ASSEMBLY;
	const char *flags = "-O1 -D_GNU_SOURCE -iquote userlib" INCLUDES "-masm=$s -c $f -o $T/o";

	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
		EXPECT_EQ(0, shell("for f in %s; do for s in att intel; do %s %s && %s; done; %s",
				   files, compilers[i], flags, "objdump -dr $T/o >$T/$s || exit",
				   "cmp -s $T/att $T/intel || { echo $f; exit 1; }; done"))
		TH_LOG("%s: %s", compilers[i], printed);
	}
}

/* The program's last failure has nowhere to go, so it is thrown or else printed. */
TEST_F_TIMEOUT(scratch, the_cxx_header_works_without_exceptions, SECONDS)
{
	const char *source = "selftests/unit/data/user.cc";

	EXPECT_EQ(0, shell("g++ -std=c++20 -fsyntax-only" STRICT INCLUDES "%s", source));
	ASSERT_EQ(0, shell("g++ -std=c++11 -fno-exceptions -fno-rtti" STRICT INCLUDES "%s %s",
			   source, "build/lib/libpmcpin.a -o $T/user"));
	EXPECT_EQ(0, shell("ulimit -c 0; { $T/user; kill -l $?; } 2>&1"));
	EXPECT_EQ(2, times_printed("stray comma"));
	EXPECT_TRUE(shows("given: ") && shows("\npmcpin: ") && shows("ABRT"));
}

/* -aux-info lists every function that is declared or defined. Only private ones stay static. */
TEST_F_TIMEOUT(scratch, the_exported_symbols_are_the_headers_functions, SECONDS)
{
	ASSERT_EQ(0, shell("gcc" INCLUDES "-fsyntax-only -aux-info $T/aux userlib/inline.c"));
	ASSERT_EQ(0, shell("{ grep -v ' static ' $T/aux | %s; echo %s; } | sort >$T/declared",
			   "grep -o 'pmcpin_[a-z0-9_]* (' | tr -d ' ('", "pmcpin_marker"));
	ASSERT_EQ(0, shell("grep -x pmcpin_rdpmc $T/declared"));
	EXPECT_EQ(0,
		  shell("nm -D --defined-only build/lib/libpmcpin.so.0 | %s | diff $T/declared -",
			"awk '$2 != \"A\" { print $3 }' | sed 's/@@PMCPIN_.*//' | sort"))
	TH_LOG("%s", printed);
}

TEST(the_shared_library_needs_only_libc)
{
	ASSERT_EQ(0,
		  shell("objdump -p build/lib/libpmcpin.so | awk '/NEEDED|SONAME/ { print $2 }'"));
	EXPECT_STREQ("libc.so.6\nlibpmcpin.so.0\n", printed);
}

TEST_HARNESS_MAIN
