// SPDX-License-Identifier: GPL-2.0
/* The manual pages and the completion for bash. Run it from the top of the tree. */
#include <stdlib.h>

#include "../lib/printed.h"
#include "kselftest_harness.h"

/* Takes roff's changes of font and other backslashes out. */
#define PLAIN " | sed 's/\\\\f.//g; s/\\\\//g'"

/* Each long option that a subcommand's own file asks for, as "SUBCOMMAND --OPTION". */
#define OPTIONS \
	"grep -oP 'option_is.\"\\K[^\"]+' tools/pmcpin/*.c | sed -E 's,.*/(.*)\\.c:,\\1 --,'"

/* Those that the pages describe, in the same form. */
#define ENTRIES                                   \
	"grep -A 1 '^.TP' build/man/man1/*" PLAIN \
	" | sed -nE 's/.*pmcpin-(\\w+).1-(-., )?(--[-a-z]+).*/\\1 \\3/p'"

/* How many lines @wanted prints; or -1 if @present does not print one of them too. */
static int covered(const char *wanted, const char *present)
{
	int nr = 0;
	char *lines;

	if (shell("%s", wanted))
		return -1;
	lines = strdupa(printed);
	if (shell("echo; %s", present))
		return -1;
	for (char *line = strtok(lines, "\n"); line; line = strtok(NULL, "\n"), nr++) {
		if (!shows("\n%s\n", line))
			return -1;
	}
	return nr;
}

TEST(every_symbol_has_a_page_and_a_prototype)
{
	const char *symbols = "nm -D build/lib/libpmcpin.so | sed -n 's/.* T \\(.*\\)@@.*/\\1/p'";

	EXPECT_LT(0, covered(symbols, "ls build/man/man3 | sed 's/.3$//'"));
	EXPECT_LT(0,
		  covered(symbols, "grep -rhoP '^.fB[a-z].*[ *]\\Kpmcpin_\\w+(?=[(])' build/man"));
}

TEST(every_subcommand_and_long_option_is_described)
{
	EXPECT_LT(0, covered(OPTIONS, ENTRIES));
	/* The help alone makes an option known, so one that no code asks for would be ignored. */
	EXPECT_LT(0,
		  covered(ENTRIES " | grep -vE -- '--(help|event|file|metrics|wait|inheritors)$'",
			  OPTIONS));
	EXPECT_LT(0, covered(OPTIONS " | cut -d ' ' -f 1",
			     "grep -oP '^.BR pmcpin.-\\K\\w+(?= .1.$)' build/man/man1/pmcpin.1"));
}

TEST(the_device_has_every_request_reason_structure_and_parameter)
{
	const char *entries = "grep -oP '^(.fB|.B |.SS struct )\\K\\w+' build/man/man4/pmcpin.4";

	EXPECT_LT(0, covered("grep -rhoP 'PMCPIN_(IOC|REASON)_\\w+' uapi", entries));
	EXPECT_LT(0, covered("grep -rhoP '^struct \\Kpmcpin_\\w+' uapi", entries));
	EXPECT_LT(0, covered("grep -rhoP 'MODULE_PARM_DESC[(]\\K\\w+' kmod", entries));
}

TEST(pages_render_without_warnings_and_have_a_summary)
{
	EXPECT_EQ(0, shell("groff -man -Tutf8 -ww -z $(grep -L '^.so ' build/man/man?/*) 2>&1"));
	EXPECT_STREQ("", printed);
	EXPECT_EQ(0, shell("lexgrog $(grep -L '^.so ' build/man/man?/*)"));
	EXPECT_TRUE(shows("\"pmcpin_stop - start counting, stop it, or zero the counts\""));
}

TEST(a_page_has_what_a_caller_needs)
{
	ASSERT_EQ(0, shell("LC_ALL=C MANWIDTH=100 man -M build/man pmcpin_bench_new"));
	EXPECT_TRUE(shows("#include <pmcpin/bench.h>\n"));
	EXPECT_TRUE(shows("int pmcpin_bench_new(struct pmcpin_bench **bench,"));
	EXPECT_TRUE(shows("\nevents as for pmcpin_open(3);"));
	EXPECT_TRUE(shows("RETURN VALUE\n0 or a negative errno."));
	EXPECT_TRUE(shows("struct pmcpin_bench_options {\nuint32_t size;"));
	EXPECT_TRUE(shows("PMCPIN_FENCE_SERIALIZE\ncpuid,"));
	EXPECT_TRUE(shows("PMCPIN_BENCH_COLD (1U << 0)\nno warm-up"));
}

/* What bash offers at the end of @line, which has a space wherever readline would split it. */
static const char *offers(const char *line)
{
	setenv("LINE", line, 1);
	shell("PATH=$PWD/build/bin:$PATH bash -c '%s'",
	      "BASH_COMPLETION_COMPAT_DIR=/nonexistent BASH_COMPLETION_USER_FILE=/dev/null;"
	      ". /usr/share/bash-completion/bash_completion; . tools/pmcpin/completion.bash;"
	      "compopt() { :; }; COMP_WORDS=($LINE); [[ $LINE != *\\  ]] || COMP_WORDS+=(\"\");"
	      "COMP_LINE=${LINE// = /=}; COMP_LINE=${COMP_LINE// : /:}; COMP_POINT=${#COMP_LINE};"
	      "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _pmcpin pmcpin; echo -n ${COMPREPLY[*]}");
	return printed;
}

TEST(bash_completes)
{
	static const char *const cases[][2] = {
		{ "pmcpin re", "record report" },
		{ "pmcpin help ch", "check" },
		{ "pmcpin stat --in", "--interval= --inheritors=" },
		{ "pmcpin stat -r ", "" },
		{ "pmcpin check --c", "--cpus=" },
		{ "pmcpin check VERSI", "" },
		{ "pmcpin report VERSI", "VERSION" },
		{ "pmcpin stat -M CPI,branch_mp", "CPI,branch_mpki" },
		{ "pmcpin list -m skylake decode.", "decode.lcp" },
		{ "pmcpin encode -m skylake decode.", "decode.lcp" },
		{ "pmcpin list --model = alderlake-", "alderlake-atom" },
		{ "pmcpin encode -m skylake -e cycles : u,decode.", "u,decode.lcp" },
		{ "pmcpin record --follow p", "perf ptrace" },
		{ "pmcpin diff VERSI", "VERSION" },
		{ "pmcpin stat -o VERSI", "VERSION" },
		{ "pmcpin stat --repeat = 3 -e cycles : u -- pmcpin enc", "encode" },
		{ "pmcpin run -f events pmcpin enc", "encode" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_STREQ(cases[i][1], offers(cases[i][0]))
		TH_LOG("after: %s", cases[i][0]);
	}
}

TEST_HARNESS_MAIN
