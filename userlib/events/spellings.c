// SPDX-License-Identifier: MIT
/* Other names for the events of the tables, and the names of things that are no such event. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "names.h"

#define INTEL PMCPIN_VENDOR_INTEL
#define AMD   PMCPIN_VENDOR_AMD
#define BOTH  0

/*
 * Other tools' names, where they differ from perf's by more than their separators. An alias
 * holds only on CPUs that have perf's name.
 */
static const struct alias {
	uint8_t vendor;
	char name[40];
	char meaning[40]; /* perf's name */
} aliases[] = {
	/* PAPI's presets. On Intel, its mispredicted branches are only the conditional ones. */
	{ BOTH, "papi_tot_ins", "instructions" },
	{ BOTH, "papi_tot_cyc", "cycles" },
	{ BOTH, "papi_ref_cyc", "ref-cycles" },
	{ BOTH, "papi_br_ins", "branches" },
	{ AMD, "papi_br_msp", "branch-misses" },
	{ INTEL, "papi_br_msp", "br_misp_retired.conditional" },
	{ INTEL, "papi_br_msp", "br_misp_retired.cond" },
	{ INTEL, "papi_br_msp", "br_misp_retired.jcc" },
	{ INTEL, "papi_l3_tca", "cache-references" },
	{ INTEL, "papi_l3_tcm", "cache-misses" },

	/* libpfm4's names for perf's events, and for Intel's architectural ones. */
	{ BOTH, "perf_count_hw_cpu_cycles", "cycles" },
	{ BOTH, "perf_count_hw_instructions", "instructions" },
	{ BOTH, "perf_count_hw_cache_references", "cache-references" },
	{ BOTH, "perf_count_hw_cache_misses", "cache-misses" },
	{ BOTH, "perf_count_hw_branch_instructions", "branches" },
	{ BOTH, "perf_count_hw_branch_misses", "branch-misses" },
	{ BOTH, "perf_count_hw_bus_cycles", "bus-cycles" },
	{ BOTH, "perf_count_hw_stalled_cycles_frontend", "stalled-cycles-frontend" },
	{ BOTH, "perf_count_hw_stalled_cycles_backend", "stalled-cycles-backend" },
	{ BOTH, "perf_count_hw_ref_cpu_cycles", "ref-cycles" },
	{ INTEL, "llc_references", "cache-references" },
	{ INTEL, "llc_misses", "cache-misses" },
	{ INTEL, "last_level_cache_references", "cache-references" },
	{ INTEL, "last_level_cache_misses", "cache-misses" },
	{ INTEL, "branch_instructions_retired", "branches" },
	{ INTEL, "mispredicted_branch_retired", "branch-misses" },
	{ INTEL, "topdown_m_slots", "topdown.slots" },

	/* From Skylake on, libpfm4 would give this Haswell's encoding, which counts L3 misses. */
	{ INTEL, "cycle_activity_cycles_ldm_pending", "cycle_activity.cycles_mem_any" },

	/* LIKWID's, and a few more of libpfm4's. */
	{ INTEL, "instr_retired_any", "instructions" },
	{ INTEL, "instruction_retired", "instructions" },
	{ INTEL, "instructions_retired", "instructions" },
	{ INTEL, "cpu_clk_unhalted_core", "cycles" },
	{ INTEL, "cpu_clock_unhalted_thread_p", "cycles" },
	{ INTEL, "unhalted_core_cycles", "cycles" },
	{ INTEL, "cpu_clk_unhalted_ref", "ref-cycles" },
	{ INTEL, "unhalted_reference_cycles", "ref-cycles" },
	{ INTEL, "cpu_clock_unhalted_ref_xclk", "cpu_clk_unhalted.ref_xclk" },
	{ INTEL, "cpu_clock_unhalted_one_thread_active", "cpu_clk_unhalted.one_thread_active" },
	{ INTEL, "dtlb_load_misses_causes_a_walk", "dtlb_load_misses.miss_causes_a_walk" },
	{ INTEL, "dtlb_store_misses_causes_a_walk", "dtlb_store_misses.miss_causes_a_walk" },
	{ INTEL, "itlb_misses_causes_a_walk", "itlb_misses.miss_causes_a_walk" },
	{ INTEL, "mem_inst_retired_all", "mem_inst_retired.any" },

	{ AMD, "retired_instructions", "instructions" },
	{ AMD, "cpu_clocks_unhalted", "cycles" },
	{ AMD, "cycles_not_in_halt", "cycles" },
	{ AMD, "retired_branch_instr", "branches" },
	{ AMD, "retired_branch_instructions", "branches" },
	{ AMD, "retired_misp_branch_instr", "branch-misses" },
	{ AMD, "retired_taken_branch_instr", "ex_ret_brn_tkn" },
	{ AMD, "retired_taken_misp_branch_instr", "ex_ret_brn_tkn_misp" },
	{ AMD, "retired_cond_branch_instr", "ex_ret_cond" },
	{ AMD, "retired_indirect_branches_misp", "ex_ret_brn_ind_misp" },
	{ AMD, "retired_near_returns", "ex_ret_near_ret" },
	{ AMD, "retired_near_returns_misp", "ex_ret_near_ret_mispred" },
	{ AMD, "retired_uops", "ex_ret_cops" },
	{ AMD, "retired_uops", "ex_ret_ops" },
	{ AMD, "data_cache_accesses", "ls_dc_accesses" },
	{ AMD, "div_busy_cycles", "ex_div_busy" },
	{ AMD, "div_op_count", "ex_div_count" },
	{ AMD, "icache_fetches", "ic_fw32" },
	{ AMD, "icache_misses", "ic_fw32_miss" },
	{ AMD, "icache_l2_refills", "ic_cache_fill_l2" },
	{ AMD, "icache_system_refills", "ic_cache_fill_sys" },
	{ AMD, "ls_dispatch_loads", "ls_dispatch.ld_dispatch" },
	{ AMD, "ls_dispatch_stores", "ls_dispatch.store_dispatch" },
	{ AMD, "ls_dispatch_load_op_stores", "ls_dispatch.ld_st_dispatch" },
	{ AMD, "st_to_ld_fwd", "ls_stlf" },
};

