/* SPDX-License-Identifier: GPL-2.0 */
/* How all that is not plain counting enters the context switch. main.c has the table. */
#ifndef PMCPIN_SET_HOOKS_H
#define PMCPIN_SET_HOOKS_H

#include <linux/types.h>

struct pmcpin_context;

/* The bits of &pmcpin_context.features. Their hooks run in this order. */
enum pmcpin_feature {
	FEATURE_SLOW_LOAD, /* see &pmcpin_program.slow_load */
	FEATURE_TOPDOWN,
	FEATURE_PEBS,
	FEATURE_LONG_RUN, /* a count may outgrow its register, so the page needs the totals */
	FEATURE_LBR,
	FEATURE_CPU_OWNER, /* it owns a whole-CPU set, and has a grant but no counters */
	NR_FEATURES
};

/* Each runs on the context's CPU, with interrupts off. */
enum pmcpin_hook {
	HOOK_SCHED_IN,	  /* the thread has got a CPU, and its set has not ended */
	HOOK_LOAD,	  /* it writes what a plain load does not */
	HOOK_START,	  /* the counters are about to start */
	HOOK_STOP,	  /* they have stopped */
	HOOK_SAVE,	  /* they have been added to the totals, and may still be running */
	HOOK_SCHED_OUT,	  /* undoes HOOK_SCHED_IN, and may come without it */
	HOOK_EXEC,	  /* the thread stays in its set across an exec */
	HOOK_ENTER_GUEST, /* KVM is about to run a guest; interrupts stay off until then */
	NR_HOOKS
};

struct pmcpin_hooks {
	void (*on[NR_HOOKS])(struct pmcpin_context *context);
};

extern u8 pmcpin_features_with[NR_HOOKS];

void __pmcpin_call_hooks(struct pmcpin_context *context, enum pmcpin_hook hook);
void pmcpin_hooks_init(const struct pmcpin_hooks *table);

#endif /* PMCPIN_SET_HOOKS_H */
