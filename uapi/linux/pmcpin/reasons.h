/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR MIT) */
/* Why /dev/pmcpin refuses a request. <linux/pmcpin.h> includes this. */
#ifndef _UAPI_LINUX_PMCPIN_REASONS_H
#define _UAPI_LINUX_PMCPIN_REASONS_H

/**
 * enum pmcpin_reason - why a request was refused
 * @PMCPIN_REASON_NONE: the errno says it all
 * @PMCPIN_REASON_MALFORMED: unknown or contradictory flags, or padding in use (EINVAL)
 * @PMCPIN_REASON_ORDER: the request does not fit the state of the set (EINVAL)
 * @PMCPIN_REASON_NOT_OWNER: the caller is not the thread that attached (EPERM)
 * @PMCPIN_REASON_NR_COUNTERS: no counter, or more than %PMCPIN_MAX_COUNTERS (EINVAL)
 * @PMCPIN_REASON_NR_INHERITORS: more than %PMCPIN_MAX_INHERITORS (EINVAL)
 * @PMCPIN_REASON_NR_SETS: %PMCPIN_MAX_SETS exist already (ENOSPC)
 * @PMCPIN_REASON_NO_COUNTER: the CPU has no such counter (EINVAL)
 * @PMCPIN_REASON_COUNTER_TWICE: an earlier event is on the same counter (EINVAL)
 * @PMCPIN_REASON_WITHHELD: firmware or a tool has the counter running (EBUSY)
 * @PMCPIN_REASON_CONFIG: a bit of the encoding is not allowed (EINVAL)
 * @PMCPIN_REASON_EVENT: the encoding is not an event that one core's counter counts (EOPNOTSUPP)
 * @PMCPIN_REASON_PRIVILEGE: seeing kernel mode or a whole CPU needs CAP_PERFMON (EACCES)
 * @PMCPIN_REASON_LOCKDOWN: lockdown forbids seeing those (EPERM)
 * @PMCPIN_REASON_THREAD_BUSY: the thread is attached to another set (EBUSY)
 * @PMCPIN_REASON_PMU_BUSY: perf or the NMI watchdog has a hardware event (EBUSY)
 * @PMCPIN_REASON_PMU_SHARED: perf cannot be kept off this PMU (EOPNOTSUPP)
 * @PMCPIN_REASON_PMU_DEAD: the PMU advertises counters that do not count (ENODEV)
 * @PMCPIN_REASON_TSX: transactions may overwrite this counter (EOPNOTSUPP)
 * @PMCPIN_REASON_SIBLING: the event corrupts the sibling hyperthread's counter (EOPNOTSUPP)
 * @PMCPIN_REASON_PAIR: the event needs an even counter, and the next one free (EINVAL)
 * @PMCPIN_REASON_TOPDOWN: %PMCPIN_METRICS lacks %PMCPIN_SLOTS in the same modes, or one
 *	of them has a preset (EINVAL)
 * @PMCPIN_REASON_AUX_VALUE: the event takes no auxiliary value, needs one, or has one
 *	that its register does not accept (EINVAL)
 * @PMCPIN_REASON_AUX_SHARED: an earlier event has another value in the same register (EINVAL)
 * @PMCPIN_REASON_AUX_UNKNOWN: the auxiliary registers of this model are not known (EOPNOTSUPP)
 * @PMCPIN_REASON_NEEDS_PEBS: the event counts only while it is sampled (EOPNOTSUPP)
 * @PMCPIN_REASON_NO_CORE_TYPE: the machine has no core of this type (EINVAL)
 * @PMCPIN_REASON_WHICH_CORE_TYPE: the event names no type of core, and the caller or the
 *	chosen CPUs are not confined to one (EINVAL)
 * @PMCPIN_REASON_CORE_TYPES: events for several types of core need CONFIGURE with
 *	%PMCPIN_NO_RDPMC, and those of one type must be adjacent (EINVAL)
 * @PMCPIN_REASON_WOULD_FAULT: another type of core lacks the counter, so it needs
 *	%PMCPIN_NO_RDPMC (EINVAL)
 * @PMCPIN_REASON_NO_CPU: no CPU is chosen, or the one in the index is not online (EINVAL)
 * @PMCPIN_REASON_CPU_TYPE: no event is for the type of the CPU in the index (EINVAL)
 * @PMCPIN_REASON_CPU_BUSY: another whole-CPU set has the CPU in the index (EBUSY)
 * @PMCPIN_REASON_NOT_CONFINED: the caller is not confined to one of the set's CPUs (EINVAL)
 * @PMCPIN_REASON_THREAD_SETS: a per-thread set uses the CPU in the index (EBUSY)
 * @PMCPIN_REASON_CPU_SETS: the caller may run on the CPU in the index, which a whole-CPU set
 *	has (EBUSY)
 * @PMCPIN_REASON_ABSENT: CPUID says that this architectural event is missing (EOPNOTSUPP)
 * @PMCPIN_REASON_LBR_OFF: the module was loaded without lbr=1 (EOPNOTSUPP)
 * @PMCPIN_REASON_NO_LBR: the CPU has no branch stack that is known and works (EOPNOTSUPP)
 * @PMCPIN_REASON_BRANCH_FILTER: it cannot record the filter whose bit is in the index (EOPNOTSUPP)
 * @PMCPIN_REASON_NO_BRANCHES: the set does not record branches (EINVAL)
 * @PMCPIN_REASON_PEBS_OFF: the module was loaded without pebs=1 (EOPNOTSUPP)
 * @PMCPIN_REASON_PEBS_AMD: AMD has no PEBS (EOPNOTSUPP)
 * @PMCPIN_REASON_NO_PEBS: this Intel CPU or its hypervisor has none that is usable (EOPNOTSUPP)
 * @PMCPIN_REASON_PEBS_FORMAT: its records are architectural, or of an unknown format (EOPNOTSUPP)
 * @PMCPIN_REASON_PEBS_KPTI: page table isolation hides the buffer from the CPU (EOPNOTSUPP)
 * @PMCPIN_REASON_SAMPLE_MODE: only a thread's user mode can be sampled (EINVAL)
 * @PMCPIN_REASON_PERIOD: the period is out of range, or an erratum forbids it (EINVAL)
 * @PMCPIN_REASON_CANNOT_SAMPLE: this counter cannot sample the event (EINVAL)
 * @PMCPIN_REASON_NOT_PRECISE: no counter can (EOPNOTSUPP)
 * @PMCPIN_REASON_ONE_SAMPLER: records do not name their counter, so one may sample (EOPNOTSUPP)
 * @PMCPIN_REASON_NO_RING: the ring has to be mapped first (EINVAL)
 * @PMCPIN_REASON_USER_ONLY: Broadwell's PMC4 to 7 count nothing without kernel mode (EOPNOTSUPP)
 * @PMCPIN_REASON_UNBACKED: the hypervisor backs too few counters at once (ENOSPC)
 * @PMCPIN_REASON_PEBS_GUEST: a hypervisor may turn sampling off unseen (EOPNOTSUPP)
 * @PMCPIN_REASON_NOT_HELD: the caller may run on the CPU in the index, which cpus= leaves to
 *	perf (EINVAL)
 * @PMCPIN_REASON_CPU_NOT_HELD: a whole-CPU set asks for such a CPU (EINVAL)
 *
 * Values from 0x10000 up are left to user space.
 */
