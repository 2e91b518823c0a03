// SPDX-License-Identifier: GPL-2.0
/* Formulas, the built-in metrics, their plan in stat, and their columns in a report. */
#include <math.h>
#include <sys/wait.h>

#include "report.h"
#include "stat/result.h"

#define GROUP "selftests/unit/data/likwid-group.txt"

static struct formula formula;

/* Returns the fault, or else the operands with a space after each. */
static const char *parse(const char *text)
{
	char *names;

	free_formula(&formula);
	names = parse_formula(&formula, "m", (struct definition){ .text = text }, NULL, NULL);
	for (unsigned int i = 0, nr = names ? 0 : formula.nr_operands; i < nr; i++)
		append(&names, "", "%s ", formula.operands[i]);
	return names ?: "";
}

TEST(arithmetic_has_the_usual_order_and_no_value_for_what_is_missing)
{
	static const struct {
		const char *text;
		double value;
	} cases[] = {
		{ "a - b - 1 + a*b/4", 9 },
		{ "a / b / 2 * -(1 - 3)", 4 },
		{ "min(a, b, 3) * MAX(1.E-01, .5)", 1 },
		{ "a-1", 7 },
		{ "a / (b - 2)", NAN },
		{ "1 / (a / 0)", NAN },
		{ "a + b + 0 * missing", NAN },
		{ "min(a, b, missing)", NAN },
		{ "1 / (1e308 * a)", NAN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		double value;

		EXPECT_EQ(0, strncmp("a ", parse(cases[i].text), 2));
		value = evaluate(&formula, (double[]){ 8, 2, NAN });
		EXPECT_TRUE(value == cases[i].value || (isnan(value) && isnan(cases[i].value)))
		TH_LOG("%s is %g", cases[i].text, value);
	}
}

TEST(names_of_events_are_told_from_operators)
{
	static const char *const cases[][2] = {
		{ "branch-misses/branches", "branch-misses branches " },
		{ "cycles - instructions -cycles", "cycles instructions " },
		{ "cpu/event=0x3c,umask=0/k/inst_retired.any:k",
		  "cpu/event=0x3c,umask=0/k inst_retired.any:k " },
		{ "cpu_atom/cycles//cycles/cmask=1/-r01d1:c=1",
		  "cpu_atom/cycles/ cycles/cmask=1/ r01d1:c=1 " },
		{ "a/b/c*\"C0.00 (x)\"", "a b c C0.00 (x) " },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_STREQ(cases[i][1], parse(cases[i][0]));
}

TEST(a_mistake_is_shown_at_its_place_and_sizes_are_bounded)
{
	static const char *const cases[][2] = {
		{ "", "lacks a value at its start; " },
		{ "a + * b", "lacks a value at character 5, after 'a + '; " },
		{ "a b", "has no operator at character 3, " },
		{ "(a", "lacks a ) " },
		{ "a)", "has a ) too many at character 2, " },
		{ "log(a)", "unknown function at its start; " },
		{ "min(a)", "lacks a comma " },
		{ "cpu/event=1 + 2", "lacks a slash " },
		{ "\"a\033", "has no name in quotes " },
		{ "1e999", "too large a number " },
	};
	char *deep = NULL, *wide = NULL, *many = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_NE(NULL, strstr(parse(cases[i][0]), cases[i][1]));
	for (int i = 0; i < 600; i++) {
		append(&deep, "", "-(");
		append(&wide, "+", "a");
		append(&many, "+", "a%d", i);
	}
	EXPECT_NE(NULL, strstr(parse(deep), "is nested too deeply"));
	EXPECT_NE(NULL, strstr(parse(wide), "grows too long"));
	EXPECT_NE(NULL, strstr(parse(many), "has too many events"));
}

static bool is_own(const char *name)
{
	const char *end = strchr(name, '_');

	return !end || !strcmp(end, "_mpki") || !strcmp(end, "_miss_ratio");
}

static void check_builtin(struct __test_metadata *_metadata, const struct pmcpin_cpu *cpu,
			  const struct builtin *row)
{
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	struct pmcpin_error why = {};
	struct pmcpin_list *list;

	EXPECT_EQ(NULL, strstr(parse(row->text), "the formula of"));
	ASSERT_LT(0, formula.nr_operands);
	ASSERT_EQ(0, pmcpin_list_new(&list, cpu, NULL));
	for (unsigned int i = 0; i < formula.nr_operands; i++) {
		EXPECT_TRUE(!pmcpin_list_add(list, formula.operands[i], &why) &&
			    !pmcpin_list_place(list, &i, 1, ecx, &why))
		TH_LOG("%s on %s: %s", row->name, pmcpin_cpu_table(cpu), why.text);
	}
	EXPECT_TRUE(!is_own(row->name) || !pmcpin_list_place(list, NULL, 0, ecx, &why))
	TH_LOG("%s on %s: %s", row->name, pmcpin_cpu_table(cpu), why.text);
	pmcpin_list_free(list);
}

TEST(each_builtin_of_each_model_parses_and_encodes_and_our_own_fit_one_run)
{
	static const char *const everywhere[] = { "l1d_miss_ratio", "l2_mpki", "l1i_mpki", "ipc",
						  "branch_miss_rate" };

	for (unsigned int i = 0; pmcpin_model_name(i); i++) {
		struct pmcpin_cpu *cpu = must_describe_cpu(pmcpin_model_name(i));
		struct tables tables = tables_of(cpu, 0);

		for (const struct builtin *row = NULL; (row = next_builtin(&tables, row));) {
			EXPECT_EQ(row, find_builtin(&tables, row->name));
			check_builtin(_metadata, cpu, row);
		}
		/* The list of this one has no events of the data caches yet. */
		for (size_t n = strcmp(*tables.names, "novalake-atom") ? 0 : 2;
		     n < ARRAY_SIZE(everywhere); n++)
			EXPECT_NE(NULL, find_builtin(&tables, everywhere[n]));
		pmcpin_cpu_free(cpu);
	}
}

TEST_F(folder, list_shows_a_models_formulas_with_perfs_scale)
{
	ASSERT_EQ(0, shell("$PMCPIN list --metrics -m zen4 --json RETIRING"));
	EXPECT_TRUE(json_has(printed, "metrics.0", "{'name':'retiring','unit':'%%','formula':'%s'}",
			     "100 * (ex_ret_ops / (6 * ls_not_halted_cyc))"));
	ASSERT_EQ(0, shell("$PMCPIN list --metrics -m skylake"));
	EXPECT_TRUE(shows("\nllc_miss_ratio %% 100 * cache-misses / cache-references\n"));
	/* It depends on SMT. AMD's cores cannot count their last level. */
	EXPECT_EQ(0, times_printed("\ntma_frontend_bound "));
	EXPECT_EQ(1, shell("$PMCPIN list --metrics -m zen4 llc_m 2>&1"));
	EXPECT_EQ(1, shell("$PMCPIN list -m zen4 l1d_mpki 2>&1"));
	EXPECT_TRUE(shows("or --metrics"));
}

static struct result result;

/* As stat --split does. @events may be the path of a .txt file. */
static void plan(const char *model, const char *events, const char *metrics)
{
	static char *const command[] = { "true", NULL };
	static struct event_options options;

	result = (struct result){ .command = command,
				  .cpu = must_describe_cpu(model),
				  .repeats = 1 };
	options = (struct event_options){};
	if (events)
		add_event_option(&options, strstr(events, ".txt") ? 'f' : 'e', events);
	if (metrics)
		add_metric_option(&options.metrics, metrics);
	plan_result(&result, &options, true, false);
}

/* One run for each group, in which count N is values[N]. */
static void print_with(const uint64_t *values)
{
	FILE *file = fmemopen(printed, sizeof(printed), "w");

	for (unsigned int group = 0; group < result.nr_groups; group++) {
		for (unsigned int i = 0; i < result.nr_all; i++) {
			if (result.counts[i].group == group)
				append_value(result.counts[i].runs, values ? values[i] : 1);
		}
		end_row(&result.runs);
	}
	print_json(file, &result);
	fclose(file);
}

TEST(braces_stay_together_where_they_fit)
{
	plan("skylake", "r01d1,r02d1,r04d1,{r08d1,r10d1},r20d1", NULL);
	EXPECT_EQ(2, result.nr_groups);
	EXPECT_EQ(result.counts[3].group, result.counts[4].group);
	plan("skylake", "r01d1,r02d1,r04d1,r08d1,r10d1,r20d1", NULL);
	EXPECT_NE(result.counts[3].group, result.counts[4].group);
	plan("skylake", "{r01d1,r02d1,r04d1,r08d1,r10d1}:k", NULL);
	EXPECT_EQ(2, result.nr_groups);
	EXPECT_TRUE(result.parted_braces);
}

TEST(a_guest_serves_its_own_group_and_topdown_keeps_its_slots)
{
	plan("skylake", NULL, "a=r01d1 + r02d1 + r04d1 + r08d1, b=r10d1 / r01d1");
	ASSERT_EQ(6, result.nr_all);
	print_with((uint64_t[]){ 1, 2, 4, 8, 30, 60 });
	EXPECT_EQ(5, json_count(printed, "counters.*", "*"));
	EXPECT_TRUE(json_has(printed, "metrics", "[{'value':15},{'value':0.5,'group':2}]"));

	plan("icelake", "slots,topdown-metrics,r01d1,r02d1,r04d1", "a=r08d1/r10d1");
	EXPECT_EQ(2, result.nr_groups);
	EXPECT_EQ(result.counts[0].group, result.metrics.group);
}

TEST(a_likwid_group_gives_its_known_events_and_their_metrics)
{
	plan("skylake", GROUP, "IPC");
	print_with((uint64_t[]){ 5000000, 10000000, 1000000, 2500000, 1500000000 });
	EXPECT_TRUE(json_has(printed, "counters", "[%s,{},{},%s,{'name':'duration_time'}]",
			     "{'name':'INSTR_RETIRED_ANY'}", "{'config':'0x104010e'}"));
	EXPECT_TRUE(json_has(printed, "metrics", "[{'name':'IPC','value':0.5},%s,%s,%s,%s]",
			     "{'name':'Other instructions [millions]','value':4}",
			     "{'name':'Bursts per cycle','value':0.25}",
			     "{'name':'Seconds','value':1.5}", "{'name':'Spaced out','value':2}"));
	EXPECT_TRUE(json_has(printed, "skipped", "[%s,%s,{'name':'Unknown'}]",
			     "{'name':'NO_SUCH_EVENT'},{'name':'CAS_COUNT_RD'}",
			     "{'name':'Busy seconds'},{'name':'Lines read'}"));
	EXPECT_TRUE(shows("txt:18: it needs inverseClock, "));

	ASSERT_EQ(0, shell("sed 's/$/\\r/' " GROUP " | build/bin/pmcpin encode -m skylake -f -"));
	EXPECT_TRUE(shows("\npmc1 0x1 0x104010e ") && shows("\nSKIPPED NO_SUCH_EVENT: -:9: "));
	EXPECT_EQ(2, shell("sed 's/^PMC2/PMC0/' " GROUP " | build/bin/pmcpin encode -m skylake %s",
			   "-f - 2>&1"));
	EXPECT_TRUE(shows("-:9: 'PMC0' has two events; "));
}

TEST_F(folder, stat_refuses_a_metric_with_the_cause)
{
	static const char *const cases[][3] = {
		{ "skylake", "l1d_mkpi", "no metric 'l1d_mkpi'; did you mean 'l1d_mpki'?" },
		{ "zen4", "llc_mpki", "'llc_mpki' is not built in for amdzen4; " },
		{ "skylake", "TopdownL1", "use pmcpin stat --topdown" },
		{ "skylake", "a=cycles-instructions", "'a': to subtract, put spaces around the -" },
		{ "skylake", "x=Latency (ns)*1000", "in double quotes" },
		{ "skylake", NULL, "'IPC' is a metric, not an event; write -M IPC" },
		{ "skylake", "a=b+1,b=2*a", "'b' depends on itself at character 3" },
		{ "skylake", "a=cycles,A=branches", "two metrics are named 'A'" },
		{ "skylake", "a=2", "the metrics use no event" },
		{ "skylake", "a=\"cycles,branches\"", "is more than one event" },
		{ "skylake", "IPC,,CPI", "-M takes NAME or NAME=FORMULA" },
		{ "icelake", "a=topdown-metrics", "is no count" },
		{ "skylake", "tma_dram_bound", "have to be counted in one run, but " },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int status;

		if (!fork()) {
			dup2(fileno(create("errors")), STDERR_FILENO);
			if (cases[i][1])
				plan(cases[i][0], NULL, cases[i][1]);
			else
				plan(cases[i][0], "IPC", NULL);
			_exit(0);
		}
		wait(&status);
		EXPECT_EQ(EXIT_TROUBLE, WEXITSTATUS(status));
		ASSERT_EQ(0, shell("cat errors"));
		EXPECT_TRUE(shows("%s", cases[i][2]) && times_printed("\n") == 1);
	}
}

TEST_F(folder, a_report_has_a_column_for_each_metric)
{
	static const char csv[] = "tsc_ticks,instructions,cycles\n9,10,30\n8,30,20\n7,5,0\n6,,4\n";
	static const struct report_case cases[] = {
		{ csv, "-j -M ipc", 0, "{'name':'ipc','count':2,'min':0.3333333,'max':1.500000}",
		  "columns.*" },
		{ csv, "-M IPC", 0, "'IPC' has no value in 2 samples" },
		{ csv, "-j -M 'x=2*ipc*cycles' --by x -n 1", 0, "[{'line':3}]", "worst" },
		{ csv, "-M branch_mpki", 2, "needs 'branch-misses', which a.csv lacks; measure " },
		{ csv, "-M 'x=cycles - instructions'", 2, "'x' is -10.000 in a.csv" },
		{ csv, "-M IPC", 0, " 1.500000\n" },
		{ csv, "--by CPI", 2, "add -M CPI" },
		{ csv, "-M cycles=1", 2, "has the name of a column" },
	};

	check(_metadata, cases, ARRAY_SIZE(cases));
}

#define DESCRIPTION(signature)                                                                    \
	"{\"version\":1,\"samples\":1,\"node\":{\"tsc_hz\":2000000000,\"signature\":\"" signature \
	"\"},\"events\":[{\"name\":\"a\",\"config\":\"0xc0\",\"user\":true},"                     \
	"{\"name\":\"b\",\"config\":\"0x964\",\"user\":true},"                                    \
	"{\"name\":\"cycles\",\"config\":\"0x76\",\"kernel\":true}]}"

TEST_F(folder, a_builtin_goes_by_the_files_cpu_and_by_what_a_column_counts)
{
	save("a.csv", "tsc_ticks,a,b,cycles\n3000,4000,10,1\n");
	save("a.csv.json", DESCRIPTION("0xa10f11"));
	ASSERT_EQ(0, shell(REPORT "-j -M l2_mpki,ns=duration_time a.csv"));
	EXPECT_TRUE(json_has(printed, "columns.*", "{'name':'l2_mpki','max':2.5}"));
	EXPECT_TRUE(json_has(printed, "columns.*", "{'name':'ns','max':1500}"));
	EXPECT_EQ(2, shell(REPORT "-M IPC a.csv 2>&1"));
	EXPECT_TRUE(shows("needs 'cycles'"));

	save("a.csv.json", DESCRIPTION("0x506e3"));
	EXPECT_EQ(2, shell(REPORT "-M l2_mpki a.csv 2>&1"));
	EXPECT_TRUE(shows("needs 'mem_load_retired.l2_miss'"));
}

/* Three runs of 10, 40 and 30 instructions. The ratio of the medians would be 30 / 20. */
static void save_result(const char *name, int factor, int group, const char *metrics)
{
	FILE *file = create(name);

	fprintf(file, "{\"version\":1,\"metrics\":[%s],\"counters\":[", metrics);
	fputs("{\"name\":\"instructions\",\"value\":30,\"samples\":[10,40,30],\"group\":1},", file);
	fprintf(file, "{\"name\":\"cycles\",\"value\":%d,\"samples\":[%d,%d,%d],\"group\":%d}]}",
		20 * factor, 5 * factor, 20 * factor, 60 * factor, group);
	fclose(file);
}

#define SAVED(formula, value) "{\"name\":\"s\",\"formula\":\"" formula "\",\"value\":" #value "}"

TEST_F(folder, diff_gates_a_metric_of_results_in_its_own_direction)
{
	static const struct {
		const char *arguments;
		int status;
		const char *text;
	} cases[] = {
		{ "-M IPC -e IPC fast slow", 1, "\nIPC (higher is better) 2 1 -1 -50.000% 0 regr" },
		{ "-M IPC -e IPC slow fast", 0, " improved" },
		{ "-M IPC -e IPC -t 50% fast slow", 0, " 1 within" },
		{ "-M IPC -t 500 fast slow", 1, " 0 regressed" },
		{ "-M CPI -e CPI -t cpi=0.5 fast slow", 0, " 0.5 within" },
		{ "-M CPI -e CPI -t cpi=0.499999 fast slow", 1, " regressed" },
		{ "-M CPI -e CPI -t cpi=1e-07 fast slow", 1, " 1e-07 regressed" },
		{ "-M CPI -e CPI --higher cpi fast slow", 0, " improved" },
		{ "-M s -e s fast slow", 1, "\ns 0.25 3 +2.75 " },
		{ "-M s -e s fast apart", 2, "'s' is encoded as (a) in fast, but as (b) in " },
		{ "-M IPC fast apart", 2, "needs counts of one run, which apart lacks; " },
		{ "-M 'x=1/(cycles - cycles)' fast slow", 2, "slow has no value of 'x'" },
		{ "-t cycles=0.5 fast slow", 2, "a tolerance looks like" },
		{ "--higher cycles fast slow", 2, "take a metric of -M" },
	};

	save_result("fast", 1, 1, SAVED("a", 0.25));
	save_result("slow", 2, 1, SAVED("a", 3));
	save_result("apart", 1, 2, SAVED("b", 3));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(cases[i].status, shell("$PMCPIN diff %s 2>&1", cases[i].arguments));
		EXPECT_TRUE(shows("%s", cases[i].text));
	}
	ASSERT_EQ(1, shell("$PMCPIN diff -j -M IPC fast slow"));
	EXPECT_TRUE(json_has(printed, "metrics", "[{'name':'IPC','better':'higher','new':1}]"));
}

TEST_F(folder, diff_gates_a_metric_of_recordings_in_its_own_direction)
{
	ASSERT_EQ(0, shell("for n in 2 4; do (echo instructions,cycles; yes 4,$n | head -99) %s",
			   ">$n.csv; done"));
	EXPECT_EQ(1, shell("$PMCPIN diff -M IPC -e IPC -t 500 2.csv 4.csv"));
	EXPECT_TRUE(shows("p50 of IPC fell by at least 1,"));
	EXPECT_EQ(0, shell("$PMCPIN diff -M IPC -e IPC 4.csv 2.csv"));
	EXPECT_EQ(1, shell("$PMCPIN diff -M CPI -t CPI:p50=0.4 2.csv 4.csv"));
	EXPECT_EQ(0, shell("$PMCPIN diff -M CPI -t CPI:p50=0.5 2.csv 4.csv"));

	save("2.csv.json", "{\"version\":1,\"samples\":99,\"node\":{\"signature\":\"0x506e3\"}}");
	EXPECT_EQ(2, shell("$PMCPIN diff -M insn_per_cycle 2.csv 2.csv 2>&1"));
	EXPECT_TRUE(shows("name it with --higher or --lower"));
	EXPECT_EQ(0, shell("$PMCPIN diff -M insn_per_cycle --higher insn_per_cycle 2.csv 2.csv"));
}

TEST_HARNESS_MAIN