static bool is_for(const struct alias *alias, const struct pmcpin_cpu *cpu)
{
	return alias->vendor == BOTH || alias->vendor == cpu->info.vendor;
}

const char *pmcpin_next_meaning(const struct pmcpin_cpu *cpu, const char *name, size_t *index)
{
	/* With a hyphen it would be perf's, for which LLC-misses are those of loads alone. */
	while (*index < LENGTH(aliases) && !strchr(name, '-')) {
		const struct alias *alias = &aliases[(*index)++];

		if (is_for(alias, cpu) && !compare_names(name, alias->name))
			return alias->meaning;
	}
	return NULL;
}

void pmcpin_try_aliases(const struct pmcpin_cpu *cpu, struct pmcpin_nearest *nearest)
{
	uint64_t config;

	for (const struct alias *a = aliases; a < aliases + LENGTH(aliases); a++)
		if (is_for(a, cpu) &&
		    (pmcpin_generic(a->meaning, strlen(a->meaning), &cpu->info, &config) ||
		     pmcpin_row_find(cpu->table, a->meaning)))
			pmcpin_try_spelling(nearest, a->name);
}

#define NR_WORDS 5

/* The words for the parts of a generic cache event. The first of each row is the tables'. */
static const char caches[][NR_WORDS][17] = {
	{ "l1-dcache", "l1-d", "l1d", "l1-data" },
	{ "l1-icache", "l1-i", "l1i", "l1-instruction" },
	{ "llc", "ll" },
	{ "dtlb", "d-tlb", "data-tlb" },
	{ "itlb", "i-tlb", "instruction-tlb" },
	{ "branch", "branches", "bpu", "btb", "bpc" },
	{ "node" },
	{ "l2" },
};

static const char operations[][NR_WORDS][17] = {
	{ "load", "loads", "read" },
	{ "store", "stores", "write" },
	{ "prefetch", "prefetches", "speculative-read", "speculative-load" },
};

static const char results[][NR_WORDS][17] = {
	{ "refs", "reference", "ops", "access" },
	{ "misses", "miss" },
};

/* Consume a word and the separator after it. Returns its row, or -1. */
static int take_word(const char **text, char separator, const char (*rows)[NR_WORDS][17], size_t nr)
{
	for (size_t i = 0; i < nr * NR_WORDS; i++) {
		const char *end = *text + starts_with(*text, rows[i / NR_WORDS][i % NR_WORDS]);

		if (end > *text && (!*end || (*end == separator && end[1]))) {
			*text = end + !!*end;
			return (int)(i / NR_WORDS);
		}
	}
	return -1;
}

