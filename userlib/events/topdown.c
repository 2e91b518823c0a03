// SPDX-License-Identifier: MIT
/* The names of the topdown counters, which no table has, so that unknown models have them too. */
#include <errno.h>

#include "names.h"

/* In perf's way to name a counter that has no selector. Only the name gives the whole register. */
#define METRICS_CONFIG 0x8000

/* The last three are perf's names. They are counts only where fixed counters 4 to 6 exist. */
static const struct {
	char name[20];
	uint16_t config;
} events[] = {
	{ "slots", SLOTS_CONFIG },     { "topdown-metrics", METRICS_CONFIG },
	{ "topdown-bad-spec", 0x500 }, { "topdown-fe-bound", 0x600 },
	{ "topdown-retiring", 0x700 },
};

const char *pmcpin_topdown_name(unsigned int index)
{
	return index < LENGTH(events) ? events[index].name : NULL;
}

static bool has_metrics(const struct pmcpin_cpu *cpu)
{
	return cpu->info.cores[0].features & PMCPIN_CORE_TOPDOWN_1;
}

bool pmcpin_topdown_look_up(struct pmcpin_parse_state *state, const char *name)
{
	const struct pmcpin_cpu *cpu = state->cpu;

	for (size_t i = 0; cpu->info.vendor == PMCPIN_VENDOR_INTEL && i < LENGTH(events); i++) {
		if (!is_word(name, events[i].name))
			continue;
		state->metrics = events[i].config == METRICS_CONFIG;
		state->entry->event.config = events[i].config;
		return state->metrics ? has_metrics(cpu) :
					pmcpin_legal_counters(cpu, events[i].config) != 0;
	}
	return false;
}

int pmcpin_topdown_refuse(const struct pmcpin_parse_state *state, const char *name)
{
	enum {
		NO_METRICS,
		IS_SHARE,
		NO_COUNTER
	};
	static const char *const refusals[] = {
		[NO_METRICS] =
			"needs the metrics register, which this core lacks; use an Intel performance core from Ice Lake on, outside a guest",
		[IS_SHARE] =
			"is a share of the slots, not a counter; use 'pmcpin stat --topdown', or slots,topdown-metrics with pmcpin_topdown_decode()",
		[NO_COUNTER] =
			"has no counter on this core; use one of the topdown events that 'pmcpin list' shows, if any",
	};
	int refusal = has_metrics(state->cpu) && !is_word(name, "slots") ? IS_SHARE : NO_COUNTER;

	if (is_word(name, "topdown-metrics"))
		refusal = NO_METRICS;
	else if (!is_word(name, "slots") && !starts_with(name, "topdown-"))
		return 0;
	return pmcpin_fail(state->why, EOPNOTSUPP, PMCPIN_REASON_NO_EVENT, state->index,
			   "'%.*s' %s", MAX_SHOWN, name, refusals[refusal]);
}

int pmcpin_complete_metrics(struct pmcpin_parse_state *state)
{
	struct pmcpin_event *event = &state->entry->event;

	if (event->config != METRICS_CONFIG || event->aux || event->pin != PMCPIN_NO_ECX)
		return pmcpin_reject(state,
				     "is a register of its own; give it no counter or setting");
	event->config = 0;
	event->pin = PMCPIN_METRICS;
	return 0;
}
