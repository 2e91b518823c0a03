// SPDX-License-Identifier: GPL-2.0
/* The command on a hybrid CPU. $P and $E are a CPU of each type. */
#include "lib/command.h"

#define ON_BOTH                                                       \
	"sh -c 'taskset -c $P known-loop; taskset -c $E known-loop; " \
	"taskset -c $E known-loop'"

static void name_cpu(struct __test_metadata *_metadata, const char *variable, unsigned int type)
{
	char number[16];

	ASSERT_EQ(0, cpus_choose(type));
	snprintf(number, sizeof(number), "%d", cpu_number(0));
	ASSERT_EQ(0, setenv(variable, number, 1));
}

/* Afterwards the test may run on both types. */
static void prepare(struct __test_metadata *_metadata)
{
	REQUIRE(device_core().type, "needs a hybrid CPU");
	name_cpu(_metadata, "P", PMCPIN_CPU_CORE);
	name_cpu(_metadata, "E", PMCPIN_CPU_ATOM);
	ASSERT_EQ(0, cpus_choose(0));
}

TEST_F(command, a_command_on_both_types_is_counted_whole)
{
	prepare(_metadata);
	ASSERT_EQ(0, shell(JSON "-e branches three-of %s", beside_test("known-loop")));
	EXPECT_TRUE(json_has(printed, "counters.0", "{'name':'instructions','counter':'fixed0'}"));
	EXPECT_TRUE(counts(3 * KNOWN_LOOP + THREE_OF, first_count()));
	EXPECT_EQ(2, json_count(printed, "counters.*.parts.0", "{}"));
	EXPECT_EQ(2, json_count(printed, "counters.*.parts.*.type", "'cpu_atom'"));

	ASSERT_EQ(0, shell(STAT "-e branches --csv -o - " ON_BOTH));
	EXPECT_TRUE(about_loops(csv_value("instructions (cpu_core)"), 1));
	EXPECT_TRUE(about_loops(csv_value("instructions (cpu_atom)"), 2));
	EXPECT_TRUE(about_loops(2 * csv_value("branches (cpu_atom)") + 4, 2));
	EXPECT_EQ(csv_value("instructions (cpu_core)") + csv_value("instructions (cpu_atom)"),
		  csv_value("instructions"));
	/* Each type's branches are set against its own instructions. */
	EXPECT_EQ(1000 * csv_value("branches (cpu_core)") / csv_value("instructions (cpu_core)"),
		  (long)csv_cell("branches (cpu_core)", 0, CSV_RATIO));

	ASSERT_EQ(0, shell("exec pmcpin stat known-loop 2>&1"));
	EXPECT_TRUE(shows(" instructions sum # ") && shows(" cycles (cpu_atom) fixed1"));
}

TEST_F(command, a_metric_is_of_the_sums_and_of_each_type)
{
	prepare(_metadata);
	ASSERT_EQ(0, shell(JSON "-M 'same=instructions,e=cpu_atom/instructions/' " ON_BOTH));
	EXPECT_EQ(first_count(), json_integer(printed, "metrics.0.value"));
	EXPECT_TRUE(json_has(printed, "metrics.0.parts", "[{},{'type':'cpu_atom'}]"));
	EXPECT_TRUE(about_loops(json_integer(printed, "metrics.0.parts.1.value"), 2));
	EXPECT_TRUE(about_loops(json_integer(printed, "metrics.1.value"), 2));
	EXPECT_EQ(125, shell(STAT "-M l2_mpki true 2>&1"));
	EXPECT_TRUE(shows("not every type of core has the same metric 'l2_mpki'; "));
}

