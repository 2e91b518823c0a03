/* SPDX-License-Identifier: GPL-2.0 */
/* The last branch records (LBR). Each implementation fills in one table of operations. */
#ifndef PMCPIN_LBR_H
#define PMCPIN_LBR_H

#include <linux/pmcpin/branches.h>

#include "pmu/pmu.h"

#define LBR_MODES (PMCPIN_BRANCHES_USER | PMCPIN_BRANCHES_KERNEL)

/* What every implementation supports. */
#define LBR_FILTERS                                                                  \
	(PMCPIN_BRANCHES_ANY | PMCPIN_BRANCHES_CONDITIONAL | PMCPIN_BRANCHES_CALLS | \
	 PMCPIN_BRANCHES_RETURNS | PMCPIN_BRANCHES_INDIRECT | LBR_MODES)

/**
 * struct pmcpin_branch_stack - a stretch of branches
 * @nr: the entries of @entries in use
 * @cut: older ones were pushed out
 * @stale: newer ones were missed
 * @entries: the newest first
 */
struct pmcpin_branch_stack {
	unsigned int nr;
	bool cut;
	bool stale;
	struct pmcpin_branch entries[PMCPIN_MAX_BRANCHES];
};

/**
 * struct pmcpin_lbr_bits - the bit of each choice in a filter register
 * @user: ring 3
 * @kernel: ring 0
 * @conditional: conditional jumps
 * @jump: relative jumps
 * @indirect_jump: indirect jumps
 * @call: relative calls
 * @indirect_call: indirect calls
 * @ret: returns
 * @far: all others: interrupts, system calls and the returns from them
 * @call_stack: a return takes its call off the stack
 * @inverted: the mask of those that suppress, where the others enable
 */
struct pmcpin_lbr_bits {
	u8 user, kernel;
	u8 conditional, jump, indirect_jump, call, indirect_call, ret, far;
	u8 call_stack;
	u32 inverted;
};

/**
 * struct pmcpin_lbr_state - one recording on one CPU's LBR
 * @filter: the value of the filter register
 * @traced: Intel PT was tracing when it began
 * @found: the filter register, and the others that we change, as they were
 */
struct pmcpin_lbr_state {
	u64 filter;
	bool traced;
	struct {
		u64 filter;
		u64 debug;
		u64 depth;
	} found;
};

enum pmcpin_lbr_end {
	LBR_RAN,
	LBR_HALTED,	  /* earlier, by a debug exception or another PMU user */
	LBR_REPROGRAMMED, /* nothing in it can be trusted */
};

/**
 * struct pmcpin_lbr_ops - an implementation; all but @detect runs with interrupts off
 * @detect: fills in a zeroed description, if this CPU says that it has this one
 * @start: empties the stack, puts @calls in it unless that is NULL, and records
 * @stop: halts it, and returns what @enable_msr held
 * @check: what has become of the recording, if @enable_msr held @control; it writes nothing
 * @read: fills in the newest entries, up to a @limit within the depth; their number; and
 *	whether older ones may have been left out or pushed out
 * @give_back: puts back what @start found
 * @setup_msr: a register that @start writes
 * @enable_msr: the one that turns recording on
 * @enable: its bit for that
 * @bits: of its filter register
 */
struct pmcpin_lbr_ops {
	bool (*detect)(struct pmcpin_lbr_info *info);
	void (*start)(struct pmcpin_lbr_state *state, const struct pmcpin_branch_stack *calls);
	u64 (*stop)(void);
	enum pmcpin_lbr_end (*check)(const struct pmcpin_lbr_state *state, u64 control);
	void (*read)(struct pmcpin_branch_stack *stack, unsigned int limit);
	void (*give_back)(const struct pmcpin_lbr_state *state);
	u32 setup_msr, enable_msr;
	u64 enable;
	const struct pmcpin_lbr_bits *bits;
};

/**
 * struct pmcpin_lbr - this machine's LBR; constant once the module has loaded
 * @info: as published
 * @ops: NULL if @info has a reason
 */
struct pmcpin_lbr {
	struct pmcpin_lbr_info info;
	const struct pmcpin_lbr_ops *ops;
};

extern struct pmcpin_lbr pmcpin_lbr;
extern const struct pmcpin_lbr_ops pmcpin_lbr_legacy, pmcpin_lbr_architectural, pmcpin_lbr_amd;

void pmcpin_lbr_init(void);
u64 pmcpin_lbr_encode(u32 filter);

/* For the implementations. */
extern const struct pmcpin_lbr_bits pmcpin_lbr_select_bits;
void pmcpin_lbr_unfreeze(void);

static inline u32 pmcpin_lbr_prediction(bool mispredicted)
{
	return mispredicted ? PMCPIN_BRANCH_MISPREDICTED : PMCPIN_BRANCH_PREDICTED;
}

#endif /* PMCPIN_LBR_H */
