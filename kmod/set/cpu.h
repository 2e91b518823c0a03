/* SPDX-License-Identifier: GPL-2.0 */
/* Which CPUs' registers we have, and what is in them. */
#ifndef PMCPIN_CPU_H
#define PMCPIN_CPU_H

#include <linux/percpu.h>
#include <linux/user-return-notifier.h>

#include "pce.h"
#include "pmu/trial.h"

/**
 * struct pmcpin_cpu - one CPU; only that CPU writes this, with interrupts off
 * @on_return: see return.c
 * @active: the context of the current thread, if it has one
 * @resident: the context of the whole-CPU set that counts here, if there is one
 * @epoch: unique on the machine; see pmcpin_cpu_invalidate()
 * @held: the context whose counts are in the registers; it may be gone
 * @left_on: the counters of @held, if its thread has gone and they have yet to be stopped
 * @notifying: @on_return is registered: with an @active context, and after it until we settle
 * @granting: we have set CR4.PCE, and not revoked it; implies @notifying
 * @taken: @core is more than scratch, and has to be given back
 * @going_down: the CPU may go offline at any switch
 * @withheld: what was last seen in use by somebody else; other CPUs read this
 * @limit: what the latest trial found; other CPUs read this too
 * @core: the registers
 */
struct pmcpin_cpu {
	struct user_return_notifier on_return;
	struct pmcpin_context *active;
	struct pmcpin_context *resident;
	u64 epoch;
	const struct pmcpin_context *held;
	u64 left_on;
	bool notifying;
	bool granting;
	bool taken;
	bool going_down;
	u64 withheld;
	struct pmcpin_limit limit;
	struct pmcpin_core core;
};

DECLARE_PER_CPU_ALIGNED(struct pmcpin_cpu, pmcpin_cpu);

/* Where sets may count: the CPUs of cpus=, or else all. Constant once the module has loaded. */
extern struct cpumask pmcpin_held_cpus;

static inline bool pmcpin_is_held(unsigned int cpu)
{
	return cpumask_test_cpu(cpu, &pmcpin_held_cpus);
}

/**
 * struct pmcpin_backing - what the trials have shown of a hypervisor; the flags are never cleared
 * @varies: the host may take counters, or give them back, at any time
 * @ignores_merge: it does not pair AMD's counters as asked
 * @limited: the CPUs that have a &pmcpin_cpu.limit; each CPU changes its own bit
 */
struct pmcpin_backing {
	bool varies;
	bool ignores_merge;
	struct cpumask limited;
};

extern struct pmcpin_backing pmcpin_backing;

/* The context follows the thread, so this may be called with preemption on. */
static inline struct pmcpin_context *pmcpin_current_context(void)
{
	return this_cpu_read(pmcpin_cpu.active);
}

/* Makes each context check everything anew before it next counts here. */
static inline void pmcpin_cpu_invalidate(struct pmcpin_cpu *cpu)
{
	cpu->epoch += nr_cpu_ids;
}

static __always_inline void pmcpin_cpu_revoke(struct pmcpin_cpu *cpu)
{
	if (cpu->granting)
		pmcpin_pce_revoke();
	cpu->granting = false;
}

/* For a CPU that is notifying. */
static __always_inline void pmcpin_cpu_stop_notifying(struct pmcpin_cpu *cpu)
{
	pmcpin_cpu_revoke(cpu);
	cpu->notifying = false;
	user_return_notifier_unregister(&cpu->on_return);
}

/* For this CPU. */
void pmcpin_cpu_stop(struct pmcpin_cpu *cpu);
void pmcpin_cpu_settle(struct pmcpin_cpu *cpu);
void pmcpin_cpu_take(struct pmcpin_cpu *cpu);
void pmcpin_cpu_give_back(struct pmcpin_cpu *cpu);
void pmcpin_cpu_check_controls(struct pmcpin_cpu *cpu);
void pmcpin_cpu_reprogrammed(struct pmcpin_cpu *cpu);
void pmcpin_cpu_recover(struct pmcpin_cpu *cpu);
void pmcpin_cpu_find_limit(struct pmcpin_cpu *cpu);

static __always_inline void pmcpin_cpu_stop_left_on(struct pmcpin_cpu *cpu)
{
	if (cpu->left_on)
		pmcpin_cpu_stop(cpu);
}

/* With perf locked out. */
u64 pmcpin_cpus_recheck(const struct pmcpin_program *program);
void pmcpin_cpus_find_withheld(void);
void pmcpin_cpus_give_back(void);

void pmcpin_cpu_up(const struct pmcpin_core_type *core_type);
void pmcpin_cpu_down(void);

u64 pmcpin_cpus_withheld(const struct pmcpin_core_type *core_type);

#endif /* PMCPIN_CPU_H */
