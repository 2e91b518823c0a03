/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR MIT) */
/*
 * The interface of /dev/pmcpin.
 *
 * One open file holds one set: events, each pinned to a counter. CONFIGURE
 * names them, ATTACH binds them to the calling thread and lets it use rdpmc,
 * and mmap() shows the set's page. The set ends with DESTROY, or after the
 * last close() and munmap() of its file. Requests other than INFO and TOTALS
 * fail with EBADF unless the file is open for writing.
 *
 * A set counts its threads wherever they run, or, with PMCPIN_WHOLE_CPU,
 * everything that runs on some CPUs. Each CPU serves one sort at a time.
 *
 * <linux/pmcpin/branches.h> adds recording branches, and <linux/pmcpin/pebs.h> sampling.
 *
 * Structures have one layout for 32-bit and 64-bit callers, and grow at the
 * end. Input that the module does not know must be zero.
 */
#ifndef _UAPI_LINUX_PMCPIN_H
#define _UAPI_LINUX_PMCPIN_H

#include <linux/ioctl.h>
#include <linux/pmcpin/reasons.h>
#include <linux/types.h>

#define PMCPIN_DEVICE "/dev/pmcpin"

/* Files with a list of CPUs, which may be empty: those of cpus=, and those of whole-CPU sets. */
#define PMCPIN_HELD_CPUS    "/sys/module/pmcpin/parameters/cpus"
#define PMCPIN_COUNTED_CPUS "/sys/class/misc/pmcpin/counted_cpus"

#define PMCPIN_MAX_COUNTERS   32    /* in a set */
#define PMCPIN_MAX_SETS	      8192  /* on a machine */
#define PMCPIN_MAX_INHERITORS 65536 /* alive at once, in a set */
#define PMCPIN_MAX_CORE_TYPES 4

/* A counter is named by the ECX with which rdpmc reads it. */
#define PMCPIN_PMC(n)	(0U + (n))
#define PMCPIN_FIXED(n) (0x40000000U + (n))

/*
 * Intel's topdown registers. Each byte of the metrics is a share of the slots,
 * in 255ths. It is not a count, so never subtract two of them. A set that has
 * it must have the slots too, and takes no preset for either.
 */
#define PMCPIN_SLOTS   PMCPIN_FIXED(3)
#define PMCPIN_METRICS 0x20000000U

/* The cores of a hybrid CPU, with perf's names. Elsewhere the type is zero. */
#define PMCPIN_CPU_CORE	    1
#define PMCPIN_CPU_ATOM	    2
#define PMCPIN_CPU_LOWPOWER 3

/**
 * struct pmcpin_request - the start of every request's argument
 * @size: in: the size of the caller's structure; what the module does not know of an answer is zero
 * @flags: in: as each request defines
 * @reason: out: after a refusal, an &enum pmcpin_reason
 * @index: out: the counter that @reason is about, or what else it says that it is; or -1
 */
struct pmcpin_request {
	__u32 size;
	__u32 flags;
	__u32 reason;
	__s32 index;
};

#define PMCPIN_VENDOR_INTEL 1
#define PMCPIN_VENDOR_AMD   2

#define PMCPIN_FEATURE_GLOBAL_CONTROL (1U << 0) /* one write starts or stops a set */
#define PMCPIN_FEATURE_FULL_WIDTH     (1U << 1) /* counters are restored whole */
#define PMCPIN_FEATURE_HYPERVISOR     (1U << 2) /* this machine is a guest */
#define PMCPIN_FEATURE_STARVES_PERF   (1U << 3) /* beside a set, perf's events open but pause */
#define PMCPIN_FEATURE_HOLDS_CPUS     (1U << 4) /* sets count on PMCPIN_HELD_CPUS, perf elsewhere */

#define PMCPIN_CORE_TOPDOWN_1 (1U << 0) /* PMCPIN_METRICS exists, with its low four bytes */
#define PMCPIN_CORE_TOPDOWN_2 (1U << 1) /* and with the high four */
#define PMCPIN_CORE_PAIRS     (1U << 2) /* AMD's event 3 takes an even counter and the next */
#define PMCPIN_CORE_AUX	      (1U << 3) /* its auxiliary registers are known */
#define PMCPIN_CORE_TSX	      (1U << 4) /* PMC3 is left out, since transactions may use it */
#define PMCPIN_CORE_SIBLING   (1U << 5) /* events 0xd0 to 0xd3 are refused */

