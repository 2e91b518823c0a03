/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR MIT) */
/*
 * The last branches that the owner of a set took, from the CPU's branch stack.
 *
 * Only the owner may make these requests, and only its own branches are recorded.
 * START, STOP, RESET and CHANGE leave the recording alone; an exec empties it.
 */
#ifndef _UAPI_LINUX_PMCPIN_BRANCHES_H
#define _UAPI_LINUX_PMCPIN_BRANCHES_H

#include <linux/pmcpin.h>

#define PMCPIN_MAX_BRANCHES 32

/* A filter has at least one of the first six. Only branches that are taken are recorded. */
#define PMCPIN_BRANCHES_ANY	    (1U << 0)
#define PMCPIN_BRANCHES_CONDITIONAL (1U << 1)
#define PMCPIN_BRANCHES_CALLS	    (1U << 2)
#define PMCPIN_BRANCHES_RETURNS	    (1U << 3)
#define PMCPIN_BRANCHES_INDIRECT    (1U << 4) /* jumps and calls */
#define PMCPIN_BRANCHES_CALL_STACK \
	(1U << 5)			 /* calls yet to return; not with another type or KERNEL */
#define PMCPIN_BRANCHES_USER   (1U << 8) /* implied unless KERNEL is given */
#define PMCPIN_BRANCHES_KERNEL (1U << 9) /* needs CAP_PERFMON, at each snapshot too */

/* With any filter: a switch forgets the branches unless they are frozen, and makes a gap. */
#define PMCPIN_BRANCHES_NO_HISTORY (1U << 10)

#define PMCPIN_BRANCH_PREDICTED	   (1U << 0)
#define PMCPIN_BRANCH_MISPREDICTED (1U << 1) /* with neither, it is not known */
#define PMCPIN_BRANCH_AFTER_GAP	   (1U << 2) /* branches just before this one are missing */

/**
 * struct pmcpin_branch - a branch that was taken
 * @from: its address; on AMD, perhaps that of the instruction fused with it
 * @to: its target
 * @cycles: since the entry before, at most 65,535; zero if that is not known
 * @flags: PMCPIN_BRANCH_*
 */
struct pmcpin_branch {
	__aligned_u64 from;
	__aligned_u64 to;
	__u32 cycles;
	__u32 flags;
};

#define PMCPIN_SNAPSHOT_FROZEN (1U << 0) /* it ends at a FREEZE */
#define PMCPIN_SNAPSHOT_GAP    (1U << 1) /* the very last branches are missing */

/*
 * The request's flags for no more than the newest @n, which is evaluated twice. One that is
 * negative or above the depth gives all. Later snapshots lose nothing.
 */
#define PMCPIN_SNAPSHOT_NEWEST(n)   (((n) + 0ULL < 255 ? (n) + 1U : 255U) << 8)
#define PMCPIN_SNAPSHOT_NEWEST_MASK 0xff00U

/**
 * struct pmcpin_branches - the answer to %PMCPIN_IOC_SNAPSHOT
 * @request: no flags, or PMCPIN_SNAPSHOT_NEWEST()
 * @nr: the entries of @entries in use
 * @filter: PMCPIN_BRANCHES_*, with what was implied
 * @flags: PMCPIN_SNAPSHOT_*
 * @reserved: zero
 * @entries: the newest first
 *
 * A debug exception, a tool, running a virtual CPU or a FREEZE makes a gap. A call stack
 * starts empty after one.
 */
struct pmcpin_branches {
	struct pmcpin_request request;
	__u32 nr;
	__u32 filter;
	__u32 flags;
	__u32 reserved;
	struct pmcpin_branch entries[PMCPIN_MAX_BRANCHES];
};

/* Record anew with the filter in the flags, or with none no more. struct pmcpin_request. */
#define PMCPIN_IOC_BRANCHES PMCPIN_IOC_REQUEST(9)
/* Read what has been recorded, and go on. struct pmcpin_branches. */
#define PMCPIN_IOC_SNAPSHOT PMCPIN_IOC_REQUEST(10)

/* Pause recording, and go on. They take the argument 0; EINVAL unless the set records branches. */
#define PMCPIN_IOC_FREEZE _IO(PMCPIN_IOC_TYPE, 11)
#define PMCPIN_IOC_RESUME _IO(PMCPIN_IOC_TYPE, 12)

#endif /* _UAPI_LINUX_PMCPIN_BRANCHES_H */
