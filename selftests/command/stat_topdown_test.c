// SPDX-License-Identifier: GPL-2.0
/* pmcpin stat --topdown. The referee is perf's formula, applied here to what perf_event counts. */
#include <ctype.h>
#include <math.h>

#include "lib/command.h"
#include "lib/core_table.h"
#include "lib/perf_group.h"

#define SMT_CONTROL "/sys/devices/system/cpu/smt/control"
#define SMT_ACTIVE  "/sys/devices/system/cpu/smt/active"
#define TOPDOWN	    "exec pmcpin stat --topdown "

#define FOUR "branches,branches,branches,branches"

#define FOUR_SLOTS HASWELLS " " BROADWELLS " " SKYLAKES
#define ZENS	   " amdzen4 amdzen5 amdzen6 "

/* Beyond these, stat --topdown calls the shares impossible. */
#define SHARE_SLACK 0.02
#define SUM_SLACK   0.1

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

static bool has_share(const struct verdict *verdict, unsigned int share)
{
	if (verdict->nr_shares == 5)
		return share < 4 || share == SMT_CONTENTION;
	return share < verdict->nr_shares;
}

/* Have perf count branchy, with the argument @loop. On silicon an event may well count nothing. */
static void perf_counts(struct __test_metadata *_metadata, const char *loop,
			const uint64_t *configs, double *counts)
{
	int error = perf_count_program(configs, "branchy", loop, counts);

	REQUIRE(!error || emulated(), "needs perf's events as the referee: %s", strerror(-error));
	ASSERT_EQ(0, error);
	for (unsigned int i = 0; emulated() && !loop && configs[i]; i++)
		ASSERT_LT(0, counts[i]);
}

/* The formulas and the encodings are those of Linux's tools/perf/pmu-events/arch/x86. */
static struct verdict by_four_slots(struct __test_metadata *_metadata, const char *loop)
{
	uint64_t recovery = core_is(SKYLAKES) ? 0x010d : 0x100030d;
	double n[5], slots, retiring, bad, frontend;

	perf_counts(_metadata, loop, (uint64_t[]){ 0x3c, 0x2c2, 0x10e, recovery, 0x19c, 0 }, n);
	slots = 4 * n[0];
	retiring = n[1] / slots;
	bad = (n[2] - n[1] + 4 * n[3]) / slots;
	frontend = n[4] / slots;
	return (struct verdict){ "formula",
				 4,
				 slots,
				 { retiring, bad, frontend, 1 - (frontend + bad + retiring) } };
}

static struct verdict by_zen(struct __test_metadata *_metadata, const char *loop)
{
	const uint64_t configs[] = { 0x76, 0xc1, 0x7aa, 0x1000001a0, 0x100001ea0, 0x1000060a0, 0 };
	double n[6], slots;

	perf_counts(_metadata, loop, configs, n);
	slots = (core_is(" amdzen4 ") ? 6 : 8) * n[0];
	return (struct verdict){ "formula",
				 5,
				 slots,
				 { n[1] / slots, (n[2] - n[1]) / slots, n[3] / slots,
				   n[4] / slots, [SMT_CONTENTION] = n[5] / slots } };
}

static struct verdict by_gracemont(struct __test_metadata *_metadata, const char *loop)
{
	double n[4], slots;

	perf_counts(_metadata, loop, (uint64_t[]){ 0x3c, 0xc2, 0x71, 0x74, 0 }, n);
	slots = 5 * n[0];
	return (struct verdict){ "formula",
				 4,
				 slots,
				 { n[1] / slots, (slots - (n[2] + n[3] + n[1])) / slots,
				   n[2] / slots, n[3] / slots } };
}

static struct verdict by_later_atom(struct __test_metadata *_metadata, const char *loop)
{
	const uint64_t crestmont[] = { 0x3c, 0x72, 0x73, 0x71, 0x74, 0 };
	const uint64_t skymont[] = { 0x3c, 0x2c2, 0x73, 0x19c, 0x2a4, 0 };
	double n[5], slots;

