// SPDX-License-Identifier: MIT
/*
 * stat --topdown: what each CPU has to count, and the shares. The formulas are those of perf's
 * metrics, in Linux 7.3's tools/perf/pmu-events/arch/x86. They are planned as hidden metrics.
 */
#include <math.h>
#include <string.h>

#include "node/core_types.h"
#include "node/probe.h"
#include "node/sysroot.h"
#include "result.h"

#define HYBRID_TOPDOWN_EVENTS "cpu_core/slots/,cpu_core/topdown-metrics/"

#define NR_LEVEL_1     PMCPIN_HEAVY_OPERATIONS
#define SMT_CONTENTION "smt_contention"

/* Events do not all start and stop in the same cycle. Beyond this, the shares are impossible. */
#define SHARE_SLACK 0.02
#define SUM_SLACK   0.1

#define TOTAL	"total_slots"
#define DROPPED "dropped_slots"
#define CLEARED "cleared_slots"

#define RECOVERY "4 * int_misc.recovery_cycles"

#define OF_TOTAL(slots) slots " / " TOTAL

#define ZEN                                                                                \
	.shares = { OF_TOTAL("ex_ret_ops"), OF_TOTAL("(de_src_op_disp.all - ex_ret_ops)"), \
		    OF_TOTAL("de_no_dispatch_per_slot.no_ops_from_frontend"),              \
		    OF_TOTAL("de_no_dispatch_per_slot.backend_stalls"),                    \
		    OF_TOTAL("de_no_dispatch_per_slot.smt_contention") }

/**
 * struct recipe - topdown on some CPUs
 * @tables: their tables of events, each between spaces
 * @total: their slots, unless they have the metrics register
 * @shares: level 1, in the order of &enum pmcpin_share, and then what a sibling thread took
 * @no_smt: the formulas hold only for a thread that has its core to itself
 * @dropped: the slots that the register gives to fetch latency, and that are bad speculation
 * @cleared: those that it gives to bad speculation, and that are the back end's
 */
static const struct recipe {
	const char *tables, *total, *shares[NR_LEVEL_1 + 1];
	bool no_smt;
	const char *dropped, *cleared;
} recipes[] = {
	{ " haswell haswellx broadwell broadwellde broadwellx skylake skylakex cascadelakex ",
	  .total = "4 * cycles",
	  .shares = { OF_TOTAL("uops_retired.retire_slots"),
		      OF_TOTAL("(uops_issued.any - uops_retired.retire_slots + " RECOVERY ")"),
		      OF_TOTAL("idq_uops_not_delivered.core"),
		      "1 - (frontend_bound + bad_speculation + retiring)" },
	  .no_smt = true },
	{ " icelake icelakex rocketlake tigerlake ", .dropped = "int_misc.uop_dropping",
	  .cleared = "5 * int_misc.clears_count" },
	{ " sapphirerapids emeraldrapids graniterapids alderlake meteorlake ",
	  .dropped = "int_misc.uop_dropping" },
	{ " alderlake-atom alderlaken ", .total = "5 * cycles",
	  .shares = { OF_TOTAL("topdown_retiring.all"),
		      "1 - (frontend_bound + backend_bound + retiring)",
		      OF_TOTAL("topdown_fe_bound.all"), OF_TOTAL("topdown_be_bound.all") } },
	{ " meteorlake-atom grandridge sierraforest ", .total = "6 * cycles",
	  .shares = { OF_TOTAL("topdown_retiring.all_p"), OF_TOTAL("topdown_bad_speculation.all_p"),
		      OF_TOTAL("topdown_fe_bound.all_p"), OF_TOTAL("topdown_be_bound.all_p") } },
	{ " lunarlake-atom arrowlake-atom ", .total = "8 * cycles",
	  .shares = { OF_TOTAL("topdown_retiring.all"), OF_TOTAL("topdown_bad_speculation.all_p"),
		      OF_TOTAL("topdown_fe_bound.all"), OF_TOTAL("topdown_be_bound.all_p") } },
	{ " amdzen4 ", .total = "6 * ls_not_halted_cyc", ZEN },
	{ " amdzen5 amdzen6 ", .total = "8 * ls_not_halted_cyc", ZEN },
	{},
};

/* The last has nothing. */
static const struct recipe *recipe_for(const struct pmcpin_cpu *cpu, uint32_t type)
{
	AUTO_FREE char *word = format_text(" %s ", pmcpin_cpu_table_of(cpu, type) ?: "");
	const struct recipe *recipe = recipes;

	while (recipe->tables && !strstr(recipe->tables, word))
		recipe++;
	return recipe;
}

static void add_hidden(struct metrics *metrics, const char *name, const char *text)
{
	bool first = !metrics->nr || !metrics->list[metrics->nr - 1].hidden;
	struct metric *metric = text ? add_metric(metrics, name, text) : NULL;

	if (metric) {
		metric->hidden = true;
		metric->with_previous = !first;
	}
}

