// SPDX-License-Identifier: GPL-2.0
/* pmcpin encode and pmcpin list. Run it from the top of the tree. */
#include <stdlib.h>

#include "../lib/json.h"
#include "../lib/printed.h"
#include "kselftest_harness.h"

#define PMCPIN "build/bin/pmcpin "
#define CASES  "selftests/unit/data/events.tsv"

TEST(json_has_the_fixed_form)
{
	ASSERT_EQ(0, shell(PMCPIN "encode --json --model skylake -e %s",
			   "mem_load_retired.l1_miss@pmc2,ref-cycles:k"));
	EXPECT_TRUE(json_has(printed, "",
			     "{'version':1,'counters':[{'name':'mem_load_retired.l1_miss'},{}]}"));
	EXPECT_TRUE(json_has(printed, "counters.0",
			     "{'config':'0x8d1','aux':'0x0','counter':'pmc2','ecx':2}"));
	EXPECT_TRUE(json_has(printed, "counters.0", "{'user':true,'kernel':false}"));
	EXPECT_TRUE(json_has(printed, "counters.1",
			     "{'counter':'fixed2','ecx':1073741826,'user':false,'kernel':true}"));
}

static bool has_libpfm(void)
{
	shell(PMCPIN "list -m skylake -v uops_issued.any 2>&1");
	return !times_printed("libpfm4, which is missing");
}

/* The file of cases explains its columns. */
static bool case_holds(char *const *columns)
{
	int status = shell(PMCPIN "encode --json %s --model $MODEL -e \"$TEXT\" 2>&1",
			   strstr(columns[1], "period=") ? "" : "--sampled");
	char last[32];

	/* The library refuses these, and stat counts them itself. */
	if (!strcmp(columns[3], "SOFTWARE") && !status)
		return json_has(printed, "software", "['%s']", columns[1]);
	if (!strcmp(columns[2], "refused")) {
		char *words = strdupa(columns[4]);

		while (words)
			if (!shows("%s", strsep(&words, "|")))
				return false;
		return status == 2 && times_printed("\n") == 1;
	}
	snprintf(last, sizeof(last), "counters.%d", json_count(printed, "counters.*", "*") - 1);
	return json_has(printed, last, "{'config':'0x%llx','aux':'0x%llx'}",
			strtoull(columns[2], NULL, 16), strtoull(columns[3], NULL, 16)) &&
	       (!strcmp(columns[4], "any") ||
		json_has(printed, last, "{'counter':'%s'}", columns[4])) &&
	       json_has(printed, last, "{'user':%s,'kernel':%s}",
			strchr(columns[5], 'u') ? "true" : "false",
			strchr(columns[5], 'k') ? "true" : "false") &&
	       !status;
}

TEST(sampled_refuses_a_period_and_not_what_could_be_counted)
{
	EXPECT_EQ(2, shell(PMCPIN "encode --sampled -m icelake cycles/period=1000003/ 2>&1"));
	EXPECT_TRUE(shows("use -c"));
	EXPECT_EQ(0, shell(PMCPIN "encode --sampled -m sapphirerapids cycles:period=0,LLC-loads"));
	EXPECT_TRUE(shows("cannot be sampled"));
}

TEST(every_case_holds_through_the_command)
{
	FILE *cases = fopen(CASES, "r");
	bool libpfm = has_libpfm();
	unsigned int nr = 0;
	char line[1024];

	ASSERT_NE(NULL, cases);
	while (fgets(line, sizeof(line), cases)) {
		char *rest = line, *columns[6];

		line[strcspn(line, "\n")] = '\0';
		for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
			columns[i] = strsep(&rest, "\t") ?: "";
		if (!*line || *line == '#' || (strchr(line, '+') && !libpfm))
			continue;
		setenv("MODEL", strtok(line, "+"), 1);
		setenv("TEXT", columns[1], 1);
		EXPECT_TRUE(case_holds(columns))
		TH_LOG("for %s on %s", columns[1], line);
		nr++;
	}
	fclose(cases);
	EXPECT_GT(nr, 50);
}