	perf_counts(_metadata, loop, core_is(SKYMONTS) ? skymont : crestmont, n);
	slots = (core_is(SKYMONTS) ? 8 : 6) * n[0];
	return (struct verdict){ "formula",
				 4,
				 slots,
				 { n[1] / slots, n[2] / slots, n[3] / slots, n[4] / slots } };
}

/* It has level 1 only, and gives the slots of a clear to the back end. */
static struct verdict by_ice_lake(struct __test_metadata *_metadata, const char *loop)
{
	const uint64_t configs[] = { 0x0400, 0x8000, 0x8100, 0x8200, 0x8300, 0x100d, 0x104010d, 0 };
	double n[7], sum, retiring, frontend, backend, bad;

	perf_counts(_metadata, loop, configs, n);
	sum = n[1] + n[2] + n[3] + n[4];
	retiring = n[1] / sum;
	frontend = n[3] / sum - n[5] / n[0];
	backend = n[4] / sum + 5 * n[6] / n[0];
	bad = 1 - (frontend + backend + retiring);
	return (struct verdict){ "corrected-metrics",
				 4,
				 n[0],
				 { retiring, bad > 0 ? bad : 0, frontend, backend } };
}

/* Lion Cove counts the dropped uops too, but perf has no use for them there. */
static struct verdict by_metrics(struct __test_metadata *_metadata, const char *loop)
{
	bool corrected = core_is(GOLDEN_COVES);
	const uint64_t configs[] = { 0x0400, 0x8000, 0x8100, 0x8200, 0x8300,
				     0x8400, 0x8500, 0x8600, 0x8700, corrected ? 0x10ad : 0,
				     0 };
	struct verdict verdict = { corrected ? "corrected-metrics" : "metrics", PMCPIN_NR_SHARES };
	double n[10] = { 0 }, sum, dropped, *shares = verdict.shares;

	perf_counts(_metadata, loop, configs, n);
	verdict.slots = n[0];
	sum = n[1] + n[2] + n[3] + n[4];
	dropped = n[9] / n[0];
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

static bool is_refused_for_smt(void)
{
	char active[8];

	return core_is(FOUR_SLOTS) && !setting_read(SMT_ACTIVE, active, sizeof(active)) &&
	       *active == '1';
}

static bool is_refused_for_tsx(void)
{
	struct pmcpin_core_info core = device_core();

	return !is_refused_for_smt() && core.features & PMCPIN_CORE_TSX &&
	       __builtin_popcount(core.general) < 4;
}

/* How --topdown is refused on this CPU, or NULL. */
static const char *refusal(void)
{
	if (is_refused_for_smt())
		return "; run: echo off >" SMT_CONTROL "\n";
	if (is_refused_for_tsx())
		return "TSX force-abort leaves too few counters; use --backend perf";
	if (has_metrics() || core_is(FOUR_SLOTS GRACEMONTS CRESTMONTS SKYMONTS ZENS))
		return NULL;
	return cpu_perfmon_version() ? "no formula" : "needs Zen 4 or later";
}

static struct verdict ask_perf_once(struct __test_metadata *_metadata, const char *loop)
{
	if (has_metrics())
		return (core_is(ICE_LAKES) ? by_ice_lake : by_metrics)(_metadata, loop);
	if (core_is(ATOMS))
		return (core_is(GRACEMONTS) ? by_gracemont : by_later_atom)(_metadata, loop);
	return (core_is(ZENS) ? by_zen : by_four_slots)(_metadata, loop);
}

static void log_verdict(const char *prefix, const char *loop, const struct verdict *verdict)
{
	const double *shares = verdict->shares;

	ksft_print_msg("%sperf's %s: %.0f slots; %.3f, %.3f, %.3f, %.3f, and %.3f to SMT\n", prefix,
		       loop, verdict->slots, shares[0], shares[1], shares[2], shares[3],
		       shares[SMT_CONTENTION]);
}

static struct verdict ask_perf(struct __test_metadata *_metadata)
{
	struct verdict verdict = ask_perf_once(_metadata, NULL);
	bool repeats = emulated();