/* A command may move to any CPU. */
static void refuse_siblings(const struct result *result)
{
	static const char needs[] =
		"with SMT on, topdown on this CPU needs AnyThread events, which pmcpin refuses";
	struct cpus cpus = result->cpus ? *result->cpus : node_cpus(SYS_CPU "/online");
	unsigned int nr = 0;

	for (int cpu = -1; cpus_step(&cpus, &cpu);) {
		struct cpus core = node_cpus(PATH(SYS_SIBLINGS, cpu));

		nr = cpus_count(&core);
		if (nr > 1)
			die("%s, and CPUs %s share a core; run: echo off >" SYS_CPU "/smt/control",
			    needs, cpus_format(&core).text);
		if (!nr)
			break;
	}
	if (!nr)
		die("%s, and sysfs does not say whether SMT is on; mount /sys", needs);
}

static const char *level_1_name(unsigned int share)
{
	return share < NR_LEVEL_1 ? pmcpin_share_name(share) : SMT_CONTENTION;
}

static __attribute__((noreturn)) void refuse_cpu(const struct result *result, uint32_t type)
{
	struct pmcpin_error why;
	struct pmcpin_info info;

	if (pmcpin_cpu_info(result->cpu)->vendor == PMCPIN_VENDOR_AMD)
		die("topdown needs Zen 4 or later, since earlier CPUs count no empty slots; %s",
		    "leave out --topdown");
	/* Only the module knows for sure. */
	if (!result->perf && pmcpin_info(&info, sizeof(info), &why))
		die("%s", why.text);
	die("%s offers no topdown metrics, and pmcpin has no formula for it; %s",
	    type_name(type) ?: "this CPU",
	    type ? "use CPUs of cpu_core, which pmcpin info lists" : "leave out --topdown");
}

void add_topdown(const struct result *result, struct event_options *events, uint32_t type)
{
	const struct pmcpin_info *info = pmcpin_cpu_info(result->cpu);
	bool any_type = type == PMCPIN_EVERY_TYPE && info->cores[0].type;
	bool by_default = !events->nr && !events->metrics.nr;
	const struct recipe *recipe;

	if (type == PMCPIN_EVERY_TYPE)
		type = any_type ? PMCPIN_CPU_CORE : 0;
	recipe = recipe_for(result->cpu, type);
	if (recipe->total) {
		if (recipe->no_smt)
			refuse_siblings(result);
		/* The formulas may take every general counter. */
		if (by_default && info->vendor == PMCPIN_VENDOR_INTEL)
			add_event_option(events, 'e', "instructions");
		add_hidden(&events->metrics, TOTAL, recipe->total);
		for (unsigned int i = 0; i < ARRAY_SIZE(recipe->shares); i++)
			add_hidden(&events->metrics, level_1_name(i), recipe->shares[i]);
		return;
	}

	if (!topdown_level(info, type))
		refuse_cpu(result, type);
	if (result->perf)
		die("%s, which has no metrics register; for --topdown, use --backend module",
		    result->perf);
	if (by_default)
		add_event_option(events, 'e', DEFAULT_EVENTS);
	add_event_option(events, 'e', any_type ? HYBRID_TOPDOWN_EVENTS : PMCPIN_TOPDOWN_EVENTS);
	add_hidden(&events->metrics, DROPPED,
		   any_type && recipe->dropped ? format_text("cpu_core/%s/", recipe->dropped) :
						 recipe->dropped);
	add_hidden(&events->metrics, CLEARED, recipe->cleared);
}

void refuse_topdown_room(const struct result *result, const char *reason)
{
	static const char one_run[] = "the events of topdown have to be counted in one run, but";
	const struct pmcpin_core_info *core = pmcpin_cpu_info(result->cpu)->cores;

	if (core->features & PMCPIN_CORE_TSX)
		die("%s TSX force-abort leaves too few counters; %s", one_run,
		    "use --backend perf, which makes transactions abort");
	if (reason)
		die("%s %.*s; free a counter", one_run, (int)strcspn(reason, ";"), reason);
	die("%s %s is using a counter; run: sysctl kernel.nmi_watchdog=0%s", one_run,
	    result->perf ? "the NMI watchdog or another pinned event" : "the hypervisor's host",
	    result->perf ? "" : " on the host");
}

/* The count that the slots are, or are a multiple of; or NULL. */
static const struct count *find_base(const struct result *result, const struct derived *total)
{
	if (total)
		return total->operands[0];
	for (unsigned int i = 0; result->metrics.event && i < result->nr_all; i++) {
		const struct count *count = &result->counts[i];

		if (count->ecx == PMCPIN_SLOTS && count->group == result->metrics.group &&
		    type_of(count) == type_of(&result->metrics))
			return count;
	}
	return NULL;
}

static double hidden_value(const struct result *result, const char *name, uint32_t run)
{
	const struct derived *derived = find_derived(result, name, true);

	return derived ? derived_in_run(derived, run) : 0;
}

