// SPDX-License-Identifier: MIT
/* Descriptions of a CPU: from the module, from CPUID, or from the name of a model. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "core/cpulist.h"
#include "names.h"

#define CPUID_HYBRID	   (1U << 15) /* leaf 7, EDX */
#define CPUID_PERFMON_EXT  (1U << 8)  /* leaf 7, subleaf 1, EAX */
#define CPUID_COUNTER_MAPS (1U << 1)  /* leaf 0x23, EAX */
#define CPUID_UMASK2	   (1U << 0)  /* leaf 0x23, EBX */
#define CPUID_EQ	   (1U << 1)  /* leaf 0x23, EBX */
#define CPUID_PERFMON_V2   (1U << 0)  /* leaf 0x80000022, EAX */

#define ARROW_LAKE_H 0xc5 /* the one model with low-power cores of their own type */

#define COMMON_BITS (SELECT_CODE | SELECT_UMASK | SELECT_EDGE | SELECT_INV | SELECT_CMASK)

/* After the tables' names come those of AMD's again, without the "amd". */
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

/* The features that the module would report, as far as the model tells them. */
static uint32_t features_of(const struct pmcpin_cpu *cpu, uint32_t fixed)
{
	const struct pmcpin_table *table = cpu->table;
	uint32_t features = table && table->nr_registers ? PMCPIN_CORE_AUX : 0;

	if (cpu->info.vendor == PMCPIN_VENDOR_AMD)
		return cpu->info.family >= 0x17 ? PMCPIN_CORE_PAIRS : 0;
	if (!table || !(fixed & 1U << counter_number(PMCPIN_SLOTS)))
		return features;
	/* Level 2 came after Ice Lake and its derivatives, which libpfm4 calls icl and icx. */
	return features | PMCPIN_CORE_TOPDOWN_1 |
	       (starts_with(table->libpfm, "ic") ? 0 : PMCPIN_CORE_TOPDOWN_2);
}

static void set_counters(struct pmcpin_cpu *cpu, uint32_t general, uint32_t fixed)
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

