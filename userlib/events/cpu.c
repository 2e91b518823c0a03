// SPDX-License-Identifier: MIT
/* Descriptions of a CPU: from the module, or from the name of a model. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "names.h"

#define ARROW_LAKE_H 0xc5 /* the one model with low-power cores of their own type */

#define COMMON_BITS (SELECT_CODE | SELECT_UMASK | SELECT_EDGE | SELECT_INV | SELECT_CMASK)

/* After the tables' names come those of AMD's again, less the "amd". */
static const struct pmcpin_table *model_at(unsigned int index, const char **name)
{
	const struct pmcpin_table *table;

	for (int again = 0; again < 2; again++) {
		for (unsigned int i = 0; (table = pmcpin_table_at(i)); i++) {
			size_t skip = again ? starts_with(table->name, "amd") : 0;

			*name = table->name + skip;
			if ((skip || !again) && !index--)
				return table;
		}
	}
	*name = NULL;
	return NULL;
}

const char *pmcpin_model_name(unsigned int index)
{
	const char *name;

	model_at(index, &name);
	return name;
}

/* What the module would say of them, as far as a model tells. */
static uint32_t features_of(const struct pmcpin_cpu *cpu, uint32_t fixed)
{
	const struct pmcpin_table *table = cpu->table;
	uint32_t features = table && table->nr_registers ? PMCPIN_CORE_AUX : 0;

	if (cpu->info.vendor == PMCPIN_VENDOR_AMD)
		return cpu->info.family >= 0x17 ? PMCPIN_CORE_PAIRS : 0;
	if (!table || !(fixed & 1U << counter_number(PMCPIN_SLOTS)))
		return features;
	/* Level 2 came after Ice Lake and its kin, which libpfm4 calls icl and icx. */
	return features | PMCPIN_CORE_TOPDOWN_1 |
	       (starts_with(table->libpfm, "ic") ? 0 : PMCPIN_CORE_TOPDOWN_2);
}

void pmcpin_set_counters(struct pmcpin_cpu *cpu, uint32_t general, uint32_t fixed)
{
	struct pmcpin_core_info *core = cpu->info.cores;

	cpu->info.nr_core_types = 1;
	core->general = general;
	core->fixed = fixed;
	core->features = features_of(cpu, fixed);
	core->config_bits = COMMON_BITS;
	if (cpu->info.vendor == PMCPIN_VENDOR_AMD)
		core->config_bits |= SELECT_CODE2;
	else if (cpu->table && cpu->table->umask2)
		core->config_bits |= SELECT_UMASK2 | SELECT_EQ;
}

void pmcpin_set_model(struct pmcpin_cpu *cpu)
{
	const char *suffix = strchr(cpu->table->name, '-');
	uint32_t last = cpu->info.model == ARROW_LAKE_H ? PMCPIN_CPU_LOWPOWER : PMCPIN_CPU_ATOM;
	struct pmcpin_info *info = &cpu->info;

	pmcpin_set_counters(cpu, cpu->table->general, cpu->table->fixed);
	if (suffix) {
		info->cores[0].type =
			is_word(suffix, "-atom") ? PMCPIN_CPU_ATOM : PMCPIN_CPU_LOWPOWER;
		return;
	}
	for (uint32_t type = PMCPIN_CPU_ATOM; type <= last; type++) {
		struct pmcpin_cpu small = { *info, pmcpin_table_of_type(cpu->table, type), false };

		if (!small.table)
			return;
		pmcpin_set_counters(&small, small.table->general, small.table->fixed);
		small.info.cores[0].type = type;
		info->cores[0].type = PMCPIN_CPU_CORE;
		info->cores[info->nr_core_types++] = small.info.cores[0];
	}
}

static int from_model(struct pmcpin_cpu *cpu, const char *model, struct pmcpin_error *why)
{
	struct pmcpin_nearest nearest = { .typed = model };
	const struct pmcpin_table *table;
	const char *name;

	for (unsigned int i = 0; (table = model_at(i, &name)) && !is_word(model, name); i++)
		pmcpin_consider(&nearest, name);
	if (!table && nearest.name[0])
		return pmcpin_fail(why, EINVAL, PMCPIN_REASON_UNKNOWN_MODEL, -1,
				   "unknown CPU model '%.*s'; did you mean '%s'?", MAX_SHOWN, model,
				   nearest.name);
	if (!table)
		return pmcpin_fail(why, EINVAL, PMCPIN_REASON_UNKNOWN_MODEL, -1,
				   "unknown CPU model '%.*s'; use a name such as %s", MAX_SHOWN,
				   model,
				   "haswell, skylake, sapphirerapids, alderlake-atom or zen4");

	cpu->table = table;
	cpu->info.vendor = table->vendor;
	cpu->info.family = table->family;
	cpu->info.model = table->model;
	cpu->info.stepping = table->stepping;
	cpu->named = true;
	pmcpin_set_model(cpu);
	cpu->info.caller_type = cpu->info.cores[0].type;
	return 0;
}

int pmcpin_cpu_new(struct pmcpin_cpu **cpu, const char *model, struct pmcpin_error *why)
{
	struct pmcpin_cpu found = { 0 };
	int err = 0;

	*cpu = NULL;
	if (model)
		err = from_model(&found, model, why);
	else if (!pmcpin_info(&found.info, sizeof(found.info), NULL))
		found.table = pmcpin_table_for(&found.info);
	else
		err = pmcpin_cpu_from_cpuid(&found, why);
	if (err)
		return err;

	*cpu = malloc(sizeof(found));
	if (!*cpu)
		return pmcpin_fail_system(why, ENOMEM, "allocate a description of a CPU");
	**cpu = found;
	return 0;
}

void pmcpin_cpu_free(struct pmcpin_cpu *cpu)
{
	free(cpu);
}

const char *pmcpin_cpu_table(const struct pmcpin_cpu *cpu)
{
	return cpu->table ? cpu->table->name : NULL;
}

const char *pmcpin_cpu_table_of(const struct pmcpin_cpu *cpu, uint32_t type)
{
	struct pmcpin_cpu view;

	return pmcpin_view(&view, cpu, type) ? pmcpin_cpu_table(&view) : NULL;
}

const struct pmcpin_info *pmcpin_cpu_info(const struct pmcpin_cpu *cpu)
{
	return &cpu->info;
}