/**
 * struct pmcpin_core_info - the counters of one type of core
 * @config_bits: the bits that &pmcpin_counter.config may have
 * @type: PMCPIN_CPU_*, or zero if the CPU is not hybrid
 * @general: bit n is set if PMCPIN_PMC(n) exists
 * @fixed: bit n is set if PMCPIN_FIXED(n) exists
 * @general_withheld: those of @general that are known to be in use by others
 * @fixed_withheld: those of @fixed that are known to be in use by others
 * @general_width: the bits that are valid in a difference of two reads
 * @fixed_width: the same for fixed counters
 * @features: PMCPIN_CORE_*
 * @general_sampling: those of @general that can sample
 * @fixed_sampling: those of @fixed that can
 * @nr_unbacked: in a guest, for how many of @general the host had no counter at the latest
 *	trial; a set may use any of them, but that many fewer at once
 * @fixed_displaced: those of @fixed that then take the place of a general counter
 * @reserved: zero
 */
struct pmcpin_core_info {
	__aligned_u64 config_bits;
	__u32 type;
	__u32 general;
	__u32 fixed;
	__u32 general_withheld;
	__u32 fixed_withheld;
	__u16 general_width;
	__u16 fixed_width;
	__u32 features;
	__u32 general_sampling;
	__u32 fixed_sampling;
	__u32 nr_unbacked;
	__u32 fixed_displaced;
	__u32 reserved[3];
};

#define PMCPIN_LBR_LEGACY	 1
#define PMCPIN_LBR_ARCHITECTURAL 2
#define PMCPIN_LBR_AMD_V2	 3

#define PMCPIN_LBR_PREDICTIONS (1U << 0) /* entries say whether the branch was predicted */
#define PMCPIN_LBR_CYCLES      (1U << 1) /* and how long it took to get there */

/**
 * struct pmcpin_lbr_info - the CPU's stack of last branch records
 * @reason: zero if branches can be recorded; else an &enum pmcpin_reason, and the rest is zero
 * @kind: PMCPIN_LBR_LEGACY, _ARCHITECTURAL or _AMD_V2
 * @depth: the entries that a snapshot can have
 * @filters: the PMCPIN_BRANCHES_* that it supports
 * @features: PMCPIN_LBR_PREDICTIONS and _CYCLES
 * @format: of a legacy stack, as in IA32_PERF_CAPABILITIES
 * @tos_msr: has the index of the newest entry; zero where that is always entry 0
 * @from_msr: entry 0's source
 * @to_msr: its target
 * @info_msr: its other details; zero if there is none
 * @msr_stride: from each of those three to the next entry's
 * @reserved: zero
 */
struct pmcpin_lbr_info {
	__u32 reason;
	__u32 kind;
	__u32 depth;
	__u32 filters;
	__u32 features;
	__u32 format;
	__u32 tos_msr;
	__u32 from_msr;
	__u32 to_msr;
	__u32 info_msr;
	__u32 msr_stride;
	__u32 reserved;
};

/**
 * struct pmcpin_pebs_info - precise sampling
 * @reason: zero if counters can sample; else an &enum pmcpin_reason
 * @format: of the CPU's records, as in IA32_PERF_CAPABILITIES, if the module has looked
 * @min_period: the shortest period; some events need a longer one
 * @max_counters: how many counters of a set may sample, on each type of core
 */
struct pmcpin_pebs_info {
	__u32 reason;
	__u32 format;
	__u32 min_period;
	__u32 max_counters;
};

#define PMCPIN_INFO_SIZE_VER0 320 /* the least that is accepted: up to nr_cpu_sets */

/**
 * struct pmcpin_info - the answer to %PMCPIN_IOC_INFO
 * @request: no flags
 * @features: PMCPIN_FEATURE_*
 * @vendor: PMCPIN_VENDOR_*
 * @family: of the CPU, as in /proc/cpuinfo
 * @model: likewise
 * @stepping: likewise
 * @pmu_version: Intel's perfmon version; on AMD 2 with PerfMonV2, else 1
 * @nr_sets: sets on this machine; without cpus=, perf counts nothing while there is one
 * @nr_core_types: the entries of @cores in use
 * @granted: 1 if the calling thread is in a set that lets it use rdpmc; else 0
 * @cores: the counters, in the order of their types
 * @caller_type: the type of all the cores that the caller may run on, or zero
 * @nr_cpu_sets: those of @nr_sets that count whole CPUs
 * @lbr: the branch stack
 * @pebs: precise sampling
 */
