/* SPDX-License-Identifier: GPL-2.0 */
/* How a request is refused. */
#ifndef PMCPIN_REFUSAL_H
#define PMCPIN_REFUSAL_H

#include <linux/capability.h>
#include <linux/errno.h>
#include <linux/pmcpin.h>
#include <linux/security.h>

/* Records @reason for user space, and returns the errno that goes with it. */
static inline int pmcpin_refuse(struct pmcpin_request *request, enum pmcpin_reason reason)
{
	request->reason = reason;

	switch (reason) {
	case PMCPIN_REASON_NOT_OWNER:
	case PMCPIN_REASON_LOCKDOWN:
		return -EPERM;
	case PMCPIN_REASON_PRIVILEGE:
		return -EACCES;
	case PMCPIN_REASON_NR_SETS:
	case PMCPIN_REASON_UNBACKED:
		return -ENOSPC;
	case PMCPIN_REASON_WITHHELD:
	case PMCPIN_REASON_THREAD_BUSY:
	case PMCPIN_REASON_PMU_BUSY:
	case PMCPIN_REASON_CPU_BUSY:
	case PMCPIN_REASON_THREAD_SETS:
	case PMCPIN_REASON_CPU_SETS:
		return -EBUSY;
	case PMCPIN_REASON_EVENT:
	case PMCPIN_REASON_PMU_SHARED:
	case PMCPIN_REASON_ABSENT:
	case PMCPIN_REASON_TSX:
	case PMCPIN_REASON_SIBLING:
	case PMCPIN_REASON_USER_ONLY:
	case PMCPIN_REASON_AUX_UNKNOWN:
	case PMCPIN_REASON_NEEDS_PEBS:
	case PMCPIN_REASON_LBR_OFF:
	case PMCPIN_REASON_NO_LBR:
	case PMCPIN_REASON_BRANCH_FILTER:
	case PMCPIN_REASON_PEBS_OFF ... PMCPIN_REASON_PEBS_KPTI:
	case PMCPIN_REASON_PEBS_GUEST:
	case PMCPIN_REASON_NOT_PRECISE:
	case PMCPIN_REASON_ONE_SAMPLER:
		return -EOPNOTSUPP;
	case PMCPIN_REASON_PMU_DEAD:
		return -ENODEV;
	default:
		return -EINVAL;
	}
}

/* @index is the counter, the CPU or the filter's bit that @reason is about. */
static inline int pmcpin_refuse_at(struct pmcpin_request *request, enum pmcpin_reason reason,
				   int index)
{
	request->index = index;
	return pmcpin_refuse(request, reason);
}

/* For what shows the kernel's doings, or other users'. */
static inline int pmcpin_check_privilege(struct pmcpin_request *request, int index)
{
	if (!perfmon_capable())
		return pmcpin_refuse_at(request, PMCPIN_REASON_PRIVILEGE, index);
	if (security_locked_down(LOCKDOWN_PERF))
		return pmcpin_refuse_at(request, PMCPIN_REASON_LOCKDOWN, index);
	return 0;
}

#endif /* PMCPIN_REFUSAL_H */