TEST_F(command, perf_counts_on_both_types_or_gives_no_number)
{
	prepare(_metadata);
	ASSERT_EQ(0, shell(STAT "--backend perf --csv -o - " ON_BOTH));
	EXPECT_TRUE(about_loops(csv_value("instructions (cpu_core)"), 1));
	EXPECT_TRUE(about_loops(csv_value("instructions (cpu_atom)"), 2));

	/* The second group has no event for cpu_atom. */
	ASSERT_EQ(0, shell("pmcpin stat --backend perf -j -o - --split -e %s " ON_BOTH,
			   "instructions@pmc0,cpu_core/instructions/@pmc0"));
	EXPECT_TRUE(about_loops(first_count(), 3));
	EXPECT_TRUE(about_loops(json_integer(printed, "counters.1.value"), 1));
	EXPECT_TRUE(json_has(printed, "counters.*.group", "2"));

	EXPECT_EQ(125, shell("taskset -c $P pmcpin stat --backend perf -j -o - " ON_BOTH " 2>err"));
	EXPECT_TRUE(json_has(printed, "counters.0.value", "null") && has_problem("core-type"));
	ASSERT_EQ(0, shell("taskset -c $P pmcpin stat --backend perf -j -o - --skip-unsupported %s",
			   "-e slots,topdown-metrics known-loop"));
	EXPECT_TRUE(json_has(printed, "skipped", "[{'name':'topdown-metrics'}]"));
}

TEST_F(command, perf_leaves_the_watchdog_a_counter_on_each_type)
{
	prepare(_metadata);
	REQUIRE_DISRUPTIVE();
	REQUIRE(machine_is("alderlake"), "needs the test machine's alderlake");
	ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "1"));
	ASSERT_EQ(0, shell(JSON "--backend perf --split -e cycles,%1$s,%1$s " ON_BOTH,
			   "branches,branches,branches"));
	EXPECT_TRUE(json_has(printed, "counters.*.group", "2"));
	EXPECT_TRUE(about_loops(2 * json_integer(printed, "counters.7.value") + 6, 3));
}

TEST_F(command, software_events_follow_a_command_to_every_type)
{
	prepare(_metadata);
	ASSERT_EQ(0, shell("exec taskset -c $P pmcpin stat -j -o - -e %s known-usage child $P $E",
			   "migrations"));
	EXPECT_TRUE(json_has(printed, "counters", "[{'value':40,'parts':[]}]"));
	ASSERT_EQ(0, shell(JSON "-e slots --skip-unsupported true"));
	EXPECT_TRUE(json_has(printed, "skipped", "[{'name':'slots'}]"));
}

TEST_F(command, a_run_that_leaves_the_counted_type_has_no_number)
{
	static const char *const starts[] = {
		"exec pmcpin stat -e cpu_core/instructions/",
		"exec taskset -c $P pmcpin stat -e instructions",
	};

	prepare(_metadata);
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		EXPECT_EQ(125, shell("%s -j -o - " ON_BOTH " 2>/dev/null", starts[i]));
		EXPECT_TRUE(json_has(printed, "counters.0.value", "null"));
		EXPECT_TRUE(json_has(printed, "problems", "[{'code':'core-type'}]"));
	}
	EXPECT_EQ(125, shell("%s " ON_BOTH " 2>&1", starts[0]));
	EXPECT_TRUE(shows("<not counted> cpu_core/instructions/\n") && shows("INCOMPLETE: "));
}

TEST_F(command, each_type_may_have_its_own_events_and_runs)
{
	prepare(_metadata);
	ASSERT_EQ(0, shell("exec pmcpin stat --split --csv -o - -e %s,%s,%s " ON_BOTH,
			   "cpu_atom/instructions/@pmc0", "cpu_core/instructions/@pmc0",
			   "cpu_core/branches/@pmc0"));
	EXPECT_TRUE(about_loops(csv_value("cpu_core/instructions/"), 1));
	EXPECT_TRUE(about_loops(csv_value("cpu_atom/instructions/"), 2));
}

TEST_F(command, an_event_that_one_type_lacks_must_name_the_other)
{
	prepare(_metadata);
	EXPECT_EQ(125, shell(STAT "-e slots echo ran 2>&1"));
	EXPECT_TRUE(shows("not every type of core has 'slots'; name the type, as in cpu_core/"));
	EXPECT_EQ(1, times_printed("\n"));
	EXPECT_EQ(0, shell("exec taskset -c $P pmcpin stat -e slots -o /dev/null true"));
}

