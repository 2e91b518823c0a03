// SPDX-License-Identifier: GPL-2.0
/* Finds the PMU, and the core types that the machine has. */

#include <linux/cpu.h>
#include <linux/printk.h>
#include <linux/smp.h>

#include "pmu.h"

static void probe_cpu(void *caps)
{
	memset(caps, 0, sizeof(struct pmcpin_caps));
	pmcpin_pmu.operations->probe_cpu(caps);
}

static const struct pmcpin_core_type *find_core_type(const struct pmcpin_caps *caps)
{
	const struct pmcpin_core_type *core_type;

	pmcpin_for_each_core_type(core_type)
		if (!memcmp(&core_type->caps, caps, sizeof(*caps)))
			return core_type;
	return NULL;
}

/* For a hotplug callback: the core type of this CPU, or NULL if there was none like it at load. */
const struct pmcpin_core_type *pmcpin_core_type_identify(void)
{
	const struct pmcpin_core_type *core_type;
	struct pmcpin_caps caps;

	probe_cpu(&caps);
	core_type = find_core_type(&caps);
	if (core_type)
		cpumask_set_cpu(smp_processor_id(),
				&pmcpin_cpus_of_type[core_type - pmcpin_pmu.core_types]);
	return core_type;
}

/* One table of registers serves all core types, and a user has to be able to tell them apart. */
static bool __init can_join(const struct pmcpin_caps *caps, const struct pmcpin_caps *other)
{
	return caps->type && other->type && caps->type != other->type &&
	       caps->general_width == other->general_width &&
	       caps->fixed_width == other->fixed_width;
}

static int __init add_core_type(const struct pmcpin_caps *caps)
{
	struct pmcpin_pmu *pmu = &pmcpin_pmu;
	struct pmcpin_core_type *core_type;

	if (!(caps->counters & PMU_GENERAL))
		return -ENODEV;
	if (find_core_type(caps))
		return 0;

	pmcpin_for_each_core_type(core_type) {
		if (!can_join(caps, &core_type->caps)) {
			pr_err("the CPUs' PMUs differ in a way that is not supported; take one core type offline\n");
			return -EOPNOTSUPP;
		}
	}
	for (; core_type > pmu->core_types && core_type[-1].caps.type > caps->type; core_type--)
		core_type->caps = core_type[-1].caps;
	core_type->caps = *caps;

	pmu->everywhere = pmu->nr_core_types++ ? pmu->everywhere & caps->counters : caps->counters;
	pmu->counters |= caps->counters;
	return 0;
}

/* A hypervisor may advertise more than it has. */
static void __init check_registers(void *missing)
{
	const struct pmcpin_core_type *core_type = pmcpin_core_type_identify();
	const struct pmcpin_pmu *pmu = &pmcpin_pmu;
	bool absent = !core_type;
	unsigned int i;
	u64 value;

	pmcpin_for_each_bit(i, core_type ? core_type->controls : 0)
		absent |= rdmsrq_safe(pmu->control_msr[i], &value);
	pmcpin_for_each_bit(i, core_type ? core_type->caps.counters : 0)
		absent |= rdmsrq_safe(pmu->registers[i].msr, &value);
	if (pmu->global_msr)
		absent |= rdmsrq_safe(pmu->global_msr, &value) ||
			  rdmsrq_safe(pmu->status_msr, &value);
	if (absent)
		WRITE_ONCE(*(bool *)missing, true);
}

static int __init probe_online_cpus(void)
{
	struct pmcpin_pmu *pmu = &pmcpin_pmu;
	struct pmcpin_caps caps;
	struct pmcpin_core_type *core_type;
	bool missing = false;
	unsigned int cpu;
	int err;

	for_each_online_cpu(cpu) {
		err = smp_call_function_single(cpu, probe_cpu, &caps, true) ?: add_core_type(&caps);
		if (err)
			return err;
	}

	pmu->nr_controls = fls64(pmu->counters & PMU_GENERAL);
	pmcpin_for_each_core_type(core_type) {
		core_type->offered = core_type->caps.counters;
		core_type->controls = core_type->caps.counters & PMU_GENERAL;
		if (core_type->caps.counters & PMU_FIXED)
			core_type->controls |= BIT_ULL(pmu->nr_controls);
	}
	if (pmu->counters & PMU_FIXED)
		pmu->nr_controls++;

	err = pmu->operations->describe();
	if (err)
		return err;
	on_each_cpu(check_registers, &missing, true);
	return missing ? -ENODEV : 0;
}

int __init pmcpin_pmu_init(void)
{
	int err = -ENODEV;

	switch (boot_cpu_data.x86_vendor) {
	case X86_VENDOR_INTEL:
		pmcpin_pmu.operations = &pmcpin_intel;
		break;
	case X86_VENDOR_AMD:
	case X86_VENDOR_HYGON:
		pmcpin_pmu.operations = &pmcpin_amd;
		break;
	}
	if (pmcpin_pmu.operations) {
		cpus_read_lock();
		err = probe_online_cpus();
		cpus_read_unlock();
	}
	if (err == -ENODEV)
		pr_err("this CPU offers no PMU; use bare metal, or give the virtual machine one\n");
	return err;
}