	for (int run = 1; run < REFEREE_RUNS && !repeats; run++) {
		struct verdict before = verdict;

		verdict = ask_perf_once(_metadata, NULL);
		log_verdict("", "branchy", &verdict);
		repeats = fabs(before.slots / verdict.slots - 1) < SLOTS_TOLERANCE / 2;
		for (unsigned int i = 0; i < NR_SHARES; i++)
			repeats &= fabs(before.shares[i] - verdict.shares[i]) < SHARE_TOLERANCE / 2;
	}
	REQUIRE(repeats, "needs a quiet core: perf's own runs disagree");
	return verdict;
}

static bool is_within(const struct verdict *verdict, unsigned int share, double seen, double slack)
{
	/* pmcpin shows no share below zero. */
	double expected = verdict->shares[share] > 0 ? verdict->shares[share] : 0;

	if (fabs(seen - expected) < slack)
		return true;
	ksft_print_msg("%s is %f, not within %.3f of %f\n", name_of(share), seen, slack, expected);
	return false;
}

/* The register has 8 bits for a share, and both tools restore it when the program is switched. */
static bool agrees(const struct verdict *verdict, unsigned int share, double seen)
{
	return is_within(verdict, share, seen,
			 (has_metrics() ? 0.012 : 0.001) + (emulated() ? 0 : SHARE_TOLERANCE));
}

static bool has_slots(double expected, double tolerance)
{
	double seen = json_integer(printed, "topdown.slots");

	if (fabs(seen / expected - 1) < (emulated() ? tolerance : SLOTS_TOLERANCE))
		return true;
	ksft_print_msg("%.0f slots, and not %.0f\n", seen, expected);
	return false;
}

static void expect_json(struct __test_metadata *_metadata, const struct verdict *verdict,
			const char *options)
{
	ASSERT_EQ(0, shell(TOPDOWN "--json -o - %s branchy", options)) TH_LOG("%s", options);
	EXPECT_TRUE(json_has(printed, "topdown", "{'level':%d,'method':'%s'}",
			     verdict->nr_shares == PMCPIN_NR_SHARES ? 2 : 1, verdict->method));
	EXPECT_EQ(0, json_count(printed, "counters.*.name", "'topdown-metrics'"));
	EXPECT_TRUE(has_slots(verdict->slots, 0.005));
	for (unsigned int i = 0; i < NR_SHARES; i++) {
		if (has_share(verdict, i))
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
		if (has_share(&verdict, i))
			EXPECT_TRUE(agrees(&verdict, i, csv_cell(name_of(i), 0, CSV_RATIO) / 100));
	}
	ASSERT_EQ(0, shell(TOPDOWN "branchy 2>&1"));
	for (unsigned int i = 0; i < NR_SHARES; i++) {
		if (has_share(&verdict, i))
			EXPECT_TRUE(agrees(&verdict, i, real_before(name_of(i)) / 100));
	}
}

static void require_topdown(struct __test_metadata *_metadata)
{
	REQUIRE(!refusal(), "this CPU has no topdown");
}

TEST_F(command, topdown_agrees_with_perf_in_every_form_or_is_refused)
{
	if (!refusal())
		return expect_every_form(_metadata);
	EXPECT_EQ(125, shell(TOPDOWN "--split echo ran 2>&1"));
	EXPECT_TRUE(shows("%s", refusal()) && times_printed("\n") == 1);
	if (is_refused_for_tsx()) {
		struct verdict verdict = ask_perf(_metadata);

		return expect_json(_metadata, &verdict, "--backend perf");
	}
	EXPECT_EQ(125, shell(TOPDOWN "--backend perf echo ran 2>&1"));
	EXPECT_TRUE(shows("%s", refusal()) && times_printed("\n") == 1);
}

TEST_F(command, efficient_cores_have_a_formula_of_their_own)
{
	REQUIRE(cpu_type() && !cpus_choose(PMCPIN_CPU_ATOM), "needs a hybrid");
	require_topdown(_metadata);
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
	EXPECT_TRUE(has_slots(3 * verdict.slots, 0.005 / 3));
	EXPECT_TRUE(agrees(&verdict, 1, json_real(printed, "topdown.shares.bad_speculation")));

	REQUIRE(!geteuid(), "needs root");
	ASSERT_EQ(0, shell(TOPDOWN "--json -o - -C %1$d taskset -c %1$d three-of %2$s",
			   cpu_number(0), beside_test("branchy")));
	for (unsigned int i = 0; i < 4; i++) {
		double share = json_real(printed, "topdown.shares.%s", name_of(i));
		/* pmcpin and taskset run there too, and on silicon with cold caches. */
		double slack = emulated() ? 0.015 : 3 * SHARE_TOLERANCE;

		EXPECT_TRUE(is_within(&verdict, i, share, slack));
	}
	EXPECT_EQ(125, shell(TOPDOWN "-C %d -I 10 true 2>&1", cpu_number(0)));
	EXPECT_TRUE(shows("topdown goes with neither"));
}

TEST_F(command, impossible_shares_are_not_shown)
{
	require_topdown(_metadata);
	REQUIRE(emulated() && core_is(FOUR_SLOTS),
		"only the model's cores of four slots can be overfilled");
	ASSERT_GT(-0.1, by_four_slots(_metadata, "full").shares[PMCPIN_BACKEND_BOUND]);
	EXPECT_EQ(125, shell(TOPDOWN "--json -o - branchy full 2>/dev/null"));
	EXPECT_TRUE(json_has(printed, "topdown", "null") && has_problem("topdown"));
	EXPECT_EQ(125, shell(TOPDOWN "branchy full 2>&1"));
	EXPECT_TRUE(shows("backend_bound would be -"));
	EXPECT_EQ(0, times_printed("% retiring"));
}

TEST_F(command, the_cure_for_smt_works)
{
	REQUIRE(is_refused_for_smt(), "needs a core of four slots, with SMT on");
	REQUIRE_DISRUPTIVE();
	ASSERT_EQ(0, setting_change(SMT_CONTROL, "off"));
	expect_every_form(_metadata);
}

/* Under perf the watchdog keeps a counter, and these formulas need all that there are. */
TEST_F(command, the_watchdog_is_named_where_it_leaves_no_room)
{
	require_topdown(_metadata);
	REQUIRE(core_is(ZENS) || (core_is(FOUR_SLOTS) && device_core().general == 0xf),
		"needs a CPU with no counter to spare");
	REQUIRE_DISRUPTIVE();
	ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "1"));
	REQUIRE(emulated() || !shell("grep -qx running /sys/class/misc/pmcpin/watchdog"),
		"needs a watchdog that takes a counter");
	for (int split = 0; split < 2; split++) {
		EXPECT_EQ(125,
			  shell(TOPDOWN "--backend perf %s echo ran 2>&1", split ? "--split" : ""));
		EXPECT_TRUE(shows("kernel.nmi_watchdog=0") && times_printed("\n") == 1);
	}
}

