// SPDX-License-Identifier: MIT
/* Whether a CPU can count an encoding, and with which counters and which auxiliary register. */
#include <errno.h>

#include "names.h"

#define ATOM_LATENCY	0x05d0
#define AMD_MERGE	0xf000000ffULL
#define AMD_NORTHBRIDGE 0xe0 /* the first of its events, before Zen */

#define SELECT_USR (1ULL << 16)
#define SELECT_OS  (1ULL << 17)

/*
 * The bits that the module lets the auxiliary registers have. A table is in the first row
 * that has the start of its name. verdict_test compares these with the module's.
 */
static const struct aux_bits {
	char tables[7][17];
	bool snoop;		 /* it has the snoop-response registers, which no name uses */
	uint8_t unknown_branch;	 /* of the front-end register, for event 0x40ad */
	uint32_t frontend;	 /* for its other events but two */
	uint64_t first, further; /* of the offcore registers */
} aux_bits[] = {
	/* clang-format off */
	{ { "goldmont" }, false, 0, 0, 0x760005ffbf, 0x360005ffbf },
	{ { "elkhartlake", "snowridge" }, false, 0, 0, 0x800ff0ffffff9fff, 0xff0ffffff9fff },
	{ { "alderlake-", "alderlaken" }, false, 0, 0, 0x8003f03fffffffff, 0x3f03fffffffff },
	{ { "meteorlake-", "arrowlake-", "lunarlake-", "pantherlake-", "sierraforest", "grandridge",
	    "clearwaterforest" }, true, 0, 0, 0x800ff3ffffffffff, 0xff3ffffffffff },
	{ { "novalake-" }, true, 0, 0, 0xc0ffffffffffffff, 0xc0ffffffffffffff },
	{ { "haswell", "broadwell", "skylake", "cascadelake" },
	  false, 0, 0x7fff17, 0x3fffff8fff, 0x3fffff8fff },
	{ { "icelake", "tigerlake", "rocketlake" },
	  false, 0, 0x7fff17, 0x3fffffbfff, 0x3fffffbfff },
	{ { "alderlake", "sapphirerapids", "emeraldrapids", "meteorlake", "graniterapids" },
	  false, 0x7, 0x7fff1f, 0x3fffffffff, 0x3fffffffff },
	{ { "arrowlake", "lunarlake", "pantherlake" },
	  false, 0xf, 0x7fff1f, 0xfffffffffff, 0xfffffffffff },
	{ { "novalake" }, false, 0xf, 0x7fff1f, 0x40ffffff0000ffff, 0x40ffffff0000ffff },
	/* clang-format on */
};

static const struct aux_bits *aux_bits_of(const struct pmcpin_table *table)
{
	static const struct aux_bits any = { { "" }, false, 0xff, ~0U, ~0ULL, ~0ULL };

	for (const struct aux_bits *row = aux_bits; table && row < aux_bits + LENGTH(aux_bits);
	     row++)
		for (size_t i = 0; i < LENGTH(row->tables); i++)
			if (starts_with(table->name, row->tables[i]))
				return row;
	return &any;
}

/* Whether an event that has an auxiliary register has a value for it that the module takes. */
static bool has_valid_aux(const struct pmcpin_table *table, const struct pmcpin_entry *entry)
{
	const struct aux_bits *bits = aux_bits_of(table);
	uint16_t code = entry->event.config;
	uint64_t valid = entry->msr == MSR_OFFCORE_RSP_0 ? bits->first : bits->further;

	if (entry->msr == MSR_LOAD_LATENCY)
		valid = 0xffff;
	else if (entry->msr >= MSR_SNOOP_RSP_0)
		valid = ~0ULL;
	else if (entry->msr == MSR_FRONTEND)
		valid = code == 0x02c6 ? 0x9 :
			code == 0x04c2 ? 0x8 :
			code == 0x40ad ? bits->unknown_branch :
					 bits->frontend;
	return entry->event.aux && !(entry->event.aux & ~valid);
}

static const char no_event[] =
	"this CPU has no event '%.*s'; leave it out, or give one of its own events as rNNNN";

int pmcpin_fail_no_event(const struct pmcpin_parse_state *state)
{
	return pmcpin_fail(state->why, EOPNOTSUPP, PMCPIN_REASON_NO_EVENT, state->index, no_event,
			   MAX_SHOWN, state->entry->event.name);
}

/* Share the offcore registers out in turn, so that as many values as there are registers fit. */
static void choose_register(const struct pmcpin_output *out, struct pmcpin_entry *entry)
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

