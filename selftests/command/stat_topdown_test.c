// SPDX-License-Identifier: GPL-2.0
/* pmcpin stat --topdown. The referee is perf's formula, applied here to what stock perf counts. */
#include <ctype.h>

#include "lib/command.h"

#define SMT_CONTROL "/sys/devices/system/cpu/smt/control"
#define TOPDOWN	    "exec pmcpin stat --topdown "

#define FOUR "branches,branches,branches,branches"

#define SMT_CONTENTION PMCPIN_NR_SHARES
#define NR_SHARES      (SMT_CONTENTION + 1)

/* What perf's formula gives; a share that the CPU lacks is 0. */
struct verdict {
	const char *method;
	unsigned int nr_shares;
	double slots, shares[NR_SHARES];
};

static const char *name_of(unsigned int share)
{
	return share == SMT_CONTENTION ? "smt_contention" : pmcpin_share_name(share);
}

/* Have perf count @program with the raw events @configs, which end with 0, as one group. */
static void perf_counts(struct __test_metadata *_metadata, const char *program,
			const uint64_t *configs, double *counts)
{
	const char *pmu = pmcpin_core_type_name(cpu_type());
	char events[1024] = "";
	char *line = printed;

	for (const uint64_t *config = configs; *config; config++)
		sprintf(events + strlen(events), ",%s/config=%#lx/u", pmu, *config);
	ASSERT_EQ(0, shell("perf stat -x, -e '{%s}' %s 2>&1", events + 1, program));
	for (; *configs; configs++, line = strchr(line, '\n') + 1) {
		*counts = strtod(line, &line);
		ASSERT_LT(0, *counts++) TH_LOG("%s", printed);
	}
}

/* The formulas and the encodings are those of Linux's tools/perf/pmu-events/arch/x86. */
static struct verdict by_four_slots(struct __test_metadata *_metadata, const char *program)
{
	uint64_t recovery = cpu_perfmon_version() == 3 ? 0x100030d : 0x010d;
	double n[5], slots, retiring, bad, frontend;

	perf_counts(_metadata, program, (uint64_t[]){ 0x3c, 0x2c2, 0x10e, recovery, 0x19c, 0 }, n);
	slots = 4 * n[0];
	retiring = n[1] / slots;
	bad = (n[2] - n[1] + 4 * n[3]) / slots;
	frontend = n[4] / slots;
	return (struct verdict){ "formula",
				 4,
				 slots,
				 { retiring, bad, frontend, 1 - (frontend + bad + retiring) } };
}

static struct verdict by_zen4(struct __test_metadata *_metadata)
{
	const uint64_t configs[] = { 0x76, 0xc1, 0x7aa, 0x1000001a0, 0x100001ea0, 0x1000060a0, 0 };
	double n[6], slots;

	perf_counts(_metadata, "branchy", configs, n);
	slots = 6 * n[0];
	return (struct verdict){ "formula",
				 5,
				 slots,
				 { n[1] / slots, (n[2] - n[1]) / slots, n[3] / slots,
				   n[4] / slots, [SMT_CONTENTION] = n[5] / slots } };
}

static struct verdict by_gracemont(struct __test_metadata *_metadata)
{
	double n[4], slots;

	perf_counts(_metadata, "branchy", (uint64_t[]){ 0x3c, 0xc2, 0x71, 0x74, 0 }, n);
	slots = 5 * n[0];
	return (struct verdict){ "formula",
				 4,
				 slots,
				 { n[1] / slots, (slots - (n[2] + n[3] + n[1])) / slots,
				   n[2] / slots, n[3] / slots } };
}

static struct verdict by_skymont(struct __test_metadata *_metadata)
{
	double n[5], slots;

	perf_counts(_metadata, "branchy", (uint64_t[]){ 0x3c, 0x2c2, 0x73, 0x19c, 0x2a4, 0 }, n);
	slots = 8 * n[0];
	return (struct verdict){ "formula",
				 4,
				 slots,
				 { n[1] / slots, n[2] / slots, n[3] / slots, n[4] / slots } };
}

