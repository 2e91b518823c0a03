// SPDX-License-Identifier: MIT
/* From a name to an encoding. */
#include <errno.h>
#include <string.h>

#include "names.h"

/* What the kernel counts by itself. */
static const char software_events[][20] = {
	"alignment-faults", "context-switches", "cpu-clock",   "cpu-migrations", "cs",
	"duration_time",    "emulation-faults", "faults",      "major-faults",	 "migrations",
	"minor-faults",	    "page-faults",	"system_time", "task-clock",	 "user_time",
};

/* How the names of perf's generic cache events start. Those that a CPU has are in its table. */
static const char caches[][12] = {
	"l1-dcache-", "l1-icache-", "llc-", "dtlb-", "itlb-", "node-", "branch-",
};

static const char cache_operations[][16] = {
	"loads", "load-misses", "stores", "store-misses", "prefetches", "prefetch-misses",
};

#define INTEL PMCPIN_VENDOR_INTEL
#define AMD   PMCPIN_VENDOR_AMD

/*
 * LIKWID's names, and a few of libpfm4's, where they differ from perf's by more
 * than their separators. An alias holds only on CPUs that have perf's name.
 */
static const struct alias {
	uint8_t vendor;
	char name[40];
	char meaning[40]; /* perf's name */
} aliases[] = {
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

/*
 * No table has these, so that unknown models have them too. The last three are perf's names.
 * They are counts only where fixed counters 4 to 6 exist.
 */
static const struct {
	char name[20];
	uint16_t config;
} topdown_events[] = {
	{ "slots", SLOTS_CONFIG },     { "topdown-metrics", METRICS_CONFIG },
	{ "topdown-bad-spec", 0x500 }, { "topdown-fe-bound", 0x600 },
	{ "topdown-retiring", 0x700 },
};

const char *pmcpin_topdown_name(unsigned int index)
{
	return index < LENGTH(topdown_events) ? topdown_events[index].name : NULL;
}

static bool has_metrics(const struct pmcpin_cpu *cpu)
{
	return cpu->info.cores[0].features & PMCPIN_CORE_TOPDOWN_1;
}

static bool look_up_topdown(struct pmcpin_parse_state *state, const char *name)
{
	const struct pmcpin_cpu *cpu = state->cpu;

	for (size_t i = 0; cpu->info.vendor == PMCPIN_VENDOR_INTEL && i < LENGTH(topdown_events);
	     i++) {
		if (!is_word(name, topdown_events[i].name))
			continue;
		state->metrics = topdown_events[i].config == METRICS_CONFIG;
		state->entry->event.config = topdown_events[i].config;
		return state->metrics ? has_metrics(cpu) :
					pmcpin_legal_counters(cpu, topdown_events[i].config) != 0;
	}
	return false;
}

/* Explain an unknown name if it is about topdown; else return 0. */
static int refuse_topdown(const struct pmcpin_parse_state *state, const char *name)
{
	/* perf's names. Any other may be a slip, which gets a suggestion. */
	static const char names[][16] = {
		"retiring",	"bad-spec",	 "fe-bound",	  "be-bound",
		"heavy-ops",	"fetch-lat",	 "mem-bound",	  "br-mispredict",
		"slots-issued", "slots-retired", "fetch-bubbles",
	};
	size_t prefix = starts_with(name, "topdown-");
	const char *fault;
	bool known = false;

	for (size_t i = 0; prefix && i < LENGTH(names); i++)
		known |= is_word(name + prefix, names[i]);
	if (is_word(name, "topdown-metrics"))
		fault = "needs the metrics register, which this core lacks; use an Intel performance core from Ice Lake on, outside a guest";
	else if (known && has_metrics(state->cpu))
		fault = "is a share of the slots, not a counter; use 'pmcpin stat --topdown', or slots,topdown-metrics with pmcpin_topdown_decode()";
	else if (is_word(name, "topdown-total-slots") || is_word(name, "topdown-recovery-bubbles"))
		fault = "is no plain count, as perf scales it; count cycles or int_misc.recovery_cycles, and multiply by the core's width";
	else if (known || is_word(name, "slots"))
		fault = "has no counter on this core; use one of the topdown events that 'pmcpin list' shows, if any";
	else
		return 0;
	return pmcpin_fail(state->why, EOPNOTSUPP, PMCPIN_REASON_NO_EVENT, state->index,
			   "'%.*s' %s", MAX_SHOWN, name, fault);
}

/* libpfm4's EVENT:0xNN, where the table's EVENT.* agree on the code. */
static bool look_up_code(struct pmcpin_parse_state *state, const char *name)
{
	const char *colon = strchr(name, ':');
	const struct pmcpin_row *row = NULL;
	uint64_t umask, code = 0;
	bool found = false;

	if (!colon || !starts_with(colon, ":0x") || !pmcpin_number(colon + 1, 16, &umask) ||
	    umask > 0xff)
		return false;
	while ((row = pmcpin_row_next(state->cpu->table, row))) {
		const char *known = pmcpin_row_name(row), *typed = name;
		uint64_t its_code = row->config & (SELECT_CODE | SELECT_CODE2);

		for (; typed < colon && lower(*typed) == *known; known++)
			typed++;
		if (typed < colon || (*known && *known != '.'))
			continue;
		if (row->aux || (found && its_code != code))
			return false;
		code = its_code;
		found = true;
	}
	state->entry->event.config = code | umask << 8;
	return found;
}

static int look_up_perf(struct pmcpin_parse_state *state, const char *name)
{
	struct pmcpin_event *event = &state->entry->event;
	const struct pmcpin_row *row;

	if (pmcpin_generic(name, strlen(name), &state->cpu->info, &event->config)) {
		event->traits |= PMCPIN_EVENT_GENERIC;
		return event->config ? 1 : pmcpin_fail_no_event(state);
	}
	row = pmcpin_row_find(state->cpu->table, name);
	if (!row)
		return 0;
	event->config = row->config;
	event->aux = row->aux;
	event->traits |= row->traits;
	state->movable = row->movable;
	return 1;
}

int pmcpin_look_up(struct pmcpin_parse_state *state, const char *name)
{
	int found;

	state->entry->numbered =
		lower(*name) == 'r' && pmcpin_number(name + 1, 16, &state->entry->event.config);
	if (state->entry->numbered || look_up_topdown(state, name))
		return 1;
	found = look_up_perf(state, name);
	for (const struct alias *a = aliases; !found && a < aliases + LENGTH(aliases); a++) {
		if (a->vendor != state->cpu->info.vendor)
			continue;
		if (is_word(name, a->name))
			found = look_up_perf(state, a->meaning);
		state->entry->event.traits = 0;
	}
	return found ?: look_up_code(state, name);
}

static bool is_cache_event(const char *name)
{
	for (size_t i = 0; i < LENGTH(caches); i++)
		for (size_t j = 0; starts_with(name, caches[i]) && j < LENGTH(cache_operations);
		     j++)
			if (is_word(name + strlen(caches[i]), cache_operations[j]))
				return true;
	return false;
}

static int suggest(const struct pmcpin_parse_state *state, const char *name, bool has_libpfm)
{
	static const char no_libpfm[] =
		"unknown event '%.*s'; use perf's name, or install libpfm4 and link dynamically";
	static const char maybe_libpfm[] =
		"unknown event '%.*s'; did you mean '%s'? If not, install libpfm4";
	static const char nothing_near[] =
		"unknown event '%.*s'; use a name from 'pmcpin list', or rNNNN in hexadecimal";
	const struct pmcpin_cpu *cpu = state->cpu;
	struct pmcpin_nearest nearest = { .typed = name };
	const struct pmcpin_row *row = NULL;
	struct pmcpin_error *why = state->why;
	const char *generic;
	uint64_t config;

	for (unsigned int i = 0; (generic = pmcpin_generic_name(i)); i++)
		if (pmcpin_generic(generic, strlen(generic), &cpu->info, &config) && config)
			pmcpin_try_spelling(&nearest, generic);
	while ((row = pmcpin_row_next(cpu->table, row)))
		pmcpin_try_spelling(&nearest, pmcpin_row_name(row));
	for (const struct alias *a = aliases; a < aliases + LENGTH(aliases); a++)
		if (a->vendor == cpu->info.vendor &&
		    (pmcpin_generic(a->meaning, strlen(a->meaning), &cpu->info, &config) ||
		     pmcpin_row_find(cpu->table, a->meaning)))
			pmcpin_try_spelling(&nearest, a->name);
	pmcpin_libpfm_try_spellings(cpu, &nearest);

	/* A name that is one edit from a known one is unlikely to be libpfm4's. */
	if (nearest.name[0] && (has_libpfm || nearest.distance <= 1))
		return pmcpin_fail(why, EINVAL, PMCPIN_REASON_UNKNOWN_EVENT, state->index,
				   "unknown event '%.*s'; did you mean '%s'?", MAX_SHOWN, name,
				   nearest.name);
	if (nearest.name[0])
		return pmcpin_fail(why, ELIBACC, PMCPIN_REASON_NO_LIBPFM, state->index,
				   maybe_libpfm, MAX_SHOWN, name, nearest.name);
	if (!has_libpfm)
		return pmcpin_fail(why, ELIBACC, PMCPIN_REASON_NO_LIBPFM, state->index, no_libpfm,
				   MAX_SHOWN, name);
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_UNKNOWN_EVENT, state->index, nothing_near,
			   MAX_SHOWN, name);
}

static const char software[] =
	"'%s' is a software event, with no counter; count it with 'pmcpin stat' or perf";
static const char no_cache_event[] =
	"this CPU has no plain event for '%s'; use cache-misses, or a name from 'pmcpin list'";

int pmcpin_resolve(struct pmcpin_parse_state *state, const char *name)
{
	int err = pmcpin_look_up(state, name);

	if (err)
		return err < 0 ? err : 0;
	for (size_t i = 0; i < LENGTH(software_events); i++)
		if (is_word(name, software_events[i]))
			return pmcpin_fail(state->why, EOPNOTSUPP, PMCPIN_REASON_SOFTWARE,
					   state->index, software, name);
	if (is_cache_event(name))
		return pmcpin_fail(state->why, EOPNOTSUPP, PMCPIN_REASON_NO_EVENT, state->index,
				   no_cache_event, name);
	err = refuse_topdown(state, name);
	if (err)
		return err;
	err = pmcpin_libpfm_encode(state->cpu, name, &state->entry->event);
	return err ? suggest(state, name, err != -ELIBACC) : 0;
}