/* An event without a row keeps the register that it was written for, unless that is taken. */
void pmcpin_share_registers(const struct pmcpin_output *out, struct pmcpin_parse_state *state)
{
	struct pmcpin_entry moved = *state->entry;
	bool taken = false;

	if (!is_offcore(moved.msr) || moved.msr >= MSR_SNOOP_RSP_0)
		return;
	for (unsigned int i = 0; i < out->nr; i++)
		taken |= out->entries[i].event.type == out->cpu->info.cores[0].type &&
			 aux_conflict(&moved, &out->entries[i]);
	if (state->named ? !state->movable : !taken)
		return;
	choose_register(out, &moved);
	if (has_valid_aux(out->cpu->table, &moved))
		*state->entry = moved;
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

int pmcpin_refuse_period(const struct pmcpin_entry *entry, int index, struct pmcpin_error *why)
{
	static const char own_period[] =
		"'%.*s' has period= or freq=; leave it out, and use -c or the library's periods";

	if (!entry->period)
		return 0;
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_SYNTAX, index, own_period, MAX_SHOWN,
			   entry->event.name);
}

static int find_register(struct pmcpin_parse_state *state)
{
	static const char wrong_register[] =
		"sets an auxiliary register that its event does not use; leave that value out";
	struct pmcpin_entry *entry = state->entry;
	const struct pmcpin_aux_register *known;
	uint16_t typed = entry->msr, code = entry->event.config;

	if (!state->cpu->table && entry->event.general)
		return 0;
	entry->msr = 0;
	for (unsigned int i = 0; (known = pmcpin_table_register(state->cpu->table, i)); i++)
		if (known->selector == code)
			entry->msr = known->msr;
	if ((code == 0x127 || code == 0x227) && aux_bits_of(state->cpu->table)->snoop)
		entry->msr = MSR_SNOOP_RSP_0 + (code == 0x227);
	if ((entry->event.aux && !entry->msr) ||
	    (typed && typed != entry->msr && !(is_offcore(typed) && is_offcore(entry->msr))))
		return pmcpin_reject(state, wrong_register);
	if (entry->msr && !has_valid_aux(state->cpu->table, entry))
		return pmcpin_fail_aux(state->why, state->index, entry->event.name,
				       entry->event.aux);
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

/* Drop the bits of a pasted selector that are the module's, and refuse any others that it would. */
static __attribute__((cold)) int check_bits(struct pmcpin_parse_state *state, uint64_t allowed)
{
	struct pmcpin_event *event = &state->entry->event;

	if ((event->config & (SELECT_USR | SELECT_OS)) == SELECT_OS && !event->flags)
		return pmcpin_reject(state, "sets OS and not USR, but names no mode; add :k or :u");
	event->config &= ~SELECT_CONTROL;
	if (event->config & ~allowed)
		return pmcpin_fail_bits(state->why, state->index, event->name, event->config,
					allowed);
	return 0;
}

/* The second half of a pair, and before Zen the events of the northbridge, which cores share. */
static bool is_barred_on_amd(const struct pmcpin_info *info, uint64_t config)
{
	if (info->cores[0].features & PMCPIN_CORE_PAIRS)
		return (config & (SELECT_CODE | SELECT_CODE2)) == AMD_MERGE;
	return info->vendor == PMCPIN_VENDOR_AMD && (config & SELECT_CODE) >= AMD_NORTHBRIDGE;
}

int pmcpin_complete_event(struct pmcpin_parse_state *state)
{
	const struct pmcpin_cpu *cpu = state->cpu;
	struct pmcpin_event *event = &state->entry->event;
	uint64_t allowed = cpu->info.cores[0].config_bits, legal;

	if (event->config & ~allowed && check_bits(state, allowed))
		return -EINVAL;
	legal = pmcpin_legal_counters(cpu, event->config);
	if (!legal)
		return state->metrics ? complete_metrics(state) : pmcpin_fail_no_event(state);
	event->general = (uint32_t)legal;
	event->fixed = legal >> FIXED_SHIFT;
	avoid_user_only_bug(state->entry, cpu);
	if (event->traits & PMCPIN_EVENT_GENERIC && !event->aux)
		return 0;
	event->traits |= pmcpin_restrictions(cpu->table, event->config);
	if (is_barred_on_amd(&cpu->info, event->config))
		return pmcpin_fail_reason(state->why, EOPNOTSUPP, PMCPIN_REASON_EVENT, state->index,
					  event->name);
	if (is_pair(&cpu->info, event->config))
		event->traits |= PMCPIN_EVENT_PAIR;
	if (!cpu->table && event->general && !has_family_15_rules(&cpu->info))
		event->traits |= PMCPIN_EVENT_UNCHECKED;
	return find_register(state);
}
