// SPDX-License-Identifier: GPL-2.0
/* Each function has one row of a profile, under its full name, however it was compiled. */
#include "profile/profile.h"
#include "report.h"

#define SECONDS 120
#define SOURCE	"\"$TOP\"/selftests/unit/data/functions.cc"
#define HIDDEN	"(anonymous namespace)::Hidden::run"

static __attribute__((constructor)) void find_top(void)
{
	setenv("TOP", realpath(".", NULL), 1);
	/* A cached object may name the .dwo of another folder. */
	setenv("CCACHE_DISABLE", "1", 1);
}

static bool link_with(const char *compiler, const char *files)
{
	return !shell("%s -shared -nostdlib -fPIC -Wl,--build-id=0x12345678 -o a.so %s", compiler,
		      files);
}

static bool build_with(const char *compiler)
{
	return !shell("rm -f *.dwo; cp " SOURCE " other.cc") &&
	       !shell("%s -fPIC -c " SOURCE, compiler) &&
	       !shell("%s -fPIC -c -DOTHER -I\"$TOP\"/selftests/unit/data other.cc", compiler) &&
	       link_with(compiler, "functions.o other.o");
}

#define ROWS "events.0.functions.*"

static char json[1 << 20];

/* Reports on one sample at each byte of a library: as text with any note, and in json[]. */
static bool sample_all_of(const char *path)
{
	struct sampled_event event = { .name = "all", .period = 1 };
	struct profile profile = { .name = "a", .nr_events = 1, .nr_shown = 1000 };
	struct binary *binary;
	FILE *file;

	if (shell("stat -c %%s %s", path))
		return false;
	init_event(&event);
	binary = find_binary(&profile.symbolizer, realpath(path, NULL), "12345678");
	for (long offset = strtol(printed, NULL, 10); offset--;)
		count_sample(&event, &(struct pmcpin_pebs_record){},
			     locate_in(&profile.symbolizer, binary, offset), NULL, 0);
	rank_event(&profile, &event);
	event.lines.shown.nr = 0;
	profile.events[0] = event;
	file = create("report");
	fprintf(file, "trouble: %s\n", binary->trouble ?: "none");
	print_profile(file, &profile, false);
	fclose(file);
	file = create("folded");
	profile_as_folded(file, &profile, NULL);
	fclose(file);
	file = create("page");
	print_profile(file, &profile, true);
	fclose(file);
	file = fmemopen(json, sizeof(json), "w");
	profile_as_json(file, &profile);
	fclose(file);
	return !shell("cat report");
}

static bool has_rows(unsigned int nr, const char *glob)
{
	return json_count_like(json, ROWS ".function", glob) == nr ||
	       shows("%u rows of %s", nr, glob);
}

static bool looks_unique(void)
{
	return !shell("sed -n '/^Inlined/q; s/^[^%%]*%% *//p' report | %s",
		      "tr -s ' ' | sort | uniq -d") &&
	       (!*printed || shows("no row twice"));
}

static bool names_all(void)
{
	static const char *const once[] = {
		"Decoder::run()",
		"Matcher::run()",
		"Shared::run()",
		"helper()",
		"Box<int>::open()",
		"alone(long*",
		"plugin",
		HIDDEN "(char const*, (anonymous namespace)::Hidden&)",
		"net::wire::Queue<int>::Queue()",
		"net::wire::Queue<int>::push(int)",
		"net::wire::Queue<char>::push(char)",
		"net::wire::Queue<int>::Node::operator<(int)",
		"net::wire::put(int)",
		"net::wire::put(double)",
		"Wide<Nest<1111111, Nest<2222222, Nest<3333333, Nest<4444444, Nest<5555555, int>*",
	};

	for (size_t i = 0; i < ARRAY_SIZE(once); i++) {
		if (!has_rows(1, once[i]))
			return false;
	}
	/* gcc and clang spell lambdas differently, so apply() is known by its line. */
	return has_rows(2, HIDDEN "() const") && has_rows(2, "Box<local()::Local>::open()") &&
	       has_rows(2, "all()::*") && has_rows(1, "other()::*") &&
	       (json_count(json, ROWS, "{'declared_file':'%s/%s','declared_line':18}",
			   getenv("TOP"), "selftests/unit/data/functions.hpp") == 3 ||
		shows("three of apply()")) &&
	       shows("Decoder::run() a.so functions.cc:25\n") &&
	       shows("<...> > >, 1>::last() a.so") && shows("trouble: none") && looks_unique();
}

