/* SPDX-License-Identifier: GPL-2.0 */
/* Moving a thread's counters and grant onto a CPU and off it. */
#ifndef PMCPIN_SWITCH_H
#define PMCPIN_SWITCH_H

#include "set.h"

extern struct preempt_ops pmcpin_switch_ops;

/* For the current thread's context, or this CPU's resident one. */
void pmcpin_switch_attach(struct pmcpin_context *context);
void pmcpin_switch_detach(struct pmcpin_context *context);
void pmcpin_switch_pause(struct pmcpin_context *context);
void pmcpin_switch_resume(struct pmcpin_context *context);
void pmcpin_switch_reload(struct pmcpin_context *context);
void pmcpin_switch_save(struct pmcpin_context *context);
void pmcpin_switch_cannot_count(struct pmcpin_context *context, u32 why);
void pmcpin_call_sched_in_hooks(struct pmcpin_context *context);

void pmcpin_switch_sync(struct pmcpin_set *set);
void pmcpin_switch_harvest(unsigned int cpu);

void pmcpin_switch_init(void);
void pmcpin_switch_exit(void);

/* return.c */
void pmcpin_return_init(void);
void pmcpin_return_exit(void);

#endif /* PMCPIN_SWITCH_H */