static void set_model(struct pmcpin_cpu *cpu)
{
	const char *suffix = strchr(cpu->table->name, '-');
	uint32_t last = cpu->info.model == ARROW_LAKE_H ? PMCPIN_CPU_LOWPOWER : PMCPIN_CPU_ATOM;
	struct pmcpin_info *info = &cpu->info;

	set_counters(cpu, cpu->table->general, cpu->table->fixed);
	if (suffix) {
		info->cores[0].type =
			is_word(suffix, "-atom") ? PMCPIN_CPU_ATOM : PMCPIN_CPU_LOWPOWER;
		return;
	}
	for (uint32_t type = PMCPIN_CPU_ATOM; type <= last; type++) {
		struct pmcpin_cpu small = { *info, pmcpin_table_of_type(cpu->table, type), false };

		if (!small.table)
			return;
		set_counters(&small, small.table->general, small.table->fixed);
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
		pmcpin_try_spelling(&nearest, name);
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
	set_model(cpu);
	cpu->info.caller_type = cpu->info.cores[0].type;
	return 0;
}

static uint32_t low_bits(unsigned int n)
{
	return n < 32 ? (1U << n) - 1 : ~0U;
}

static void extend_intel_counters(struct pmcpin_cpu *cpu, pmcpin_cpuid *cpuid)
{
	struct pmcpin_leaf features = cpuid(0x23, 0), maps = cpuid(0x23, 1);
	struct pmcpin_core_info *core = cpu->info.cores;

	if (features.eax & CPUID_COUNTER_MAPS && maps.eax)
		set_counters(cpu, maps.eax, maps.ebx);
	core->config_bits &= ~(SELECT_UMASK2 | SELECT_EQ);
	core->config_bits |= features.ebx & CPUID_UMASK2 ? SELECT_UMASK2 : 0;
	core->config_bits |= features.ebx & CPUID_EQ ? SELECT_EQ : 0;
}

static void intel_counters(struct pmcpin_cpu *cpu, pmcpin_cpuid *cpuid)
{
	struct pmcpin_leaf leaf = cpuid(0xa, 0);
	bool hybrid = cpuid(7, 0).edx & CPUID_HYBRID;
	unsigned int version = leaf.eax & 0xff;

	/* A hybrid's leaf 0xa has what all types share, and 0x23 whichever this thread is on. */
	cpu->info.pmu_version = version;
	if (hybrid && cpu->table) {
		set_model(cpu);
		return;
	}
	if (!version)
		return;
	set_counters(cpu, low_bits(leaf.eax >> 8 & 0xff),
		     (version >= 2 ? low_bits(leaf.edx & 0x1f) : 0) |
			     (version >= 5 ? leaf.ecx : 0));
	if (!hybrid && cpuid(7, 1).eax & CPUID_PERFMON_EXT)
		extend_intel_counters(cpu, cpuid);
}

static void amd_counters(struct pmcpin_cpu *cpu, pmcpin_cpuid *cpuid)
{
	struct pmcpin_leaf leaf = cpuid(0x80000022, 0);
	bool v2 = leaf.eax & CPUID_PERFMON_V2;

	cpu->info.pmu_version = v2 ? 2 : 1;
	if (cpuid(0x80000001, 0).ecx & CPUID_PERFCTR_CORE)
		set_counters(cpu, low_bits(v2 ? leaf.ebx & 0xf : 6), 0);
	else if (!cpu->table)
		set_counters(cpu, low_bits(4), 0);
}

int pmcpin_cpu_from_leaves(struct pmcpin_cpu *cpu, pmcpin_cpuid *cpuid, struct pmcpin_error *why)
{
	struct pmcpin_info *info = &cpu->info;
	struct pmcpin_leaf leaf = cpuid(1, 0);
	unsigned int family = leaf.eax >> 8 & 0xf, vendor = cpuid(0, 0).ebx;

	*cpu = (struct pmcpin_cpu){ 0 };
	if (vendor == CPUID_INTEL)
		info->vendor = PMCPIN_VENDOR_INTEL;
	else if (vendor == CPUID_AMD || vendor == CPUID_HYGON)
		info->vendor = PMCPIN_VENDOR_AMD;
	info->family = family == 0xf ? family + (leaf.eax >> 20 & 0xff) : family;
	info->model = (leaf.eax >> 4 & 0xf) | (family >= 6 ? leaf.eax >> 12 & 0xf0 : 0);
	info->stepping = leaf.eax & 0xf;
	info->features = leaf.ecx & CPUID_HYPERVISOR ? PMCPIN_FEATURE_HYPERVISOR : 0;
	cpu->table = pmcpin_table_for(info);

	if (info->vendor == PMCPIN_VENDOR_INTEL)
		intel_counters(cpu, cpuid);
	else if (info->vendor == PMCPIN_VENDOR_AMD)
		amd_counters(cpu, cpuid);

	/* A guest without a PMU can still say what its host's events are. */
	if (!info->cores[0].general && cpu->table)
		set_counters(cpu, cpu->table->general, cpu->table->fixed);
	if (info->cores[0].general)
		return 0;
	set_counters(cpu, 1, 0);
	return pmcpin_fail(why, ENODEV, PMCPIN_REASON_NO_PMU, -1,
			   "this CPU has no PMU and no table of events; name a model");
}

int pmcpin_cpu_from_cpuid(struct pmcpin_cpu *cpu, struct pmcpin_error *why)
{
	int err = pmcpin_cpu_from_leaves(cpu, checked_cpuid, why);
	cpu_set_t allowed[PMCPIN_MAX_CPUS / CPU_SETSIZE];

	if (is_hybrid(cpu) && !sched_getaffinity(0, sizeof(allowed), allowed))
		cpu->info.caller_type = pmcpin_type_of_cpus(&cpu->info, (void *)allowed);
	return err;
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

	return pmcpin_cpu_of_type(&view, cpu, type) ? pmcpin_cpu_table(&view) : NULL;
}

const struct pmcpin_info *pmcpin_cpu_info(const struct pmcpin_cpu *cpu)
{
	return &cpu->info;
}
