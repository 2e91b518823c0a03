// SPDX-License-Identifier: MIT
/* From a name to an encoding. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "names.h"

#define UNIT_MASKS (SELECT_UMASK | SELECT_UMASK2)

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
	static const char no_metrics[] =
		"needs the metrics register, which this core lacks; "
		"use an Intel performance core from Ice Lake on, outside a guest";
	static const char share[] =
		"is a share of the slots, not a counter; "
		"use 'pmcpin stat --topdown', or slots,topdown-metrics and pmcpin_topdown_decode()";
	static const char scaled[] =
		"is no plain count, as perf scales it; "
		"count cycles or int_misc.recovery_cycles, and multiply by the core's width";
	static const char no_counter[] =
		"has no counter on this core; "
		"use one of the topdown events that 'pmcpin list' shows, if any";
	/* perf's names. Any other may be a slip, which gets a suggestion. */
	static const char names[][16] = {
		"retiring",	"bad-spec",	 "fe-bound",	  "be-bound",
		"heavy-ops",	"fetch-lat",	 "mem-bound",	  "br-mispredict",
		"slots-issued", "slots-retired", "fetch-bubbles",
	};
	size_t prefix = starts_with(name, "topdown-");
	const char *fault;
	bool known = starts_with(name, "perf_metrics."); /* as in Intel's metrics files */

	for (size_t i = 0; prefix && i < LENGTH(names); i++)
		known |= is_word(name + prefix, names[i]);
	if (is_word(name, "topdown-metrics"))
		fault = no_metrics;
	else if (known && has_metrics(state->cpu))
		fault = share;
	else if (is_word(name, "topdown-total-slots") || is_word(name, "topdown-recovery-bubbles"))
		fault = scaled;
	else if (known || is_word(name, "slots"))
		fault = no_counter;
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

/* The unit mask of an event that differs from @model in nothing else; or 0. */
static uint64_t mask_beside(const struct pmcpin_row *row, const struct pmcpin_row *model)
{
	return !row || row->aux || (row->config ^ model->config) & ~UNIT_MASKS ?
		       0 :
		       row->config & UNIT_MASKS;
}

/*
 * libpfm4's EVENT:MASK:MASK... Many unit masks are codes and not sets, above all AMD's, and
 * would add up to some other event. So each bit has to be a mask with a name of its own.
 */
static bool look_up_masks(struct pmcpin_parse_state *state, const char *name)
{
	const struct pmcpin_table *table = state->cpu->table;
	const struct pmcpin_row *first = NULL, *row = NULL;
	int length = (int)strcspn(name, ":");
	char one[2 * MAX_EVENT_TEXT];
	uint64_t masks = 0, named = 0;

	if (state->cpu->info.vendor != PMCPIN_VENDOR_INTEL || starts_with(name, "misc_retired2"))
		return false;
	for (const char *mask = name + length; *mask; mask += strcspn(mask + 1, ":") + 1) {
		sprintf(one, "%.*s.%.*s", length, name, (int)strcspn(mask + 1, ":"), mask + 1);
		row = pmcpin_row_find(table, one);
		first = first ?: row;
		if (!mask_beside(row, first) || !(row->config & SELECT_CODE))
			return false;
		masks |= mask_beside(row, first);
	}
	for (row = NULL; first && (row = pmcpin_row_next(table, row));)
		if (__builtin_popcountll(mask_beside(row, first)) == 1)
			named |= mask_beside(row, first);
	if (!first || masks & ~named)
		return false;
	state->entry->event.config = first->config | masks;
	return true;
}

static int look_up_perf(struct pmcpin_parse_state *state, const char *name)
{
	struct pmcpin_event *event = &state->entry->event;
	const struct pmcpin_row *row;
	char cache[MAX_EVENT_TEXT];

	if (pmcpin_generic(name, strlen(name), &state->cpu->info, &event->config)) {
		event->traits |= PMCPIN_EVENT_GENERIC;
		return event->config ? 1 : pmcpin_fail_no_event(state);
	}
	row = pmcpin_row_find(state->cpu->table, pmcpin_cache_event(name, cache) ? cache : name);
	if (!row)
		return 0;
	event->config = row->config;
	event->aux = row->aux;
	event->traits |= row->traits;
	state->movable = row->movable;
	state->named = true;
	return 1;
}

/* Intel's metrics files add _PS to an event that is to be sampled. */
static int look_up_precise(struct pmcpin_parse_state *state, const char *name)
{
	size_t length = strlen(name);
	char bare[MAX_EVENT_TEXT];

	if (length < 4 || length >= sizeof(bare) || !is_word(name + length - 3, "_ps"))
		return 0;
	*(char *)mempcpy(bare, name, length - 3) = '\0';
	return pmcpin_row_find(state->cpu->table, bare) ? look_up_perf(state, bare) : 0;
}

int pmcpin_look_up(struct pmcpin_parse_state *state, const char *name)
{
	const char *meaning;
	size_t alias = 0;
	int found;

	state->entry->numbered =
		lower(*name) == 'r' && pmcpin_number(name + 1, 16, &state->entry->event.config);
	if (state->entry->numbered || look_up_topdown(state, name))
		return 1;
	found = look_up_perf(state, name);
	while (!found && (meaning = pmcpin_next_meaning(state->cpu, name, &alias))) {
		found = look_up_perf(state, meaning);
		state->entry->event.traits &= ~PMCPIN_EVENT_GENERIC;
	}
	found = found ?: look_up_precise(state, name);
	return found ?: look_up_masks(state, name) || look_up_code(state, name);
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
	pmcpin_try_aliases(cpu, &nearest);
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

/* libpfm4 has errors that the table has not, so it only says which event a name stands for. */
static int ask_libpfm(struct pmcpin_parse_state *state, const char *name)
{
	static const char event_0[] =
		"libpfm4 gives '%.*s' the wrong event number 0; use a name from 'pmcpin list'";
	struct pmcpin_event *event = &state->entry->event;
	char own_name[MAX_EVENT_TEXT] = "";
	int err = pmcpin_libpfm_encode(state->cpu, name, event, own_name);
	const struct pmcpin_row *row = pmcpin_row_find(state->cpu->table, own_name);

	if (err)
		return suggest(state, name, err != -ELIBACC);
	/* With a unit mask, that would be taken for a fixed counter. */
	if (state->cpu->info.vendor == PMCPIN_VENDOR_INTEL && !(event->config & SELECT_CODE))
		return pmcpin_fail(state->why, EOPNOTSUPP, PMCPIN_REASON_NO_EVENT, state->index,
				   event_0, MAX_SHOWN, name);
	if (!row || row->traits & PMCPIN_EVENT_GENERIC)
		return 0;
	/* An alias may add settings, as L1D_PEND_MISS:EDGE does. */
	if (row->config & SELECT_CMASK)
		event->config &= ~SELECT_CMASK;
	event->config = (event->config & ~(SELECT_CODE | UNIT_MASKS)) | row->config;
	event->aux = row->aux;
	return 0;
}

int pmcpin_resolve(struct pmcpin_parse_state *state, const char *name)
{
	static const char ambiguous[] =
		"is one event to perf and another to libpfm4; add -loads, or a unit mask";
	int err;

	if (is_word(name, "l1d") || is_word(name, "itlb"))
		return pmcpin_reject(state, ambiguous);
	err = pmcpin_look_up(state, name);
	if (err)
		return err < 0 ? err : 0;
	err = pmcpin_refuse_foreign(state, name) ?: refuse_topdown(state, name);
	return err ?: ask_libpfm(state, name);
}