enum pmcpin_reason {
	PMCPIN_REASON_NONE,
	PMCPIN_REASON_MALFORMED,
	PMCPIN_REASON_ORDER,
	PMCPIN_REASON_NOT_OWNER,
	PMCPIN_REASON_NR_COUNTERS,
	PMCPIN_REASON_NR_INHERITORS,
	PMCPIN_REASON_NR_SETS,
	PMCPIN_REASON_NO_COUNTER,
	PMCPIN_REASON_COUNTER_TWICE,
	PMCPIN_REASON_WITHHELD,
	PMCPIN_REASON_CONFIG,
	PMCPIN_REASON_EVENT,
	PMCPIN_REASON_PRIVILEGE,
	PMCPIN_REASON_LOCKDOWN,
	PMCPIN_REASON_THREAD_BUSY,
	PMCPIN_REASON_PMU_BUSY,
	PMCPIN_REASON_PMU_SHARED,
	PMCPIN_REASON_PMU_DEAD,
	PMCPIN_REASON_TSX,
	PMCPIN_REASON_SIBLING,
	PMCPIN_REASON_PAIR,
	PMCPIN_REASON_TOPDOWN,
	PMCPIN_REASON_AUX_VALUE,
	PMCPIN_REASON_AUX_SHARED,
	PMCPIN_REASON_AUX_UNKNOWN,
	PMCPIN_REASON_NEEDS_PEBS,
	PMCPIN_REASON_NO_CORE_TYPE,
	PMCPIN_REASON_WHICH_CORE_TYPE,
	PMCPIN_REASON_CORE_TYPES,
	PMCPIN_REASON_WOULD_FAULT,
	PMCPIN_REASON_NO_CPU,
	PMCPIN_REASON_CPU_TYPE,
	PMCPIN_REASON_CPU_BUSY,
	PMCPIN_REASON_NOT_CONFINED,
	PMCPIN_REASON_THREAD_SETS,
	PMCPIN_REASON_CPU_SETS,
	PMCPIN_REASON_ABSENT,
	PMCPIN_REASON_LBR_OFF,
	PMCPIN_REASON_NO_LBR,
	PMCPIN_REASON_BRANCH_FILTER,
	PMCPIN_REASON_NO_BRANCHES,
	PMCPIN_REASON_PEBS_OFF,
	PMCPIN_REASON_PEBS_AMD,
	PMCPIN_REASON_NO_PEBS,
	PMCPIN_REASON_PEBS_FORMAT,
	PMCPIN_REASON_PEBS_KPTI,
	PMCPIN_REASON_SAMPLE_MODE,
	PMCPIN_REASON_PERIOD,
	PMCPIN_REASON_CANNOT_SAMPLE,
	PMCPIN_REASON_NOT_PRECISE,
	PMCPIN_REASON_ONE_SAMPLER,
	PMCPIN_REASON_NO_RING,
	PMCPIN_REASON_USER_ONLY,
	PMCPIN_REASON_UNBACKED,
	PMCPIN_REASON_PEBS_GUEST,
	PMCPIN_REASON_NOT_HELD,
	PMCPIN_REASON_CPU_NOT_HELD,
};

#endif /* _UAPI_LINUX_PMCPIN_REASONS_H */
