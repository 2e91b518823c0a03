// SPDX-License-Identifier: GPL-2.0
/* -M in stat and trace. known-loop has 20,000,004 instructions, and 10,000,001 branches. */
#include "lib/command.h"
#include "lib/perf.h"

#define PLAIN "exec pmcpin stat -j -o - "
#define SHARE "-M 'share=branches/(instructions - 2)' "

/* It runs 3, 2 and then 1 loops, and the fewer, the more turns of its shell's own. */
#define UNEVEN                                                          \
	"sh -c 'echo >>runs; n=$(($(wc -l <runs) * 2 %% 3 + 1)); i=0; " \
	"while [ $i -lt $n ]; do known-loop; i=$((i + 1)); done; "      \
	"while [ $i -lt $((200 - 60 * n)) ]; do i=$((i + 1)); done'"

static double sample(const char *array, int index, int run)
{
	if (!strcmp(array, "counters"))
		return (double)json_integer(printed, "counters.%d.samples.%d", index, run);
	return json_real(printed, "metrics.%d.samples.%d", index, run);
}

TEST_F(command, a_metric_adds_each_event_once_and_is_exact)
{
	REQUIRE_EMULATED();
	ASSERT_EQ(0, shell(PLAIN "-e branch-instructions " SHARE "-M ipc,CPI -M '%s' known-loop",
			   "rest = branches - instructions, most=max(share, IPC, -1)*4"));
	EXPECT_TRUE(json_has(printed, "counters", "[{'name':'branch-instructions'},%s",
			     "{'name':'instructions'},{'name':'cycles'}]"));
	EXPECT_TRUE(json_has(printed, "metrics", "[%s,{'name':'ipc'},{'name':'CPI'},%s,%s]",
			     "{'name':'share','value':0.5,'formula':'branches/(instructions - 2)'}",
			     "{'name':'rest','value':-10000003}", "{'name':'most','value':2}"));
	EXPECT_TRUE(json_real(printed, "metrics.1.value") == 20000004.0 / 70000011);

	ASSERT_EQ(0, shell("exec pmcpin stat " SHARE "-M branch_miss_ratio known-loop 2>&1"));
	EXPECT_TRUE(shows("\n0.500 share metric\n") && shows(" branch_miss_ratio metric %%\n"));
	ASSERT_EQ(0, shell("pmcpin stat -j -o r known-loop; pmcpin diff -j -M IPC r r"));
	EXPECT_TRUE(json_has(printed, "metrics", "[{'old':0.2857143,'verdict':'within'}]"));
	ASSERT_EQ(0, shell("exec pmcpin stat --csv -o - " SHARE "known-loop"));
	EXPECT_TRUE(shows("\n0.5,formula,share,0.5,0.5,1,1,,,true,0,,known-loop,,,\n"));
}

TEST_F(command, a_division_by_zero_or_a_missing_count_gives_no_value)
{
	static const char metrics[] =
		"--skip-unsupported -M 'a=1/(1/(cycles - cycles)),b=min(1, no_such_event)' true";

	ASSERT_EQ(0, shell(PLAIN "%s", metrics));
	EXPECT_EQ(2, json_count(printed, "metrics.*", "{'value':null,'samples':[null]}"));
	EXPECT_TRUE(json_has(printed, "skipped", "[{'name':'no_such_event'}]"));
	ASSERT_EQ(0, shell("exec pmcpin stat --csv -o - %s", metrics));
	EXPECT_TRUE(shows("\n,formula,a,,,0,1,,,true,"));
	ASSERT_EQ(0, shell("exec pmcpin stat %s 2>&1", metrics));
	EXPECT_TRUE(shows("<no value> a metric\n"));
}

TEST_F(command, repeats_give_the_median_of_each_runs_value)
{
	double values[3], median;

	ASSERT_EQ(0, shell(PLAIN "-r 3 " SHARE UNEVEN));
	median = json_real(printed, "metrics.0.value");
	for (int run = 0; run < 3; run++) {
		values[run] = sample("metrics", 0, run);
		EXPECT_TRUE(values[run] ==
			    sample("counters", 0, run) / (sample("counters", 1, run) - 2));
	}
	EXPECT_EQ(1, (values[0] < median) + (values[1] < median) + (values[2] < median));
	EXPECT_EQ(1, (values[0] > median) + (values[1] > median) + (values[2] > median));
}

/* The second run does twice the work of the first, so counts of both would not make a half. */
TEST_F(command, a_formulas_events_share_a_run_though_one_is_counted_twice)
{
	static const char work[] = "sh -c 'known-loop; mkdir once 2>&- || known-loop'";
	static const char events[] = "branches@pmc0,branch-misses@pmc0,instructions@pmc1";
	static const char *const backends[] = { "module", "perf" };

	REQUIRE_PERF();
	for (size_t i = 0; i < ARRAY_SIZE(backends); i++) {
		ASSERT_EQ(0, shell("rm -rf once; " PLAIN "--backend %s --split -e %s -M '%s,%s' %s",
				   backends[i], events, "a=branches/instructions",
				   "b=instructions + 0*branch-misses*duration_time", work));
		EXPECT_TRUE(json_has(printed, "counters",
				     "[{'group':1},{'group':2},{'group':1},{'group':1}]"));
		EXPECT_TRUE(json_has(printed, "metrics", "[{'group':1},{'group':2}]"));
		EXPECT_TRUE(about_loops(json_integer(printed, "counters.2.value"), 1));
		EXPECT_TRUE(about_loops(json_integer(printed, "metrics.1.value"), 2));
	}
	EXPECT_EQ(125, shell(PLAIN "--split -e %s -M c=branches/branch-misses echo ran 2>&1",
			     "branches@pmc0,branch-misses@pmc0"));
	EXPECT_TRUE(shows("metric 'c' have to be counted in one run, but "));
	EXPECT_EQ(1, times_printed("\n"));
}