struct pmcpin_info {
	struct pmcpin_request request;
	__aligned_u64 features;
	__u32 vendor;
	__u32 family;
	__u32 model;
	__u32 stepping;
	__u32 pmu_version;
	__u32 nr_sets;
	__u32 nr_core_types;
	__u32 granted;
	struct pmcpin_core_info cores[PMCPIN_MAX_CORE_TYPES];
	__u32 caller_type;
	__u32 nr_cpu_sets;
	struct pmcpin_lbr_info lbr;
	struct pmcpin_pebs_info pebs;
};

#define PMCPIN_COUNT_USER   (1U << 0) /* implied unless KERNEL is given */
#define PMCPIN_COUNT_KERNEL (1U << 1)
#define PMCPIN_COUNT_PRESET (1U << 2)
#define PMCPIN_COUNT_SAMPLE (1U << 3) /* excludes KERNEL and PRESET */

#define PMCPIN_MAX_PERIOD 0x7fffffff

/*
 * The type of core that an event is for. On a hybrid CPU, an event without one
 * takes the type that the caller, or a whole-CPU set, is confined to.
 */
#define PMCPIN_COUNT_ON(type)	 ((__u32)(type) << 8)
#define PMCPIN_COUNT_TYPE(flags) ((flags) >> 8 & 0xf)

/**
 * struct pmcpin_counter - one event on one counter
 * @ecx: PMCPIN_PMC(n), PMCPIN_FIXED(n) or %PMCPIN_METRICS
 * @flags: PMCPIN_COUNT_*
 * @config: the event selector without its USR, OS, INT and EN bits; zero on other counters
 * @aux: the value of the auxiliary register that the event counts by; zero if it has none
 * @preset: with %PMCPIN_COUNT_PRESET, what the register starts from; with
 *	%PMCPIN_COUNT_SAMPLE, the events from one sample to the next; else zero
 *
 * Without a preset the register starts far from zero, which is how the module
 * notices that somebody cleared it. Counts never include the start value.
 */
struct pmcpin_counter {
	__u32 ecx;
	__u32 flags;
	__aligned_u64 config;
	__aligned_u64 aux;
	__aligned_u64 preset;
};

#define PMCPIN_STOPPED	     (1U << 0) /* do not count until START */
#define PMCPIN_DETACHED	     (1U << 1) /* leave attaching to a later ATTACH */
#define PMCPIN_INHERIT	     (1U << 2) /* new threads and children count too */
#define PMCPIN_KEEP_ON_EXEC  (1U << 3) /* unless the program is set-uid or unreadable */
#define PMCPIN_START_ON_EXEC (1U << 4) /* needs KEEP_ON_EXEC, excludes STOPPED */
#define PMCPIN_NO_RDPMC	     (1U << 5) /* count for TOTALS alone: no thread is granted rdpmc */
#define PMCPIN_WHOLE_CPU     (1U << 6) /* excludes INHERIT and both of the _EXEC flags */
#define PMCPIN_SAMPLES	     (1U << 7) /* only on the page: some counter samples */

/**
 * struct pmcpin_config - the argument of %PMCPIN_IOC_CONFIGURE and %PMCPIN_IOC_CHANGE
 * @request: for CONFIGURE, any flags from %PMCPIN_STOPPED to %PMCPIN_WHOLE_CPU; for CHANGE, none
 * @counters: the address of an array of &struct pmcpin_counter
 * @counter_size: the size of one element
 * @nr_counters: the number of elements
 * @max_inheritors: with %PMCPIN_INHERIT, how many may be alive at once; else zero
 * @cpus_size: with %PMCPIN_WHOLE_CPU, the bytes at @cpus, at most 4,096; else zero
 * @cpus: with %PMCPIN_WHOLE_CPU, the address of a mask as for sched_setaffinity(); else zero
 *
 * A whole-CPU set counts from CONFIGURE on, with or without a thread. A thread
 * that attaches must be confined to one of its CPUs, whose counters it then reads.
 */
struct pmcpin_config {
	struct pmcpin_request request;
	__aligned_u64 counters;
	__u32 counter_size;
	__u32 nr_counters;
	__u32 max_inheritors;
	__u32 cpus_size;
	__aligned_u64 cpus;
};