TEST_F_TIMEOUT(folder, cxx_functions_have_a_row_each_and_their_full_names, SECONDS)
{
	static const char *const options[] = {
		"-O0",
		"-O2",
		"-O2 -gdwarf-4 -fdebug-types-section",
		"-O2 -gsplit-dwarf",
		"-O2 -gsplit-dwarf -gdwarf-4 -ffunction-sections",
	};
	char compiler[128];

	for (size_t i = 0; i < 2 * ARRAY_SIZE(options); i++) {
		snprintf(compiler, sizeof(compiler), "%s -g %s", i % 2 ? "clang++-19" : "g++",
			 options[i / 2]);
		EXPECT_TRUE(build_with(compiler) && sample_all_of("a.so") && names_all())
		TH_LOG("%s", compiler);
	}
	EXPECT_TRUE(build_with("g++ -g -O2 -flto") && sample_all_of("a.so") && names_all());
	EXPECT_TRUE(build_with("clang++-19 -g -O2 -gsplit-dwarf -fdebug-types-section") &&
		    sample_all_of("a.so") && names_all());
}

TEST_F_TIMEOUT(folder, with_less_to_go_by_rows_are_still_apart, SECONDS)
{
	ASSERT_TRUE(build_with("clang++-19 -O2 -gline-tables-only") && sample_all_of("a.so"));
	EXPECT_TRUE(has_rows(7, "run") && has_rows(1, "all()") && looks_unique());

	ASSERT_TRUE(build_with("g++") && sample_all_of("a.so"));
	EXPECT_TRUE(shows(" alone(long) a.so +0x"));
	EXPECT_LT(0, json_count_like(json, ROWS ".symbol_offset", "0x*"));
	EXPECT_TRUE(has_rows(2, "all()::{lambda()#*") && has_rows(0, "_Z*"));
}

TEST_F_TIMEOUT(folder, a_dwo_is_found_beside_the_binary_or_said_to_be_missing, SECONDS)
{
	for (int clang = 0; clang < 2; clang++) {
		const char *compiler =
			clang ? "clang++-19 -g -O2 -gsplit-dwarf" : "g++ -g -O2 -gsplit-dwarf";

		ASSERT_TRUE(build_with(compiler));
		ASSERT_EQ(0, shell("mkdir -p moved && mv a.so *.dwo moved"));
		EXPECT_TRUE(sample_all_of("moved/a.so") && names_all());

		ASSERT_EQ(0, shell("cp moved/other.dwo moved/functions.dwo"));
		ASSERT_TRUE(sample_all_of("moved/a.so"));
		EXPECT_TRUE(shows("%s/functions.dwo is missing, unreadable or of another build",
				  self->path));
		EXPECT_TRUE(has_rows(0, "Decoder*") && has_rows(1, "all()") &&
			    has_rows(1, "Shared::run*"));

		ASSERT_EQ(0, shell("rm moved/*.dwo"));
		ASSERT_TRUE(sample_all_of("moved/a.so"));
		EXPECT_TRUE(shows(".dwo (and 1 more) is missing") && has_rows(0, "Shared::run*"));
	}
}

TEST_F_TIMEOUT(folder, static_c_functions_of_one_name_have_a_row_each, SECONDS)
{
	static const char *const compilers[] = { "gcc -g -O2", "clang-19 -g -O2", "gcc -g",
						 "clang-19 -g" };

	save("common.h",
	     "extern volatile int sink;\n"
	     "static inline __attribute__((always_inline)) void common(void) { sink = 1; }\n"
	     "static __attribute__((noinline)) void kernel(void) { sink = N; }\n");
	save("util.c",
	     "#include \"../common.h\"\n"
	     "static inline __attribute__((always_inline)) void twin(void) { sink = N; }\n"
	     "void NAME(void) { twin(); common(); kernel(); }\n");
	ASSERT_EQ(0, shell("mkdir a b && cp util.c a && cp util.c b"));
	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
		/* Two files of one name, and then one of them once more, with other macros. */
		for (int n = 2; n <= 4; n++)
			ASSERT_EQ(0,
				  shell("cd %c && %s -fPIC -c -DN=%d -DNAME=f%d util.c -o ../%d.o",
					n == 2 ? 'a' : 'b', compilers[i], n, n, n));
		ASSERT_TRUE(link_with("gcc", "2.o 3.o 4.o") && sample_all_of("a.so"));
		EXPECT_TRUE(has_rows(3, "twin") && has_rows(3, "kernel") && has_rows(1, "common") &&
			    shows(" twin [a/util.c] a.so util.c:2\n") && looks_unique())
		TH_LOG("%s", compilers[i]);
	}
	save("b.c", "static __attribute__((used)) void twin(void) {}\n");
	ASSERT_TRUE(link_with("gcc", "b.c b.c") && sample_all_of("a.so"));
	EXPECT_TRUE(has_rows(2, "twin") && shows(" twin a.so +0x"));
}