TEST(events_keep_their_order_whatever_brings_them)
{
	ASSERT_EQ(0, shell("echo '0E.01.CTR=3 \"my\"label' | " PMCPIN
			   "encode -m skylake -e rc4:uk@pmc1 -f - r3c:k@pmc0"));
	EXPECT_STREQ("COUNTER ECX CONFIG AUX MODE EVENT\n"
		     "pmc1 0x1 0xc4 0x0 uk rc4:uk\n"
		     "pmc3 0x3 0x10e 0x0 u \"my\"label\n"
		     "pmc0 0x0 0x3c 0x0 k r3c:k\n",
		     printed);
}

TEST(types_pairs_and_the_metrics_register_are_shown)
{
	ASSERT_EQ(0, shell(PMCPIN "encode -m alderlake cpu_atom/rc4/@pmc1,rc0@pmc7,%s",
			   "slots,topdown-metrics"));
	EXPECT_TRUE(shows("\npmc1 0x1 0xc4 0x0 u cpu_atom/rc4/ (cpu_atom)\n"));
	EXPECT_TRUE(shows("\npmc7 0x7 0xc0 0x0 u rc0 (cpu_core)\n"));
	EXPECT_TRUE(shows("\nmetrics 0x20000000 "));
	ASSERT_EQ(0, shell(PMCPIN "encode -m zen2 --json rff03"));
	EXPECT_TRUE(json_has(printed, "counters.0", "{'pair':true,'type':null}"));
	ASSERT_EQ(0, shell(PMCPIN "list -m zen2 fp_ret_sse_avx_ops.all"));
	EXPECT_TRUE(shows(" pmc0,pmc2,pmc4 (and the next counter)\n"));
	ASSERT_EQ(0, shell(PMCPIN "list -m sapphirerapids --json topdown-metrics"));
	EXPECT_TRUE(json_has(printed, "events.0.counters", "['metrics']"));
}

TEST(split_places_what_does_not_fit_at_once)
{
	EXPECT_EQ(2, shell(PMCPIN "encode -m zen4 rc0@pmc5,rc2@pmc5,r76@pmc1 2>/dev/null"));
	ASSERT_EQ(0, shell(PMCPIN "encode -m zen4 --split rc0@pmc5,rc2@pmc5,r76@pmc1"));
	EXPECT_TRUE(shows("\n1 pmc5 0x5 0xc0 0x0 u rc0\n2 pmc5 0x5 0xc2 0x0 u rc2\n"));
	EXPECT_TRUE(shows(" pmc1 0x1 0x76 "));

	/* The longest list. */
	ASSERT_EQ(0, shell("yes rc2 | head -1024 | " PMCPIN "encode -m zen4 -sj -f -"));
	EXPECT_EQ(1024, json_count(printed, "counters.*.run", "*"));
	EXPECT_EQ(6, json_count(printed, "counters.*.run", "1"));
	EXPECT_EQ(4, json_count(printed, "counters.*.run", "171"));
}

