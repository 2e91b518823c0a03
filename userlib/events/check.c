// SPDX-License-Identifier: MIT
/* Whether a CPU can count an encoding, and with which counters and which auxiliary register. */
#include <errno.h>

#include "names.h"

#define ATOM_LATENCY 0x05d0

static const char no_event[] =
	"this CPU has no event '%.*s'; leave it out, or give one of its own events as rNNNN";

int pmcpin_fail_no_event(const struct pmcpin_parse_state *state)
{
	return pmcpin_fail(state->why, EOPNOTSUPP, PMCPIN_REASON_NO_EVENT, state->index, no_event,
			   MAX_SHOWN, state->entry->event.name);
}

/* Share the offcore registers out in turn, so that as many values as there are registers fit. */
void pmcpin_choose_register(const struct pmcpin_output *out, struct pmcpin_entry *entry)
{
	const struct pmcpin_aux_register *choice;
	unsigned int fewest = ~0U;

	for (unsigned int i = 0; (choice = pmcpin_table_register(out->cpu->table, i)); i++) {
		struct pmcpin_entry trial = { .event.aux = entry->event.aux, .msr = choice->msr };
		uint64_t legal = pmcpin_legal_counters(out->cpu, choice->selector);
		/* On Arctic Wolf a register serves one counter, so events cannot share it. */
		bool single = !(legal & (legal - 1));
		unsigned int conflicts = 0;

		/* Several events use the off-module registers, each with a code of its own. */
		if (choice->msr >= MSR_OFF_MODULE_0 &&
		    (choice->selector ^ entry->event.config) & SELECT_CODE)
			continue;
		if (single && entry->event.pin != PMCPIN_NO_ECX &&
		    legal != counter_mask(entry->event.pin))
			continue;
		for (unsigned int j = 0; j < out->nr; j++)
			if (out->entries[j].event.type == out->cpu->info.cores[0].type)
				conflicts += aux_conflict(&trial, &out->entries[j]) ||
					     (single && out->entries[j].msr == choice->msr);
		if (is_offcore(choice->msr) && conflicts < fewest) {
			fewest = conflicts;
			entry->msr = choice->msr;
			entry->event.config &= ~(SELECT_CODE | SELECT_UMASK);
			entry->event.config |= choice->selector;
			if (single)
				entry->event.general = (uint32_t)legal;
		}
	}
}

bool pmcpin_needs_sampling(const struct pmcpin_cpu *cpu, const struct pmcpin_entry *entry)
{
	const struct pmcpin_core_info *core = pmcpin_core_of(&cpu->info, entry->event.type);
	/* A named model has no version. Version 5 came with Ice Lake, as did the slots. */
	bool old = cpu->info.pmu_version ? cpu->info.pmu_version < 5 :
					   !(core->features & PMCPIN_CORE_TOPDOWN_1);

	return entry->msr == MSR_LOAD_LATENCY &&
	       (old || (uint16_t)entry->event.config == ATOM_LATENCY);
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

static int complete_metrics(struct pmcpin_parse_state *state)
{
	struct pmcpin_event *event = &state->entry->event;

	if (event->config != METRICS_CONFIG || event->aux || event->pin != PMCPIN_NO_ECX)
		return pmcpin_reject(state,
				     "is a register of its own; give it no counter or setting");
	event->config = 0;
	event->pin = PMCPIN_METRICS;
	return 0;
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
		return state->metrics ? complete_metrics(state) : pmcpin_fail_no_event(state);
	event->general = (uint32_t)legal;
	event->fixed = legal >> FIXED_SHIFT;
	avoid_user_only_bug(state->entry, cpu);
	if (event->traits & PMCPIN_EVENT_GENERIC && !event->aux)
		return 0;
	event->traits |= pmcpin_restrictions(cpu->table, event->config);
	if (is_pair(&cpu->info, event->config))
		event->traits |= PMCPIN_EVENT_PAIR;
	if (!cpu->table && event->general && !has_family_15_rules(&cpu->info))
		event->traits |= PMCPIN_EVENT_UNCHECKED;
	return find_register(state);
}
