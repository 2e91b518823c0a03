// SPDX-License-Identifier: MIT
/* From a name to an encoding, and from that to the counters that can count it. */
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

static const char no_event[] =
	"this CPU has no event '%.*s'; leave it out, or give one of its own events as rNNNN";

static int fail_no_event(const struct pmcpin_parse_state *state)
{
	return pmcpin_fail(state->why, EOPNOTSUPP, PMCPIN_REASON_NO_EVENT, state->index, no_event,
			   MAX_SHOWN, state->entry->event.name);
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
		return event->config ? 1 : fail_no_event(state);
	}
	row = pmcpin_row_find(state->cpu->table, name);
	if (!row)
		return 0;
	event->config = row->config;
	event->aux = row->aux;
	event->traits |= strchr(pmcpin_row_name(row), '-') ? PMCPIN_EVENT_GENERIC : 0;
	state->movable = row->movable;
	return 1;
}

int pmcpin_look_up(struct pmcpin_parse_state *state, const char *name)
{
	const struct pmcpin_alias *alias = NULL;
	int found;

	state->entry->numbered =
		lower(*name) == 'r' && pmcpin_number(name + 1, 16, &state->entry->event.config);
	if (state->entry->numbered || pmcpin_topdown_look_up(state, name))
		return 1;
	found = look_up_perf(state, name);
	while (!found && (alias = pmcpin_alias_next(state->cpu, alias))) {
		if (is_word(name, alias->name))
			found = look_up_perf(state, alias->meaning);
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
	const struct pmcpin_alias *alias = NULL;
	const char *generic;
	uint64_t config;

	for (unsigned int i = 0; (generic = pmcpin_generic_name(i)); i++)
		if (pmcpin_generic(generic, strlen(generic), &cpu->info, &config) && config)
			pmcpin_try_spelling(&nearest, generic);
	while ((row = pmcpin_row_next(cpu->table, row)))
		pmcpin_try_spelling(&nearest, pmcpin_row_name(row));
	while ((alias = pmcpin_alias_next(cpu, alias)))
		if (pmcpin_generic(alias->meaning, strlen(alias->meaning), &cpu->info, &config) ||
		    pmcpin_row_find(cpu->table, alias->meaning))
			pmcpin_try_spelling(&nearest, alias->name);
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

static const char software[] = "'%s' is a software event, with no counter; count it with perf";
static const char no_cache_event[] =
	"this CPU has no plain event for '%s'; use cache-misses, or a name from 'pmcpin list'";

int pmcpin_resolve(struct pmcpin_parse_state *state, const char *name)
{
	int err = pmcpin_look_up(state, name);

	if (err)
		return err < 0 ? err : 0;
	for (size_t i = 0; i < LENGTH(software_events); i++)
		if (is_word(name, software_events[i]))
			return pmcpin_fail(state->why, EOPNOTSUPP, PMCPIN_REASON_NO_EVENT,
					   state->index, software, name);
	if (is_cache_event(name))
		return pmcpin_fail(state->why, EOPNOTSUPP, PMCPIN_REASON_NO_EVENT, state->index,
				   no_cache_event, name);
	err = pmcpin_topdown_refuse(state, name);
	if (err)
		return err;
	err = pmcpin_libpfm_encode(state->cpu, name, &state->entry->event);
	return err ? suggest(state, name, err != -ELIBACC) : 0;
}

static int find_register(struct pmcpin_parse_state *state)
{
	static const char wrong_register[] =
		"sets an auxiliary register that its event does not use; leave that value out";
	struct pmcpin_entry *entry = state->entry;
	const struct pmcpin_aux_register *known;
	uint16_t typed = entry->msr;

	if (!state->cpu->table)
		return 0;
	entry->msr = 0;
	for (unsigned int i = 0; (known = pmcpin_table_register(state->cpu->table, i)); i++)
		if (known->selector == (entry->event.config & (SELECT_CODE | SELECT_UMASK)))
			entry->msr = known->msr;
	if ((entry->event.aux && !entry->msr) ||
	    (typed && typed != entry->msr && !(is_offcore(typed) && is_offcore(entry->msr))))
		return pmcpin_reject(state, wrong_register);
	return 0;
}

/* With SMT off, Broadwell's pmc4 to pmc7 count nothing in user mode alone. */
static void avoid_user_only_bug(struct pmcpin_entry *entry, const struct pmcpin_cpu *cpu)
{
	if (entry->event.general <= 0xf || entry->event.flags & PMCPIN_COUNT_KERNEL ||
	    !cpu->table || !starts_with(cpu->table->name, "broadwell"))
		return;
	entry->need_os = entry->event.general & 0xf0;
	entry->event.general &= 0xf;
}

int pmcpin_complete_event(struct pmcpin_parse_state *state)
{
	const struct pmcpin_cpu *cpu = state->cpu;
	struct pmcpin_event *event = &state->entry->event;
	uint64_t allowed = cpu->info.cores[0].config_bits, exist = allowed, legal;

	/* These have a meaning, so it is for the module to refuse them. */
	if (cpu->info.vendor == PMCPIN_VENDOR_INTEL)
		exist |= SELECT_ANY | SELECT_IN_TX | SELECT_IN_TX_CP;
	event->config &= ~SELECT_CONTROL;
	if (event->config & ~exist)
		return pmcpin_fail_bits(state->why, state->index, event->name, event->config,
					allowed);

	legal = pmcpin_legal_counters(cpu, event->config);
	if (!legal)
		return state->metrics ? pmcpin_complete_metrics(state) : fail_no_event(state);
	event->general = (uint32_t)legal;
	event->fixed = legal >> FIXED_SHIFT;
	avoid_user_only_bug(state->entry, cpu);
	if (event->traits & PMCPIN_EVENT_GENERIC)
		return 0;
	if (is_pair(&cpu->info, event->config))
		event->traits |= PMCPIN_EVENT_PAIR;
	if (!cpu->table && event->general && !has_family_15_rules(&cpu->info))
		event->traits |= PMCPIN_EVENT_UNCHECKED;
	return find_register(state);
}