/* Whether no stack comes twice, and there is a sample for each byte of the library. */
static bool folds_all(void)
{
	return !shell("sed 's/ [0-9]*$//' folded | sort | uniq -d") &&
	       (!*printed || shows("no stack twice")) &&
	       !shell("[ $(awk '{ n += $NF } END { print n }' folded) = $(wc -c <a.so) ]") &&
	       !shell("echo; cat folded");
}

TEST_F_TIMEOUT(folder, a_function_shows_where_it_was_inlined, SECONDS)
{
	static const char *const compilers[] = { "gcc -g -O2", "gcc -g -O2 -gsplit-dwarf",
						 "clang-19 -g", "clang-19 -O2 -gline-tables-only" };

	save("a.c", "#define INLINED static inline __attribute__((always_inline)) void\n"
		    "#define STORES(n) __asm__ volatile(\".fill \" #n \", 1, 0x90\")\n"
		    "INLINED leaf(void) { STORES(100); }\n"
		    "INLINED middle(void) { leaf(); STORES(7); leaf(); }\n"
		    "void one(void) { { volatile int i = 0; middle(); } }\n"
		    "void two(void) { leaf(); }\n");
	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
		ASSERT_TRUE(link_with(compilers[i], "a.c") && sample_all_of("a.so"));
		EXPECT_TRUE(shows("%% leaf middle <- one\n100 ") && shows("%% two\n7 "));
		EXPECT_TRUE(json_has(json, ROWS, "{'function':'leaf','inlined':[{},{}]}"));
		EXPECT_TRUE(json_has(json, ROWS ".inlined.0", "{'samples':200,'into':%s}",
				     "[{'function':'middle'},{'function':'one'}]"));
		EXPECT_TRUE(json_has(json, ROWS, "{'function':'one','inlined':[]}"));
		EXPECT_TRUE(folds_all() && shows("\na.so;one;middle;leaf 200\n") &&
			    shows("\na.so;two;leaf 100\n") && shows("\na.so;one;middle 7\n") &&
			    shows("\na.so;[unknown] "));
	}
	ASSERT_EQ(0, shell("cat page"));
	EXPECT_TRUE(shows(">leaf</td><td class='words'>middle &#60;- one<"));

	ASSERT_EQ(0,
		  shell("for n in 3 4 5 6 7; do echo \"void f$n(void) { leaf(); }\"; done >>a.c"));
	ASSERT_TRUE(link_with(compilers[2], "a.c") && sample_all_of("a.so"));
	EXPECT_TRUE(shows("%% (others)\n"));
	EXPECT_EQ(7, json_count(json, ROWS ".inlined.*", "{'into':[{}]}"));
}

TEST_F_TIMEOUT(folder, no_name_breaks_a_folded_stack_or_joins_two, SECONDS)
{
	save("a.c", "static __attribute__((used)) void twin(void) {}\n"
		    "static __attribute__((used)) void odd(void) {}\n");
	save("b.c", "\nstatic __attribute__((used)) void twin(void) {}\n");
	ASSERT_TRUE(link_with("gcc -g", "a.c b.c") && sample_all_of("a.so"));
	EXPECT_TRUE(folds_all() && shows(";twin (a.c:1) ") && shows(";twin (b.c:2) "));

	ASSERT_TRUE(link_with("gcc", "a.c b.c"));
	ASSERT_EQ(0, shell("objcopy --redefine-sym 'odd=<i>;b\nc 12' a.so"));
	ASSERT_TRUE(sample_all_of("a.so"));
	EXPECT_TRUE(folds_all() && shows("\na.so;<i>\\x3bb\\x0ac\\x2012 "));
	EXPECT_EQ(2, times_printed(";twin (+0x"));
	ASSERT_EQ(0, shell("cat page"));
	EXPECT_TRUE(shows("&#60;i&#62;;b") && !times_printed("<i>"));
}

TEST_HARNESS_MAIN