/* Why counts cannot be trusted. These bits stay until RESET or CHANGE. */
#define PMCPIN_DISTURBED_COUNTER   (1U << 0) /* a running counter was overwritten */
#define PMCPIN_DISTURBED_SELECTOR  (1U << 1) /* a CPU that the set ran on was reprogrammed */
#define PMCPIN_DISTURBED_WITHHELD  (1U << 2) /* it reached a CPU where a counter is taken */
#define PMCPIN_DISTURBED_CORE_TYPE (1U << 3) /* incomplete: it ran on another type of core */
#define PMCPIN_DISTURBED_ELSEWHERE (1U << 4) /* the thread of a whole-CPU set left its CPU */
#define PMCPIN_DISTURBED_GUEST	   (1U << 5) /* a thread that samples ran a virtual CPU */
#define PMCPIN_DISTURBED_GAP	   (1U << 6) /* it ran unsaved for long enough to wrap */
#define PMCPIN_DISTURBED_UNBACKED  (1U << 7) /* the hypervisor's host took a counter from it */
#define PMCPIN_DISTURBED_NOT_HELD  (1U << 8) /* incomplete: it ran on a CPU that is left to perf */
#define PMCPIN_DISTURBED_CPU_SET   (1U << 9) /* incomplete: it ran on a whole-CPU set's CPU */

/**
 * struct pmcpin_tallies - what interrupted a thread
 * @kernel_entries: returns to user mode: system calls, faults and interrupts
 * @switches: times that it left a CPU
 * @migrations: times that it came back on another
 *
 * NMIs, SMIs and VM exits do not show.
 */
struct pmcpin_tallies {
	__aligned_u64 kernel_entries;
	__aligned_u64 switches;
	__aligned_u64 migrations;
};

#define PMCPIN_TOTALS_OWN (1U << 0) /* only the caller, which has attached, or its CPU */

/**
 * struct pmcpin_totals - the answer to %PMCPIN_IOC_TOTALS
 * @request: PMCPIN_TOTALS_*
 * @nr_counters: the entries of @values in use
 * @nr_threads: threads that are still attached, and a set's whole CPUs; they may add to @values
 * @disturbed: PMCPIN_DISTURBED_*; unless it is zero, @values may be wrong
 * @lost: as &pmcpin_page.lost; unless it is zero, @values is incomplete
 * @values: 64-bit counts over all threads, living or not, or over all the set's CPUs;
 *	for %PMCPIN_METRICS, the shares of all the slots in @values
 * @tallies: over all threads, living or not; zero with %PMCPIN_TOTALS_OWN. STOP and RESET leave
 *	them. With %PMCPIN_START_ON_EXEC, the attached thread's start anew at that exec.
 *	A whole-CPU set has only that thread's. They go on after DESTROY until a thread leaves.
 * @faults: with %PMCPIN_INHERIT, the page faults that the threads which have left the set took
 *	in their whole lives, as getrusage() counts them
 * @io_threads: those of io_uring that did not inherit, since no event counts kernel mode;
 *	@tallies and @faults leave them out
 *
 * Counts are added up when a thread leaves a CPU, at this request, and whenever
 * they have gone unsaved for the module's harvest_seconds.
 */
struct pmcpin_totals {
	struct pmcpin_request request;
	__u32 nr_counters;
	__u32 nr_threads;
	__u32 disturbed;
	__u32 lost;
	__aligned_u64 values[PMCPIN_MAX_COUNTERS];
	struct pmcpin_tallies tallies;
	__aligned_u64 faults;
	__aligned_u64 io_threads;
};

/**
 * enum pmcpin_state - where the thread that attaches stands
 * @PMCPIN_STATE_FORKED: this mapping came through fork(), and is all zeros
 * @PMCPIN_STATE_EMPTY: the set is not configured
 * @PMCPIN_STATE_READY: no thread has attached yet
 * @PMCPIN_STATE_RUNNING: the thread is attached and counting
 * @PMCPIN_STATE_STOPPED: it is attached; a grant holds, but what rdpmc gives is unspecified
 * @PMCPIN_STATE_LEFT: it has exited, or left the set at an exec
 * @PMCPIN_STATE_DESTROYED: the set has ended
 */
enum pmcpin_state {
	PMCPIN_STATE_FORKED,
	PMCPIN_STATE_EMPTY,
	PMCPIN_STATE_READY,
	PMCPIN_STATE_RUNNING,
	PMCPIN_STATE_STOPPED,
	PMCPIN_STATE_LEFT,
	PMCPIN_STATE_DESTROYED,
};

/**
 * struct pmcpin_assignment - one counter of a set, as published
 * @ecx: what rdpmc reads it with
 * @flags: PMCPIN_COUNT_*, with what was implied
 * @mask: the low @width bits
 * @base: the thread's count is (rdpmc - @base) & @mask. A counter that samples goes
 *	back to this at each sample, so only TOTALS has its count.
 * @stopped: stands in for rdpmc while the set is stopped
 * @config: as configured
 * @aux: as configured
 * @width: the bits that are valid in a difference of two reads
 * @period: of a counter that samples; else zero
 * @saved: with &pmcpin_page.long_run and a @width over 32, the thread's 64-bit count a while
 *	ago. If this is read first, the count is @saved + ((rdpmc - @base - @saved) & @mask).
 * @truncations: with a @width of 32, how many times 2^32 restoring the register has taken off
 *	what rdpmc gives
 */
