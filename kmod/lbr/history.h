/* SPDX-License-Identifier: GPL-2.0 */
/* One thread's branches. Only that thread's CPU calls these. */
#ifndef PMCPIN_LBR_HISTORY_H
#define PMCPIN_LBR_HISTORY_H

#include <linux/user-return-notifier.h>

#include "lbr.h"

#define HISTORY_NO_LIMIT UINT_MAX

/**
 * struct pmcpin_history - what a thread has recorded
 * @filter: PMCPIN_BRANCHES_*
 * @loaded: the thread is on a CPU, and may use its stack
 * @recording: it does
 * @frozen: it has asked not to
 * @interrupted: it stopped to enter a guest, and KVM may have put its controls back
 * @in_request: the kernel is recorded, and is serving one of these requests
 * @on_return: registered while @loaded, if the kernel is recorded
 * @state: of the stack, while @recording
 * @kept: what a snapshot shows
 * @recent: if the kernel is recorded, what followed the last return to user mode; else scratch
 * @batch: scratch, too large for the scheduler's stack
 */
struct pmcpin_history {
	u32 filter;
	bool loaded;
	bool recording;
	bool frozen;
	bool interrupted;
	bool in_request;
	struct user_return_notifier on_return;
	struct pmcpin_lbr_state state;
	struct pmcpin_branch_stack kept, recent, batch;
};

void pmcpin_history_init(struct pmcpin_history *history, u32 filter);
void pmcpin_history_load(struct pmcpin_history *history);
void pmcpin_history_miss(struct pmcpin_history *history);
void pmcpin_history_unload(struct pmcpin_history *history);
void pmcpin_history_forget(struct pmcpin_history *history);
void pmcpin_history_interrupt(struct pmcpin_history *history);
void pmcpin_history_freeze(struct pmcpin_history *history, bool frozen);
void pmcpin_history_snapshot(struct pmcpin_history *history, struct pmcpin_branches *branches,
			     unsigned int limit);

#endif /* PMCPIN_LBR_HISTORY_H */