TEST_F(command, topdown_covers_the_performance_cores_and_says_so)
{
	prepare(_metadata);
	ASSERT_EQ(0, shell(JSON "--topdown " ON_BOTH));
	EXPECT_TRUE(about_loops(first_count(), 3));
	EXPECT_TRUE(json_has(printed, "topdown", "{'level':2,'type':'cpu_core'}"));
	/* The emulated PMU has 14 slots for each of the loop's instructions. */
	if (emulated())
		EXPECT_TRUE(about_loops(json_integer(printed, "topdown.slots") / 14 + 4, 1));
	ASSERT_EQ(0, shell(STAT "--topdown " ON_BOTH " 2>&1"));
	EXPECT_TRUE(shows("for only the part that ran on cpu_core"));

	/* An E-core's formula says nothing of the work that left it. */
	EXPECT_EQ(125, shell("taskset -c $E pmcpin stat --topdown -j -o - " ON_BOTH " 2>err"));
	EXPECT_TRUE(json_has(printed, "topdown", "null") && has_problem("core-type"));
}

TEST_F(command, whole_cpus_of_both_types_have_their_parts)
{
	char label[48];

	prepare(_metadata);
	REQUIRE(!geteuid(), "needs root");
	ASSERT_EQ(0, shell(STAT "-A -C $P,$E --csv -o - " ON_BOTH));
	snprintf(label, sizeof(label), "instructions (CPU %s)", getenv("E"));
	EXPECT_TRUE(about_loops(csv_value("instructions"), 3));
	EXPECT_TRUE(about_loops(csv_value(label), 2));
	EXPECT_EQ(csv_value(label), csv_value("instructions (cpu_atom)"));

	/* The type is that of the CPUs, wherever pmcpin is. */
	ASSERT_EQ(0,
		  shell("exec taskset -c $P pmcpin stat -C $E -e instructions -j -o - " ON_BOTH));
	EXPECT_TRUE(about_loops(first_count(), 2));
	EXPECT_STREQ("cpu_atom", json_string(printed, "core_types"));
}

TEST_F(command, diff_compares_sums_but_not_one_type_with_another)
{
	prepare(_metadata);
	ASSERT_EQ(0,
		  shell("for r in a b; do pmcpin stat -e instructions -j -o $r known-loop; done"));
	EXPECT_EQ(0, shell("exec pmcpin diff -t 0.1%% a b"));
	EXPECT_EQ(1, times_printed("within"));
	ASSERT_EQ(0, shell("for c in $P $E; do taskset -c $c pmcpin stat -j -o $c true; done"));
	EXPECT_EQ(2, shell("exec pmcpin diff $P $E 2>&1"));
	EXPECT_TRUE(shows("the type of core is cpu_core in "));
}

TEST_F(command, confined_stat_does_not_pass_one_type_off_as_the_whole)
{
	prepare(_metadata);
	EXPECT_EQ(125, shell("exec taskset -c $P pmcpin stat -e instructions,cpu_atom/cycles/ %s",
			     "true 2>&1"));
	EXPECT_TRUE(shows("'instructions' is for cpu_core") && shows("name its type"));
	EXPECT_EQ(0, shell("exec taskset -c $P pmcpin stat -e cpu_core/cycles/,cpu_atom/cycles/ %s",
			   "true 2>&1"));
}

TEST_F(command, run_needs_one_type)
{
	prepare(_metadata);
	EXPECT_EQ(125, shell("exec pmcpin run -e instructions echo ran 2>&1"));
	EXPECT_TRUE(shows("type") && shows("taskset"));
	EXPECT_EQ(1, times_printed("\n"));
	EXPECT_EQ(125, shell("exec taskset -c $P pmcpin run -e instructions " ON_BOTH " 2>&1"));
	EXPECT_TRUE(shows("also ran on a type of core"));
}

TEST_F(command, info_list_and_encode_show_each_type)
{
	prepare(_metadata);
	ASSERT_EQ(0, shell("exec pmcpin info"));
	EXPECT_TRUE(shows("Core type: cpu_core, on CPU %s", getenv("P")));
	EXPECT_TRUE(shows("Core type: cpu_atom, on CPU %s", getenv("E")));
	EXPECT_TRUE(shows("Events: cpu_core: ") && shows("\ncpu_atom: "));
	ASSERT_EQ(0, shell("exec pmcpin encode branches,cycles"));
	EXPECT_TRUE(shows("0xc4 0x0 u branches (cpu_core)\n") && shows("u cycles (cpu_atom)\n"));
	ASSERT_EQ(0, shell("exec pmcpin list 'branche?'"));
	EXPECT_TRUE(shows(" (cpu_core)\n") && shows(" (cpu_atom)\n"));
}

TEST_HARNESS_MAIN