/* perf's CACHE[-OPERATION][-RESULT], or libpfm4's with colons, after PERF_COUNT_HW_CACHE_. */
bool pmcpin_cache_event(const char *text, char *name)
{
	size_t libpfm = starts_with(text, "perf_count_hw_cache_");
	char separator = libpfm ? ':' : '-';
	int cache, operation, result;
	bool misses;

	text += libpfm;
	cache = take_word(&text, separator, caches, LENGTH(caches));
	operation = take_word(&text, separator, operations, LENGTH(operations));
	result = take_word(&text, separator, results, LENGTH(results));
	if (operation < 0)
		operation = take_word(&text, separator, operations, LENGTH(operations));
	if (cache < 0 || *text)
		return false;
	/* perf's default is accesses, and libpfm4's is misses. */
	misses = result > 0 || (result < 0 && libpfm);
	sprintf(name, "%s-%s%s", caches[cache][0],
		operations[operation < 0 ? 0 : operation][!misses], misses ? "-misses" : "");
	return true;
}

/* What the kernel, or perf itself, counts. 'pmcpin stat' lacks the first NR_PERF_ONLY. */
#define NR_PERF_ONLY 3
static const char software_events[][20] = {
	"alignment-faults",
	"emulation-faults",
	"cgroup-switches",
	"context-switches",
	"cpu-clock",
	"cpu-migrations",
	"cs",
	"duration_time",
	"faults",
	"major-faults",
	"migrations",
	"minor-faults",
	"page-faults",
	"system_time",
	"task-clock",
	"user_time",
};

/* The common systems of tracepoints. Nothing else tells SYSTEM:NAME from EVENT:UMASK. */
static const char trace_systems[][14] = {
	"block:",    "exceptions:", "ext4:",  "irq:",	       "irq_vectors:", "kmem:",
	"kvm:",	     "net:",	    "power:", "raw_syscalls:", "sched:",       "signal:",
	"syscalls:", "tcp:",	    "timer:", "vmscan:",
};

/* Why a name is refused, by its start. The last row is for perf's other cache events. */
static const struct {
	char start[16];
	const char *fault;
} foreign[] = {
	{ "papi_", "is a preset of PAPI's; give the native events that 'papi_avail -e' lists" },
	{ "unc_", "is an uncore event; count it with perf, which works beside pmcpin" },
	{ "perf_count_sw_", "is a software event; give 'pmcpin stat' its name in perf" },
	{ "l2-", "is the last level to perf; write LLC for L2, or use a name from 'pmcpin list'" },
	{ "", "is no plain event on this CPU; use a name from 'pmcpin list'" },
};

int pmcpin_refuse_foreign(const struct pmcpin_parse_state *state, const char *name)
{
	static const char software[] =
		"'%s' is a software event, with no counter; count it with %sperf";
	static const char tracepoint[] = "'%.*s' is a tracepoint; count it with perf";
	char cache[MAX_EVENT_TEXT];
	bool is_cache = pmcpin_cache_event(name, cache);
	size_t row = 0;

	for (size_t i = 0; i < LENGTH(software_events); i++)
		if (is_word(name, software_events[i]))
			return pmcpin_fail(state->why, EOPNOTSUPP, PMCPIN_REASON_SOFTWARE,
					   state->index, software, name,
					   i < NR_PERF_ONLY ? "" : "'pmcpin stat' or ");
	for (size_t i = 0; i < LENGTH(trace_systems); i++)
		if (starts_with(name, trace_systems[i]))
			return pmcpin_fail(state->why, EOPNOTSUPP, PMCPIN_REASON_NO_EVENT,
					   state->index, tracepoint, MAX_SHOWN, name);
	while (foreign[row].start[0] && !starts_with(is_cache ? cache : name, foreign[row].start))
		row++;
	if (!foreign[row].start[0] && !is_cache)
		return 0;
	return pmcpin_fail(state->why, EOPNOTSUPP, PMCPIN_REASON_NO_EVENT, state->index,
			   "'%.*s' %s", MAX_SHOWN, name, foreign[row].fault);
}