TEST_F(command, instructions_ride_along_on_their_fixed_counter)
{
	REQUIRE_EMULATED();
	REQUIRE(device_core().fixed & 1, "needs fixed counters");
	ASSERT_EQ(0, shell(JSON "--split -e branches@pmc0,branches@pmc0 known-loop"));
	EXPECT_TRUE(json_has(printed, "counters", "[{'samples':[20000004]},%1$s,%1$s]",
			     "{'ratio':{'value':499.999950}}"));
	EXPECT_TRUE(json_has(printed, "counters.*.group", "2"));
}

TEST_F(command, whole_cpus_have_metrics_for_each_cpu_and_interval)
{
	const int cpu = cpu_number(0);

	REQUIRE(!geteuid() && nr_cpus() > 1, "needs root and two CPUs");
	ASSERT_EQ(0, shell(PLAIN "-C %d,%d -A -I 20 -M 'twice=2*instructions' %s", cpu,
			   cpu_number(1), "sh -c 'known-loop; sleep 0.1'"));
	EXPECT_EQ(2 * first_count(), json_integer(printed, "metrics.0.value"));
	EXPECT_EQ(2 * first_count(), json_sum(printed, "metrics.0.intervals.*"));
	EXPECT_EQ(2, json_count(printed, "metrics.0.parts.*.cpu", "*") -
			     json_count(printed, "metrics.0.parts.*.cpu", "null"));
	for (int i = 0; i < json_count(printed, "counters.0.parts.*", "*"); i++)
		EXPECT_EQ(2 * json_integer(printed, "counters.0.parts.%d.value", i),
			  json_integer(printed, "metrics.0.parts.%d.value", i));
	ASSERT_EQ(0, shell("exec pmcpin stat -C %d -I 20 -M IPC:uk sleep 0.1 2>&1", cpu));
	EXPECT_LE(3, times_printed(" IPC:uk metric\n"));
	EXPECT_TRUE(shows(" cycles:uk "));
}

TEST_F(command, a_likwid_group_is_counted_with_its_metrics)
{
	REQUIRE_EMULATED();
	ASSERT_EQ(0, shell("printf '%s%s' | pmcpin stat -j -o - -f - known-loop",
			   "EVENTSET\nPMC0 instructions\nPMC1 branches\nPWR0 PWR_PKG_ENERGY\n",
			   "METRICS\nOthers [ops] PMC0-PMC1\nPower [W] PWR0/time\n"));
	EXPECT_TRUE(json_has(printed, "metrics", "[{'name':'Others [ops]','value':10000003}]"));
	EXPECT_TRUE(json_has(printed, "skipped", "[{},{'name':'Power [W]'}]"));
}

TEST_F(command, a_trace_remembers_its_metrics_for_the_report)
{
	REQUIRE_EMULATED();
	ASSERT_EQ(0, shell("pmcpin trace -o t -e r00c0 -M 'eighth=instructions/8,CPI' %s 2>&1",
			   "pmcpin-pipeline 200"));
	ASSERT_EQ(0, shell("pmcpin report --csv t 2>notes >passes; head -1 passes"));
	EXPECT_TRUE(shows(",self_r00c0,cycles,self_cycles,eighth,self_eighth,CPI,self_CPI\n"));
	ASSERT_EQ(0, shell("awk -F, 'NR > 1 { n++; bad += %s } END { exit bad || n < 200 }' passes",
			   "$16 * 8 != $12 || $17 * 8 != $13"));
	ASSERT_EQ(0, shell("pmcpin report --json -M 'one=CPI*IPC' t 2>notes"));
	EXPECT_EQ(json_count(printed, "regions.*", "*"),
		  json_count(printed, "regions.*.columns.*", "{'name':'one','p50':1}"));
	EXPECT_EQ(0, json_count(printed, "tree.*.columns.*", "{'name':'CPI'}"));
	ASSERT_EQ(0, shell("pmcpin report -M EIGHTH --by CPI t"));
	EXPECT_TRUE(shows("Percentiles of eighth"));
	EXPECT_EQ(2, shell("pmcpin report --slow-by CPI t 2>&1"));
	ASSERT_EQ(0, shell("pmcpin diff -M eighth -t eighth:p50=0 --region send t t"));
	EXPECT_TRUE(shows("eighth") && !times_printed("CPI"));
	EXPECT_EQ(127, shell("pmcpin trace -o u -M IPC no-such-program 2>&1"));
	EXPECT_NE(0, access("u", F_OK));
}

TEST_HARNESS_MAIN