/* Lion Cove counts the dropped uops too, but perf has no use for them there. */
static struct verdict by_metrics(struct __test_metadata *_metadata, bool corrected)
{
	const uint64_t configs[] = { 0x0400, 0x8000, 0x8100, 0x8200, 0x8300, 0x8400,
				     0x8500, 0x8600, 0x8700, 0x10ad, 0 };
	struct verdict verdict = { corrected ? "corrected-metrics" : "metrics", PMCPIN_NR_SHARES };
	double n[10], sum, dropped, *shares = verdict.shares;

	perf_counts(_metadata, "branchy", configs, n);
	verdict.slots = n[0];
	sum = n[1] + n[2] + n[3] + n[4];
	dropped = corrected ? n[9] / n[0] : 0;
	for (unsigned int i = 0; i < 4; i++) {
		shares[i] = n[1 + i] / sum;
		shares[4 + 2 * i] = n[5 + i] / sum;
	}
	shares[PMCPIN_FRONTEND_BOUND] -= dropped;
	shares[PMCPIN_FETCH_LATENCY] -= dropped;
	shares[PMCPIN_BAD_SPECULATION] = 1 - (shares[0] + shares[2] + shares[3]);
	for (unsigned int i = 0; i < 4; i++)
		shares[5 + 2 * i] = shares[i] - shares[4 + 2 * i];
	return verdict;
}

static bool has_metrics(void)
{
	return cpu_type() != PMCPIN_CPU_ATOM && device_core().features & PMCPIN_CORE_TOPDOWN_1;
}

static bool has_four_slots(void)
{
	return cpu_perfmon_version() == 3 || cpu_perfmon_version() == 4;
}

/* How --topdown is refused on this CPU of the test machine, or NULL. */
static const char *refusal(void)
{
	if (machine_is("haswell-smt"))
		return "; run: echo off >" SMT_CONTROL "\n";
	if (machine_is("skylake-tfa"))
		return "TSX force-abort leaves too few counters; use --backend perf";
	if (machine_is("zen2"))
		return "needs Zen 4 or later";
	return machine_is("perfmon6") ? "no formula" : NULL;
}

static struct verdict ask_perf(struct __test_metadata *_metadata)
{
	if (has_metrics())
		return by_metrics(_metadata, !machine_is("lunarlake"));
	if (cpu_type())
		return machine_is("lunarlake") ? by_skymont(_metadata) : by_gracemont(_metadata);
	return has_four_slots() ? by_four_slots(_metadata, "branchy") : by_zen4(_metadata);
}

/* The register has 8 bits for a share, and both tools restore it when the program is switched. */
static bool agrees(const struct verdict *verdict, unsigned int share, double seen)
{
	double miss = seen - verdict->shares[share], slack = has_metrics() ? 0.012 : 0.001;

	if (miss > -slack && miss < slack)
		return true;
	ksft_print_msg("%s is %f, not %f\n", name_of(share), seen, verdict->shares[share]);
	return false;
}

static int slots_in_percent(const struct verdict *verdict)
{
	return (int)(100 * (double)json_integer(printed, "topdown.slots") / verdict->slots + 0.5);
}

static void expect_json(struct __test_metadata *_metadata, const struct verdict *verdict,
			const char *options)
{
	ASSERT_EQ(0, shell(TOPDOWN "--json -o - %s branchy", options)) TH_LOG("%s", options);
	EXPECT_TRUE(json_has(printed, "topdown", "{'level':%d,'method':'%s'}",
			     verdict->nr_shares == PMCPIN_NR_SHARES ? 2 : 1, verdict->method));
	EXPECT_EQ(0, json_count(printed, "counters.*.name", "'topdown-metrics'"));
	EXPECT_EQ(100, slots_in_percent(verdict));
	for (unsigned int i = 0; i < NR_SHARES; i++) {
		if (verdict->shares[i] > 0)
			EXPECT_TRUE(agrees(verdict, i,
					   json_real(printed, "topdown.shares.%s", name_of(i))))
		TH_LOG("%s", options);
	}
}