struct pmcpin_assignment {
	__u32 ecx;
	__u32 flags;
	__aligned_u64 mask;
	__aligned_u64 base;
	__aligned_u64 stopped;
	__aligned_u64 config;
	__aligned_u64 aux;
	__u32 width;
	__u32 period;
	union {
		__aligned_u64 saved;
		__u32 truncations;
	};
};

/**
 * struct pmcpin_page - what mmap() shows: one page at offset 0, shared and read-only
 * @state: an &enum pmcpin_state
 * @nr_counters: the entries of @counters in use
 * @disturbed: PMCPIN_DISTURBED_*
 * @lost: threads that should be counted and are not, because &pmcpin_config.max_inheritors
 *	was reached or a set-uid or unreadable program was executed; RESET leaves it
 * @tallies: of the thread that attached
 * @flags: those of %PMCPIN_IOC_CONFIGURE
 * @changes: how often %PMCPIN_IOC_CHANGE has replaced the events
 * @frozen: 1 while the owner's branches are frozen; else 0
 * @resets: how often %PMCPIN_IOC_RESET has zeroed the counts
 * @long_run: 1 once a count may outgrow &pmcpin_assignment.mask; else 0
 * @unused: zero
 * @drift: since the last reset, the topdown shares of the thread that attached may have drifted
 *	by a 255th of so many slots. They do when the metrics are written back, which
 *	%PMCPIN_NO_RDPMC avoids.
 * @truncated_at: the TSC when any &pmcpin_assignment.truncations last grew; it is written first
 * @total_drift: as @drift, for the totals of all threads or CPUs
 * @reserved: zero
 * @counters: in the order in which they were configured
 *
 * Only the attached thread's own requests change the assignment, so that
 * thread needs no lock to read it. A forked child sees zeros, so that it can
 * tell without a system call that the counters are not its own; it may map the
 * file anew.
 */
struct pmcpin_page {
	__u32 state;
	__u32 nr_counters;
	__u32 disturbed;
	__u32 lost;
	struct pmcpin_tallies tallies;
	__u32 flags;
	__u32 changes;
	__u32 frozen;
	__u32 resets;
	__u32 long_run;
	__u32 unused;
	__aligned_u64 drift;
	__aligned_u64 truncated_at;
	__aligned_u64 total_drift;
	__u32 reserved[10];
	struct pmcpin_assignment counters[PMCPIN_MAX_COUNTERS];
};

/* The number holds the size of the common header only, so it stays as structures grow. */
#define PMCPIN_IOC_TYPE	      0xbd
#define PMCPIN_IOC_REQUEST(n) _IOWR(PMCPIN_IOC_TYPE, n, struct pmcpin_request)

/* Describe the machine: struct pmcpin_info. */
#define PMCPIN_IOC_INFO PMCPIN_IOC_REQUEST(0)
/* Once per file: pin the events and attach the caller. struct pmcpin_config. */
#define PMCPIN_IOC_CONFIGURE PMCPIN_IOC_REQUEST(1)
/* Once, after CONFIGURE with PMCPIN_DETACHED: struct pmcpin_request, no flags. */
#define PMCPIN_IOC_ATTACH PMCPIN_IOC_REQUEST(2)
/*
 * Replace the events and count from zero; not with INHERIT or WHOLE_CPU, nor from or to
 * events that sample. struct pmcpin_config.
 */
#define PMCPIN_IOC_CHANGE PMCPIN_IOC_REQUEST(3)
/* For any holder of the file. Interrupts the CPUs that the set ran on. struct pmcpin_totals. */
#define PMCPIN_IOC_TOTALS PMCPIN_IOC_REQUEST(4)

/*
 * Start counting, stop it, zero the counts, and end the set. These take the argument 0.
 * Like CHANGE, they fail with EPERM unless they come from the thread that attached. While
 * there is none, DESTROY is open to all, and so are the others for a whole-CPU set.
 */
#define PMCPIN_IOC_START   _IO(PMCPIN_IOC_TYPE, 5)
#define PMCPIN_IOC_STOP	   _IO(PMCPIN_IOC_TYPE, 6)
#define PMCPIN_IOC_RESET   _IO(PMCPIN_IOC_TYPE, 7)
#define PMCPIN_IOC_DESTROY _IO(PMCPIN_IOC_TYPE, 8)

#endif /* _UAPI_LINUX_PMCPIN_H */