/* Each of these loops takes some share close to none, or to all. */
TEST_F(command, perfs_shares_of_extreme_loops_are_not_called_impossible)
{
	static const char *const loops[] = { "wide", "random", "memory" };

	require_topdown(_metadata);
	for (unsigned int n = 0; n < ARRAY_SIZE(loops); n++) {
		struct verdict verdict = ask_perf_once(_metadata, loops[n]);
		double perfs = verdict.shares[SMT_CONTENTION], ours = 0;

		log_verdict(emulated() ? "" : "note: ", loops[n], &verdict);
		for (unsigned int i = 0; i < 4; i++) {
			EXPECT_TRUE(fabs(verdict.shares[i] - 0.5) <= 0.5 + SHARE_SLACK)
			TH_LOG("%s", name_of(i));
			perfs += verdict.shares[i];
		}
		EXPECT_TRUE(fabs(perfs - 1) <= SUM_SLACK) TH_LOG("they add up to %f", perfs);

		EXPECT_EQ(0, shell(TOPDOWN "--json -o - branchy %s", loops[n]));
		for (unsigned int i = 0; i < NR_SHARES; i++)
			if (i < 4 || (i == SMT_CONTENTION && has_share(&verdict, i)))
				ours += json_real(printed, "topdown.shares.%s", name_of(i));
		EXPECT_TRUE(fabs(ours - 1) < (emulated() ? 0.03 : SUM_SLACK)) TH_LOG("%s", printed);
	}
}

TEST_HARNESS_MAIN