static double real_before(const char *name)
{
	char text[32];
	const char *start;

	snprintf(text, sizeof(text), "%% %s\n", name);
	if (!shows("%s", text))
		return -1;
	for (start = strstr(printed, text); !isspace(start[-1]); start--)
		;
	return strtod(start, NULL);
}

static void expect_every_form(struct __test_metadata *_metadata)
{
	struct verdict verdict = ask_perf(_metadata);

	expect_json(_metadata, &verdict, "");
	EXPECT_EQ(!has_metrics(), json_count(printed, "topdown.formulas.total_slots", "*"));
	for (unsigned int i = 0; i < 4; i++)
		ksft_print_msg("%s: perf %.4f, pmcpin %.4f\n", name_of(i), verdict.shares[i],
			       json_real(printed, "topdown.shares.%s", name_of(i)));
	if (!has_metrics())
		expect_json(_metadata, &verdict, "--backend perf");
	else
		EXPECT_TRUE(shell(TOPDOWN "--backend perf true 2>&1") == 125 &&
			    shows("for --topdown, use --backend module\n"));

	ASSERT_EQ(0, shell(TOPDOWN "-r 2 --csv -o - branchy"));
	EXPECT_EQ(verdict.nr_shares, times_printed(",% of slots,"));
	for (unsigned int i = 0; i < NR_SHARES; i++) {
		if (verdict.shares[i] > 0)
			EXPECT_TRUE(agrees(&verdict, i, csv_cell(name_of(i), 0, CSV_RATIO) / 100));
	}
	ASSERT_EQ(0, shell(TOPDOWN "branchy 2>&1"));
	for (unsigned int i = 0; i < NR_SHARES; i++) {
		if (verdict.shares[i] > 0)
			EXPECT_TRUE(agrees(&verdict, i, real_before(name_of(i)) / 100));
	}
}

static void require_topdown(struct __test_metadata *_metadata)
{
	REQUIRE_EMULATED();
	REQUIRE(!refusal(), "this CPU has no topdown");
}

TEST_F(command, topdown_agrees_with_perf_in_every_form_or_is_refused)
{
	REQUIRE_EMULATED();
	if (!refusal())
		return expect_every_form(_metadata);
	EXPECT_EQ(125, shell(TOPDOWN "--split echo ran 2>&1"));
	EXPECT_TRUE(shows("%s", refusal()) && times_printed("\n") == 1);
	if (machine_is("skylake-tfa")) {
		struct verdict verdict = ask_perf(_metadata);

		return expect_json(_metadata, &verdict, "--backend perf");
	}
	EXPECT_EQ(125, shell(TOPDOWN "--backend perf echo ran 2>&1"));
	EXPECT_TRUE(shows("%s", refusal()) && times_printed("\n") == 1);
}

TEST_F(command, efficient_cores_have_a_formula_of_their_own)
{
	REQUIRE(emulated() && cpu_type(), "needs an emulated hybrid");
	ASSERT_EQ(0, cpus_choose(PMCPIN_CPU_ATOM));
	expect_every_form(_metadata);
	EXPECT_TRUE(shows("that ran on cpu_atom"));
}

TEST_F(command, the_events_of_topdown_stay_in_one_run)
{
	/* On Golden Cove, the first run has room for the register and not for its correction. */
	const char *many = "-e '{" FOUR "," FOUR "}," FOUR "'";
	struct verdict verdict;
	char options[200];

	require_topdown(_metadata);
	EXPECT_EQ(125, shell(TOPDOWN "%s echo ran 2>&1", many));
	EXPECT_TRUE(shows("add --split") && times_printed("\n") == 1);
	verdict = ask_perf(_metadata);
	snprintf(options, sizeof(options), "--split -r 2 -M 'retiring=cycles / branches' %s", many);
	expect_json(_metadata, &verdict, options);
}

