// SPDX-License-Identifier: MIT
/* Which model a CPU is, and which of its counters can count an encoding. */
#include <string.h>

#include "model.h"

#define INTEL_INSTRUCTIONS 0xc0
#define INTEL_CYCLES	   0x3c
#define EVEN_COUNTERS	   0x55555555

static const struct pmcpin_table tables[] = {
#define TABLE(name, libpfm, vendor, ...) { name, libpfm, PMCPIN_VENDOR_##vendor, __VA_ARGS__ },
#include "models.def"
};

/* The first of a table's rules with first <= (config & mask) <= last gives the counters. */
static const struct rule {
	uint64_t mask, first, last;
	uint32_t counters;
} rules[] = {
#define RULE(...) { __VA_ARGS__ },
#include "models.def"
};

static const struct pmcpin_aux_register registers[] = {
#define REGISTER(...) { __VA_ARGS__ },
#include "models.def"
};

static const struct cpu_range {
	uint8_t vendor, family, first_model, last_model;
	uint16_t steppings; /* a mask */
	uint16_t table;
} cpus[] = {
#define CPUS(vendor, ...) { PMCPIN_VENDOR_##vendor, __VA_ARGS__ },
#include "models.def"
};

const struct pmcpin_table *pmcpin_table_at(unsigned int index)
{
	return index < LENGTH(tables) ? &tables[index] : NULL;
}

/* A hybrid's tables follow that of its big core, and add to its name. */
const struct pmcpin_table *pmcpin_table_of_type(const struct pmcpin_table *core, uint32_t type)
{
	size_t length = strlen(core->name);
	const struct pmcpin_table *table;

	if (type <= PMCPIN_CPU_CORE)
		return core;
	if (!pmcpin_core_type_name(type) || (size_t)(core - tables) + type > LENGTH(tables))
		return NULL;
	table = core + (type - PMCPIN_CPU_CORE);
	if (strncmp(table->name, core->name, length) != 0 || table->name[length] != '-')
		return NULL;
	return table;
}

const struct pmcpin_table *pmcpin_table_for(const struct pmcpin_info *info)
{
	for (const struct cpu_range *c = cpus; c < cpus + LENGTH(cpus); c++)
		if (c->vendor == info->vendor && c->family == info->family &&
		    c->first_model <= info->model && info->model <= c->last_model &&
		    c->steppings >> info->stepping % 16 & 1)
			return pmcpin_table_of_type(&tables[c->table], info->cores[0].type);
	return NULL;
}

bool pmcpin_cpu_of_type(struct pmcpin_cpu *view, const struct pmcpin_cpu *cpu, uint32_t type)
{
	const struct pmcpin_core_info *core = pmcpin_core_of(&cpu->info, type);

	if (!core)
		return false;
	*view = *cpu;
	view->info.nr_core_types = 1;
	view->info.cores[0] = *core;
	if (core != cpu->info.cores)
		view->table = pmcpin_table_for(&view->info);
	return true;
}

uint64_t pmcpin_table_bit(const struct pmcpin_table *table)
{
	return table ? 1ULL << (table - tables) : 0;
}

const struct pmcpin_aux_register *pmcpin_table_register(const struct pmcpin_table *table,
							unsigned int index)
{
	return table && index < table->nr_registers ? &registers[table->first_register + index] :
						      NULL;
}

uint32_t pmcpin_table_counters(const struct pmcpin_table *table, uint64_t config)
{
	const struct rule *rule = &rules[table->first_rule];

	for (unsigned int i = 0; i < table->nr_rules; i++, rule++)
		if (rule->first <= (config & rule->mask) && (config & rule->mask) <= rule->last)
			return rule->counters;
	return ANY_GENERAL;
}

const uint8_t *pmcpin_constrained(const struct pmcpin_cpu *cpu)
{
	static const uint8_t all[256] = { [0 ... 255] = CONSTRAINED_MASKED | CONSTRAINED_PLAIN };
	static const uint8_t none[256];

	if (is_hybrid(cpu) || has_family_15_rules(&cpu->info))
		return all;
	return cpu->table ? cpu->table->constrained : none;
}

/*
 * The AMD events that only some counters can count, by Linux's amd_get_event_constraints_f15h().
 * The first range that has an event's code gives its counters.
 */
static const struct {
	uint16_t first, last;
	uint8_t counters;
} family_15_codes[] = {
	{ 0x003, 0x003, 0x08 }, { 0x00b, 0x00b, 0x08 }, { 0x00d, 0x00d, 0x08 },
	{ 0x023, 0x023, 0x07 }, { 0x02d, 0x02d, 0x08 }, { 0x02e, 0x02e, 0x09 },
	{ 0x031, 0x031, 0x07 }, { 0x043, 0x043, 0x07 }, { 0x045, 0x046, 0x07 },
	{ 0x054, 0x055, 0x07 }, { 0x08f, 0x08f, 0x01 }, { 0x0db, 0x0df, 0x3f },
	{ 0x187, 0x188, 0x01 }, { 0x1c0, 0x1c0, 0x38 }, { 0x1d6, 0x1d6, 0x3f },
	{ 0x1d8, 0x1d8, 0x3f },
};

/* For the other codes, by bits 7 to 4, which name the unit of the core that has the event. */
static const uint8_t family_15_units[16] = {
	[0x0 ... 0x1] = 0x38, [0x2 ... 0x5] = 0x3f, [0x6 ... 0x9] = 0x07,
	[0xc] = 0x3f,	      [0xd] = 0x07,
};

static uint32_t family_15_counters(uint64_t config)
{
	unsigned int code = (config & SELECT_CODE) | (config & SELECT_CODE2) >> 24;
	unsigned int umask = (config & SELECT_UMASK) >> 8;
	bool several = umask & (umask - 1);

	/* These can add more in a cycle than most counters take. */
	if ((code == 0x000 && umask & 0xf0 && umask & 0x0f) || (code == 0x004 && several))
		return 0x08;
	if (code == 0x031 && several)
		return 0;
	for (size_t i = 0; i < LENGTH(family_15_codes); i++)
		if (family_15_codes[i].first <= code && code <= family_15_codes[i].last)
			return family_15_codes[i].counters;
	return family_15_units[code >> 4 & 0xf];
}

uint64_t pmcpin_legal_counters(const struct pmcpin_cpu *cpu, uint64_t config)
{
	uint32_t general = cpu->info.cores[0].general;
	uint64_t legal = ANY_GENERAL;

	if (cpu->info.vendor != PMCPIN_VENDOR_INTEL) {
		if (is_pair(&cpu->info, config))
			return general & (general >> 1) & EVEN_COUNTERS;
		return has_family_15_rules(&cpu->info) ? general & family_15_counters(config) :
							 general;
	}

	if (config == INTEL_INSTRUCTIONS)
		legal |= counter_mask(PMCPIN_FIXED(0));
	else if (config == INTEL_CYCLES)
		legal |= counter_mask(PMCPIN_FIXED(1));
	/* Event 0 with umask N is no real encoding, but perf's way to say fixed counter N - 1. */
	else if (!(config & SELECT_CODE) && config & SELECT_UMASK)
		legal = config & ~SELECT_UMASK ?
				0 :
				counter_mask(PMCPIN_FIXED((uint32_t)(config >> 8) - 1));
	else if (cpu->table && may_be_constrained(cpu->table->constrained, config))
		legal = pmcpin_table_counters(cpu->table, config);
	return legal & present_counters(cpu->info.cores);
}
