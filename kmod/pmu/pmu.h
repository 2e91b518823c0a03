/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the PMU is. intel.c and amd.c fill in one table of registers, and
 * everything else is driven by it.
 *
 * Inside the module a counter is named by its bit in Intel's global control.
 * The auxiliary registers follow, so that one mask can hold all that a set needs.
 * A control is a selector (PERFEVTSEL, or AMD's PERF_CTL) or FIXED_CTR_CTRL.
 */
#ifndef PMCPIN_PMU_H
#define PMCPIN_PMU_H

#include <linux/bits.h>
#include <linux/cpumask.h>
#include <linux/pmcpin.h>

#include "models.h"

#define PMU_MAX_GENERAL	   32
#define PMU_MAX_FIXED	   16
#define PMU_MAX_PAIRS	   8
#define PMU_MAX_CONTROLS   (PMU_MAX_GENERAL + 1)
#define PMU_MAX_CORE_TYPES 3

/* On perfmon v6, CFG_B and CFG_C follow a counter at this distance. */
#define PMU_FIRST_OPTION 2
#define PMU_NR_OPTIONS	 2

#define EVENT_INSTRUCTIONS  0xc0  /* on both vendors; Intel's events of retirement begin here */
#define EVENT_RETIRED_FLOPS 0x003 /* AMD's, which takes a pair */
#define CPUID_PERFMON	    0x80000022 /* AMD's */

#define PMU_FIRST_FIXED 32
#define PMU_SLOTS	(PMU_FIRST_FIXED + 3)
#define PMU_METRICS	(PMU_FIRST_FIXED + PMU_MAX_FIXED)
#define PMU_NR_BITS	(PMU_METRICS + 1)
#define PMU_FIRST_AUX	PMU_NR_BITS

#define PMU_GENERAL GENMASK_ULL(PMU_MAX_GENERAL - 1, 0)
#define PMU_FIXED   GENMASK_ULL(PMU_METRICS - 1, PMU_FIRST_FIXED)

/* In &pmcpin_pmu.registers: an even counter, merged with the next. */
#define PMU_PAIR(bit) (PMU_NR_BITS + (bit) / 2)

struct pmcpin_program;

/**
 * struct pmcpin_register - one counter
 * @msr: writes it
 * @ecx: reads it, with rdpmc
 * @mask: its bits
 * @kept_mask: those that survive a save and restore
 * @start: its first value, unless a preset is given
 * @kept_width: the number of bits in @kept_mask
 */
struct pmcpin_register {
	u32 msr;
	u32 ecx;
	u64 mask;
	u64 kept_mask;
	u64 start;
	u32 kept_width;
};

/**
 * struct pmcpin_caps - the capabilities of one CPU's PMU; zeroed whole, for memcmp()
 * @counters: the counters that exist
 * @config_bits: the bits of a selector that a user may choose
 * @absent_events: a bit for each of the vendor's standard events that it lacks
 * @options: the counters that have each of perfmon v6's further configuration registers
 * @uarch: what follows from its model
 * @type: see &pmcpin_core_info.type
 * @features: PMCPIN_CORE_*
 * @general_width: of the general counters
 * @fixed_width: of the fixed ones
 */
struct pmcpin_caps {
	u64 counters;
	u64 config_bits;
	u64 absent_events;
	u64 options[PMU_NR_OPTIONS];
	const struct pmcpin_uarch *uarch;
	u32 type;
	u32 features;
	u32 general_width;
	u32 fixed_width;
};

/**
 * struct pmcpin_core_type - one type of core
 * @caps: as each such CPU gives it
 * @offered: the counters that a set may ask for
 * @controls: a bit for each control that exists
 * @quirks: PMCPIN_CORE_*, beyond those of @caps
 * @needs_check: by event number, whether &pmcpin_vendor.check_event has to see it
 */
struct pmcpin_core_type {
	struct pmcpin_caps caps;
	u64 offered;
	u64 controls;
	u32 quirks;
	bool needs_check[U8_MAX + 1];
};

/**
 * struct pmcpin_vendor - what differs between Intel and AMD
 * @probe_cpu: fills in the zeroed capabilities of the CPU that it runs on
 * @describe: once the core types and the counters are known, fills in the rest of the table
 * @check_event: checks an event on a general counter, and adds what else it needs
 */
struct pmcpin_vendor {
	void (*probe_cpu)(struct pmcpin_caps *caps);
	int (*describe)(void);
	enum pmcpin_reason (*check_event)(struct pmcpin_program *program,
					  const struct pmcpin_counter *counter);
};

/**
 * struct pmcpin_pmu - the core PMU; constant once the module has loaded
 * @nr_controls: the selectors by counter, then the control of the fixed counters if there are any
 * @counters: those that any core type has
 * @everywhere: those that every core type has
 * @operations: the vendor's
 * @vendor: PMCPIN_VENDOR_*
 * @version: see &pmcpin_info.pmu_version
 * @narrow: a write to a general counter keeps 32 bits, and extends their sign
 * @aliased: perf may use addresses that its reservation does not track
 * @global_msr: starts and stops all counters; zero if there is none
 * @status_msr: overflow bits, where there is a @global_msr
 * @ack_msr: clears them
 * @control_msr: by control
 * @registers: by counter, and then by PMU_PAIR()
 * @lease: by general counter, the addresses under which it can be reserved
 * @nr_core_types: the entries of @core_types in use
 * @core_types: in the order of their types
 */
struct pmcpin_pmu {
	unsigned int nr_controls;
	u64 counters;
	u64 everywhere;
	const struct pmcpin_vendor *operations;
	unsigned int vendor;
	unsigned int version;
	bool narrow;
	bool aliased;
	u32 global_msr;
	u32 status_msr;
	u32 ack_msr;
	u32 control_msr[PMU_MAX_CONTROLS];
	struct pmcpin_register registers[PMU_NR_BITS + PMU_MAX_PAIRS];
	struct {
		u32 control;
		u32 counter;
	} lease[PMU_MAX_GENERAL];
	unsigned int nr_core_types;
	struct pmcpin_core_type core_types[PMU_MAX_CORE_TYPES];
};

extern struct pmcpin_pmu pmcpin_pmu;
extern struct cpumask pmcpin_cpus_of_type[PMU_MAX_CORE_TYPES];
extern const struct pmcpin_vendor pmcpin_intel, pmcpin_amd;

#define pmcpin_for_each_bit(bit, mask) \
	for (u64 left__ = (mask); left__ && ((bit) = __ffs64(left__), true); left__ &= left__ - 1)

#define pmcpin_for_each_core_type(core_type)                          \
	for (struct pmcpin_core_type *next__ = pmcpin_pmu.core_types; \
	     ((core_type) = next__) < pmcpin_pmu.core_types + pmcpin_pmu.nr_core_types; next__++)

/* NULL unless the event with this number and unit mask counts by an auxiliary register. */
static inline const struct pmcpin_aux_event *pmcpin_aux_find(const struct pmcpin_caps *caps,
							     u16 code)
{
	return pmcpin_aux_match(caps->uarch->aux_events, code, U16_MAX);
}

static inline bool pmcpin_is_hybrid(void)
{
	return pmcpin_pmu.core_types[0].caps.type;
}

/* Each fixed counter has four bits in either half of one control. */
#define FIXED_KERNEL BIT_ULL(0)
#define FIXED_USER   BIT_ULL(1)
#define FIXED_ALL    (GENMASK_ULL(3, 0) | GENMASK_ULL(35, 32))

static inline u64 pmcpin_fixed_field(unsigned int bit, u64 value)
{
	return value << 4 * (bit - PMU_FIRST_FIXED);
}

static inline u32 pmcpin_option_msr(unsigned int bit, unsigned int option)
{
	return pmcpin_pmu.registers[bit].msr + PMU_FIRST_OPTION + option;
}

/* Others own other bits of these registers, so they are never cached. Returns the old value. */
static inline u64 pmcpin_msr_modify(u32 msr, u64 mask, u64 bits)
{
	u64 old = native_read_msr(msr);

	if ((old ^ bits) & mask)
		native_write_msr(msr, (old & ~mask) | (bits & mask));
	return old;
}

int pmcpin_pmu_init(void);
void pmcpin_pmu_add(unsigned int index, u32 ecx, u32 msr, unsigned int width);
void pmcpin_pmu_describe(struct pmcpin_info *info);
bool pmcpin_rdpmc_works(u32 ecx);
u64 pmcpin_intel_capabilities(void);

const struct pmcpin_core_type *pmcpin_core_type_identify(void);
const struct pmcpin_core_type *pmcpin_core_type_of(const struct cpumask *cpus);

#endif /* PMCPIN_PMU_H */