TEST(mistakes_get_one_line_and_status_2)
{
	static const char *const mistakes[][2] = {
		{ "encode -m skylake", "no events" },
		{ "encode -m skylak -e cycles", "'skylake'" },
		{ "encode -m skylake --json -f /nonexistent", "/nonexistent" },
		{ "encode -m skylake --json -e cycles -e instrucitons", "instructions" },
		{ "encode -m zen4 $(seq -f r%g 10 16)", "fewer events" },
		{ "encode -m zen4 $(seq -f r%g 10 99)", "90 events" },
		{ "encode -m skylake cpu/event=0xcd,umask=1,ldlat=30/", "being sampled" },
		{ "encode -m zen4 cycles >/dev/full", "cannot write" },
		{ "list -m zen9000", "zen9000" },
		{ "list --models -m zen4", "--models" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		EXPECT_EQ(2, shell("exec 2>&1; " PMCPIN "%s", mistakes[i][0]));
		EXPECT_EQ(1, times_printed("\n"));
		EXPECT_TRUE(shows("pmcpin: "));
		EXPECT_TRUE(shows("%s", mistakes[i][1]));
	}
}

#define BAD_LINES "printf 'rc4\\nbranchs\\ncs\\nrc5@fixed0\\nfaults:u\\nrc5' | " PMCPIN

TEST(every_bad_line_is_named_or_skipped)
{
	EXPECT_EQ(2, shell(BAD_LINES "encode -m skylake -f - 2>&1"));
	EXPECT_TRUE(shows("-:2: unknown") && shows("-:4: ") && shows("-:5: 'faults:u' has one"));
	EXPECT_TRUE(shows("3 events cannot be counted; mend them, or add --skip-unsupported\n"));
	EXPECT_EQ(4, times_printed("\n"));

	ASSERT_EQ(0, shell(BAD_LINES "encode -m skylake --skip-unsupported -sjf -"));
	EXPECT_TRUE(json_has(printed, "counters", "[{'name':'rc4'},{'name':'rc5'}]"));
	EXPECT_TRUE(json_has(printed, "software", "['cs']"));
	EXPECT_TRUE(json_has(printed, "skipped",
			     "[{'name':'branchs'},{'name':'rc5@fixed0'},{'name':'faults:u'}]"));
	ASSERT_EQ(0, shell(BAD_LINES "encode -m skylake --skip-unsupported -f -"));
	EXPECT_TRUE(shows("\nsoftware - - - uk cs\nSKIPPED branchs: -:2: unknown"));
	EXPECT_EQ(2, shell(PMCPIN "encode -m skylake --skip-unsupported branchs 2>&1"));
}

TEST(software_events_take_harmless_modifiers)
{
	ASSERT_EQ(0, shell(PMCPIN "encode -m skylake -j faults:D,page-faults:pp,cs:ukW"));
	EXPECT_TRUE(json_has(printed, "software", "['faults:D','page-faults:pp','cs:ukW']"));
	EXPECT_EQ(2, shell(PMCPIN "encode -m skylake faults:Du,faults:k:D,cs:G 2>&1"));
	EXPECT_EQ(3, times_printed("write its name alone"));
	EXPECT_EQ(2, shell(PMCPIN "encode -m skylake '{cycles,page-faults}:u' 2>&1"));
	EXPECT_TRUE(shows("both modes; take it out of the group"));
}

TEST(perfs_options_get_advice)
{
	static const char *const cases[][2] = {
		{ "stat -p 1", "no -p as in perf; start the program under pmcpin" },
		{ "stat -Bv true", "no -v as in perf; pmcpin encode" },
		{ "stat --timeout=5 true", "no --timeout as in perf; give timeout" },
		{ "stat -Z true", "there is no option '-Z'" },
		{ "record -F 99 true", "give it with -c" },
		{ "record --call-graph dwarf true", "no call stacks" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(125, shell(PMCPIN "%s 2>&1", cases[i][0]));
		EXPECT_TRUE(shows("%s", cases[i][1]));
		EXPECT_EQ(1, times_printed("\n"));
	}
}

TEST(list_takes_parts_of_names_and_wildcards)
{
	ASSERT_EQ(0, shell(PMCPIN "list -m haswell PEND_MISS.pend"));
	EXPECT_TRUE(shows("COUNTERS\nl1d_pend_miss.pending 0x148 0x0 pmc2\n"));
	EXPECT_TRUE(shows("\nl1d_pend_miss.pending_cycles 0x1000148 "));
	EXPECT_EQ(times_printed("\n") - 1, times_printed("\nl1d_pend_miss.pend"));

	ASSERT_EQ(0, shell(PMCPIN "list -m haswell 'L1D*.pending' 'instruction?'"));
	EXPECT_STREQ("EVENT CONFIG AUX COUNTERS\n"
		     "instructions 0xc0 0x0 pmc0-pmc3,fixed0\n"
		     "l1d_pend_miss.pending 0x148 0x0 pmc2\n",
		     printed);
}

TEST(list_says_when_nothing_matches)
{
	EXPECT_EQ(1, shell(PMCPIN "list -m zen4 no_such_event 2>&1"));
	EXPECT_TRUE(shows("pmcpin: no event matches; "));
	EXPECT_EQ(1, shell(PMCPIN "list -m zen4 --json no_such_event 2>/dev/null"));
	EXPECT_TRUE(json_has(printed, "", "{'version':1,'table':'amdzen4','events':[]}"));
}

TEST(list_tells_what_intel_says_of_an_event)
{
	ASSERT_EQ(0, shell(PMCPIN "list -m graniterapids ret_cost uops_retired.ms LLC-loads"));
	EXPECT_TRUE(shows("(Intel says it must be sampled)"));
	EXPECT_TRUE(shows("(taken alone)"));
	EXPECT_TRUE(shows("(cannot be sampled)"));
	ASSERT_EQ(0, shell(PMCPIN "list -m graniterapids -j ret_cost uops_retired.ms LLC-loads"));
	EXPECT_TRUE(json_has(printed, "events.0",
			     "{'taken_alone':false,'no_sampling':true,'must_sample':false}"));
	EXPECT_TRUE(json_has(printed, "events.1",
			     "{'taken_alone':false,'no_sampling':false,'must_sample':true}"));
	EXPECT_TRUE(json_has(printed, "events.2",
			     "{'taken_alone':true,'no_sampling':false,'must_sample':false}"));
}

TEST(list_gives_json)
{
	ASSERT_EQ(0, shell(PMCPIN "list -m sapphirerapids --json 'frontend_retired.l2_mis?'"));
	EXPECT_TRUE(json_has(printed, "events",
			     "[{'name':'frontend_retired.l2_miss','config':'0x1c6'}]"));
	EXPECT_TRUE(json_has(printed, "events.0", "{'aux':'0x13','generic':false}"));
	EXPECT_TRUE(json_has(printed, "events.0.counters",
			     "['pmc0','pmc1','pmc2','pmc3','pmc4','pmc5','pmc6','pmc7']"));
}

TEST(list_searches_descriptions_when_verbose)
{
	if (!has_libpfm())
		SKIP(return, "needs libpfm4");
	EXPECT_EQ(1, shell(PMCPIN "list -m skylake 'Allocation Table' 2>&1"));
	ASSERT_EQ(0, shell(PMCPIN "list -m skylake -vj 'Allocation Table'"));
	EXPECT_TRUE(json_has(printed, "events.*.name", "'uops_issued.any'"));
	EXPECT_LT(0,
		  json_count_like(printed, "events.*.description", "*Resource Allocation Table*"));
}

TEST(listed_names_can_be_encoded_on_every_model)
{
	char *models, *model;

	ASSERT_EQ(0, shell(PMCPIN "list --models"));
	EXPECT_TRUE(shows("\nskylake\n"));
	EXPECT_TRUE(shows("\nzen4\n"));
	models = strdup(printed);
	for (model = strtok(models, "\n"); model; model = strtok(NULL, "\n")) {
		/* What is listed last is from the table, and the first is generic. */
		EXPECT_EQ(0, shell(PMCPIN "list -m %s | sed -n '2,20p;$p' | cut -d' ' -f1 | " PMCPIN
					  "encode -m %s --split -f -",
				   model, model))
		TH_LOG("for %s", model);
		EXPECT_EQ(21, times_printed("\n"));
	}
	free(models);
}

TEST_HARNESS_MAIN