static void by_formula(const struct result *result, uint32_t run, struct topdown *topdown)
{
	topdown->method = "formula";
	topdown->slots = (uint64_t)hidden_value(result, TOTAL, run);
	topdown->nr = NR_LEVEL_1 + !!find_derived(result, SMT_CONTENTION, true);
	for (unsigned int i = 0; i < topdown->nr; i++) {
		topdown->shares[i].name = level_1_name(i);
		topdown->shares[i].value = hidden_value(result, level_1_name(i), run);
	}
}

/* perf first scales the register's shares so that level 1 adds up. The slots are fractions here. */
static void correct(struct topdown *topdown, double dropped, double cleared)
{
	struct share *shares = topdown->shares;
	double sum = 0;

	topdown->method = "corrected-metrics";
	for (unsigned int i = 0; i < NR_LEVEL_1; i++)
		sum += shares[i].value;
	for (unsigned int i = 0; i < topdown->nr; i++) {
		shares[i].error += shares[i].value * fabs(1 / sum - 1);
		shares[i].value /= sum;
	}
	shares[PMCPIN_FRONTEND_BOUND].value -= dropped;
	shares[PMCPIN_FETCH_LATENCY].value -= dropped;
	shares[PMCPIN_BACKEND_BOUND].value += cleared;
	shares[PMCPIN_BAD_SPECULATION].value =
		fmax(shares[PMCPIN_BAD_SPECULATION].value + dropped - cleared, 0);
	for (unsigned int i = NR_LEVEL_1; i < topdown->nr; i += 2)
		shares[i + 1].value = shares[(i - NR_LEVEL_1) / 2].value - shares[i].value;
}

static void by_register(const struct result *result, uint32_t run, struct topdown *topdown)
{
	unsigned int level = topdown_level(pmcpin_cpu_info(result->cpu), type_of(topdown->base));
	const struct pmcpin_topdown_sample sample = { value_at(topdown->base->runs, run),
						      value_at(result->metrics.runs, run) };
	struct pmcpin_topdown decoded;

	if (pmcpin_topdown_decode(&decoded, NULL, &sample, level, NULL))
		return;
	topdown->method = "metrics";
	topdown->slots = decoded.slots;
	topdown->nr = decoded.nr_shares;
	for (unsigned int i = 0; i < topdown->nr; i++)
		topdown->shares[i] = (struct share){ pmcpin_share_name(i), decoded.shares[i],
						     decoded.errors[i] };
	if (find_derived(result, DROPPED, true))
		correct(topdown, hidden_value(result, DROPPED, run) / (double)sample.slots,
			hidden_value(result, CLEARED, run) / (double)sample.slots);
}

#define FAULT(...) snprintf(topdown->fault, sizeof(topdown->fault), __VA_ARGS__)

/* Only level 1 is a partition. Events that a hypervisor filters count 0, so nothing retires. */
static void check_shares(struct topdown *topdown)
{
	unsigned int nr = topdown->nr == PMCPIN_NR_SHARES ? NR_LEVEL_1 : topdown->nr;
	double sum = 0, slack = SUM_SLACK;

	for (unsigned int i = 0; i < topdown->nr && !*topdown->fault; i++) {
		struct share *share = &topdown->shares[i];

		if (isnan(share->value))
			FAULT("%s lacks an event", share->name);
		else if (i < nr && fabs(share->value - 0.5) > 0.5 + SHARE_SLACK + share->error)
			FAULT("%s would be %.1f%%", share->name, 100 * share->value);
		else if (i == PMCPIN_RETIRING && !share->value && !share->error)
			FAULT("nothing would have retired");
		share->value = fmin(fmax(share->value, 0), 1);
		sum += i < nr ? share->value : 0;
		slack += i < nr ? share->error : 0;
	}
	if (!*topdown->fault && fabs(sum - 1) > slack)
		FAULT("they would add up to %.1f%%", 100 * sum);
}

bool has_topdown(const struct result *result)
{
	return result->metrics.event || find_derived(result, TOTAL, true);
}

/* The medians of the shares would come from different runs, and not add up. */
bool topdown_of(const struct result *result, struct topdown *topdown)
{
	const struct derived *total = find_derived(result, TOTAL, true);
	const struct count *base = find_base(result, total);
	uint64_t median = base && summarize(base->runs).count ? median_of(base->runs) : 0;
	uint32_t run = 0;

	*topdown = (struct topdown){ .base = base };
	if (!median)
		return false;
	while (!has_value(base->runs, run) || value_at(base->runs, run) != median)
		run++;
	if (total)
		by_formula(result, run, topdown);
	else
		by_register(result, run, topdown);
	if (topdown->nr)
		check_shares(topdown);
	return topdown->nr && !*topdown->fault;
}

void check_topdown(struct result *result)
{
	struct topdown topdown;

	if (!has_topdown(result) || result->problems.nr || topdown_of(result, &topdown))
		return;
	if (*topdown.fault)
		add_problem(&result->problems, "topdown",
			    "count more work, and see that each of its events has a count",
			    "topdown's shares are impossible, since %s", topdown.fault);
	else
		add_problem(&result->problems, "topdown",
			    result->metrics.event && type_of(&result->metrics) ?
				    "keep the work on cpu_core with taskset" :
				    "count more work",
			    "too few slots were counted for topdown");
}