TEST_F(command, topdown_covers_children_and_whole_cpus)
{
	struct verdict verdict;

	require_topdown(_metadata);
	verdict = ask_perf(_metadata);
	ASSERT_EQ(0, shell(TOPDOWN "--json -o - three-of %s", beside_test("branchy")));
	EXPECT_EQ(300, slots_in_percent(&verdict));
	EXPECT_TRUE(agrees(&verdict, 1, json_real(printed, "topdown.shares.bad_speculation")));

	REQUIRE(!geteuid(), "needs root");
	ASSERT_EQ(0, shell(TOPDOWN "--json -o - -C %1$d taskset -c %1$d three-of %2$s",
			   cpu_number(0), beside_test("branchy")));
	for (unsigned int i = 0; i < 4; i++) {
		double share = json_real(printed, "topdown.shares.%s", name_of(i));

		/* pmcpin and taskset run there too. */
		EXPECT_GT(15, abs((int)(1000 * (share - verdict.shares[i]))));
	}
	EXPECT_EQ(125, shell(TOPDOWN "-C %d -I 10 true 2>&1", cpu_number(0)));
	EXPECT_TRUE(shows("topdown goes with neither"));
}

TEST_F(command, impossible_shares_are_not_shown)
{
	require_topdown(_metadata);
	REQUIRE(has_four_slots(), "only a core with four slots can be overfilled");
	ASSERT_GT(-0.1, by_four_slots(_metadata, "branchy full").shares[PMCPIN_BACKEND_BOUND]);
	EXPECT_EQ(125, shell(TOPDOWN "--json -o - branchy full 2>/dev/null"));
	EXPECT_TRUE(json_has(printed, "topdown", "null") && has_problem("topdown"));
	EXPECT_EQ(125, shell(TOPDOWN "branchy full 2>&1"));
	EXPECT_TRUE(shows("backend_bound would be -"));
	EXPECT_EQ(0, times_printed("% retiring"));
}

TEST_F(command, the_cure_for_smt_works)
{
	REQUIRE(machine_is("haswell-smt"), "needs the test machine's haswell-smt");
	REQUIRE_DISRUPTIVE();
	ASSERT_EQ(0, setting_change(SMT_CONTROL, "off"));
	expect_every_form(_metadata);
}

/* Under perf the watchdog keeps a counter, and these formulas need all that there are. */
TEST_F(command, the_watchdog_is_named_where_it_leaves_no_room)
{
	require_topdown(_metadata);
	REQUIRE(machine_is("zen4") || machine_is("skylake"),
		"needs a CPU with no counter to spare");
	REQUIRE_DISRUPTIVE();
	ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "1"));
	for (int split = 0; split < 2; split++) {
		EXPECT_EQ(125,
			  shell(TOPDOWN "--backend perf %s echo ran 2>&1", split ? "--split" : ""));
		EXPECT_TRUE(shows("kernel.nmi_watchdog=0") && times_printed("\n") == 1);
	}
}

/* Silicon's counts vary, so there the shares need only be a partition. */
TEST_F(command, the_shares_add_up)
{
	double sum = 0;

	REQUIRE(emulated() ? !refusal() :
			     !shell(TOPDOWN "--json -o - true 2>&1") || *printed == '{',
		"this CPU has no topdown");
	ASSERT_EQ(0, shell(TOPDOWN "--json -o - known-loop"));
	for (unsigned int i = 0; i < 4; i++)
		sum += json_real(printed, "topdown.shares.%s", name_of(i));
	if (strstr(printed, "\"smt_contention\":"))
		sum += json_real(printed, "topdown.shares.smt_contention");
	EXPECT_TRUE(sum > 0.97 && sum < 1.03) TH_LOG("%f", sum);
}

TEST_HARNESS_MAIN
