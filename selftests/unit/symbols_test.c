// SPDX-License-Identifier: GPL-2.0
/* From the mappings that a recorder saves to the names in a report. */
#include "report.h"

#define SECONDS	 60
#define DATA	 "\"$TOP\"/selftests/unit/data/"
#define INCLUDES "-D_GNU_SOURCE -I\"$TOP\"/uapi -I\"$TOP\"/userlib -I\"$TOP\"/userlib/include "
#define LIBRARY	 "\"$TOP\"/build/lib/libpmcpin.a "
#define NAMES	 REPORT "a.csv | tr '\\n' ' '"

#define PLUGIN_NAMED "plugin (plugin.c:4)"

static int lines[2];

static __attribute__((constructor)) void find_top(void)
{
	setenv("TOP", realpath(".", NULL), 1);
	/* A cached object may name the .dwo of another folder. */
	setenv("CCACHE_DISABLE", "1", 1);
}

static int build_plugin(const char *flags)
{
	return shell("gcc -g -shared -fPIC " DATA "plugin.c -o plugin.so %s", flags);
}

static bool run(const char *command)
{
	char *next;

	if (shell("%s", command))
		return false;
	lines[0] = (int)strtol(printed, &next, 10);
	lines[1] = (int)strtol(next, NULL, 10);
	return true;
}

static bool record_with(const char *compiler)
{
	return !build_plugin("") &&
	       !shell("%s -g " INCLUDES DATA "branching.c " LIBRARY "-o program", compiler) &&
	       run("./program");
}

static bool names_the_program(void)
{
	return shows("inlined (branching.c:%d) main (branching.c:%d)", lines[0], lines[1]);
}

TEST_F_TIMEOUT(folder, every_kind_of_program_and_library_is_named, SECONDS)
{
	static const char in_plugin[] =
		"{'binary':'%s/plugin.so','function':'plugin','line':4,'file':'%s/%s'}";
	static const char *const compilers[] = {
		"gcc -O2 -fPIE -pie",
		"gcc -O0 -fno-PIE -no-pie -gdwarf-4 -gz",
		"clang-19 -O2 -fPIE -pie",
	};

	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
		ASSERT_TRUE(record_with(compilers[i]));
		ASSERT_EQ(0, shell(NAMES));
		EXPECT_TRUE(names_the_program() && shows(PLUGIN_NAMED) && shows("qsort_r ("))
		TH_LOG("%s", compilers[i]);
	}
	ASSERT_EQ(0, shell(REPORT "--json a.csv"));
	EXPECT_TRUE(json_has(printed, "branches.samples.*.branches.entries.*.from", in_plugin,
			     self->path, getenv("TOP"), "selftests/unit/data/plugin.c"));
}

TEST_F_TIMEOUT(folder, a_branch_in_an_inlined_method_has_its_qualified_name, SECONDS)
{
	static const char *const compilers[] = { "g++", "clang++-19", "clang++-19 -gsplit-dwarf" };

	ASSERT_TRUE(record_with("gcc"));
	ASSERT_EQ(0, shell("echo 'volatile int sink;' | gcc -xc -c - -o sink.o"));
	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
		ASSERT_EQ(0, shell("%s -g -O2 -fcf-protection=none -fPIC -c " DATA
				   "functions.cc && %s",
				   compilers[i], "gcc -shared functions.o sink.o -o plugin.so"));
		ASSERT_TRUE(run("./program"));
		ASSERT_EQ(0, shell(NAMES));
		EXPECT_TRUE(shows("Decoder::run() (functions.cc:25)"));
	}
	ASSERT_EQ(0, shell("rm functions.dwo && " NAMES));
	EXPECT_TRUE(shows("plugin (functions.cc:25)") && shows("functions.dwo is missing"));
}

TEST_F_TIMEOUT(folder, no_name_comes_from_another_file, SECONDS)
{
	static const char *const cases[][2] = {
		{ "rm plugin.so",
		  "plugin.so (No such file or directory), so its addresses have no" },
		{ "mkfifo plugin.so", "plugin.so no longer has the build ID" },
		{ "rm plugin.so; head -c 100 good >plugin.so", "no longer has the build ID" },
		{ "cp other.so plugin.so", "plugin.so no longer has the build ID" },
	};

	ASSERT_EQ(0, build_plugin("-Wl,--build-id=0x1234 && mv plugin.so other.so"));
	ASSERT_TRUE(record_with("gcc"));
	ASSERT_EQ(0, shell("cp plugin.so good"));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_EQ(0, shell("%s; " NAMES, cases[i][0]));
		EXPECT_TRUE(shows("%s", cases[i][1]) && shows(" plugin.so+0x"));
		EXPECT_EQ(0, times_printed("plugin ("));
		EXPECT_TRUE(names_the_program());
	}

	ASSERT_EQ(0,
		  shell("install -D good \"root$PWD/plugin.so\" && " REPORT "--symfs root a.csv"));
	EXPECT_TRUE(shows(PLUGIN_NAMED));

	/* The other is likely to get the same addresses. */
	ASSERT_TRUE(run("cp good plugin.so && ./program ./other.so"));
	ASSERT_EQ(0, shell(NAMES));
	EXPECT_TRUE(shows("in no file known to be mapped at that time") && names_the_program());
	EXPECT_EQ(0, times_printed("plugin ("));

	ASSERT_EQ(0, build_plugin("-Wl,--build-id=none"));
	ASSERT_EQ(0, shell("./program && " NAMES));
	EXPECT_TRUE(shows("plugin.so had no build ID"));
	EXPECT_EQ(0, times_printed("plugin ("));
}

TEST_F_TIMEOUT(folder, a_stripped_file_has_its_lines_beside_it, SECONDS)
{
	ASSERT_TRUE(record_with("gcc"));
	ASSERT_EQ(0, shell("objcopy --only-keep-debug plugin.so plugin.debug && %s",
			   "objcopy -S --add-gnu-debuglink=plugin.debug plugin.so"));
	ASSERT_EQ(0, shell(NAMES));
	EXPECT_TRUE(shows(PLUGIN_NAMED));

	ASSERT_EQ(0, build_plugin("-Wl,--build-id=0x1234 -o plugin.debug"));
	ASSERT_EQ(0, shell(NAMES));
	EXPECT_TRUE(shows("plugin (plugin.so+0x") && shows("plugin.so has no line numbers"));

	/* libdw would load that library in order to ask a server. */
	ASSERT_EQ(0, shell("LD_DEBUG=files " REPORT "a.csv 2>&1"));
	EXPECT_TRUE(shows("libdw"));
	EXPECT_EQ(0, times_printed("debuginfod"));
}

TEST_F_TIMEOUT(folder, dropped_code_lends_no_lines, SECONDS)
{
	ASSERT_EQ(0, shell("cp " DATA "plugin.c both.c"));
	ASSERT_EQ(0, shell("echo 'static __attribute__((used)) void dead(void) {' >>both.c"));
	ASSERT_EQ(0, shell("{ yes 'asm(\"nop\");' | head -n 9000; echo '}'; } >>both.c"));
	ASSERT_TRUE(record_with("gcc"));
	ASSERT_EQ(0, shell("gcc -g -shared -fPIC -ffunction-sections both.c -o plugin.so %s",
			   "-Wl,--gc-sections"));
	ASSERT_TRUE(run("./program"));
	ASSERT_EQ(0, shell(NAMES));
	EXPECT_TRUE(shows("plugin (plugin.so+0x"));
	EXPECT_EQ(0, times_printed("both.c:"));
}

TEST_HARNESS_MAIN
