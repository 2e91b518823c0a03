/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR MIT) */
/*
 * Precise samples, by Intel's PEBS.
 *
 * Map the ring, then CONFIGURE with PMCPIN_COUNT_SAMPLE on some counters. The CPU
 * stores their records by itself. They reach the ring in batches, and whenever their
 * thread leaves its CPU, stops or exits, and at DRAIN and TOTALS. Those of one thread
 * are in order.
 *
 * poll() gives POLLIN at the ring's watermark, POLLHUP once the set has ended, and
 * POLLERR if it has no ring.
 */
#ifndef _UAPI_LINUX_PMCPIN_PEBS_H
#define _UAPI_LINUX_PMCPIN_PEBS_H

#include <linux/pmcpin.h>

#define PMCPIN_PEBS_TSC	    (1U << 0)
#define PMCPIN_PEBS_ADDRESS (1U << 1)
#define PMCPIN_PEBS_SOURCE  (1U << 2)
#define PMCPIN_PEBS_LATENCY (1U << 3)

/**
 * struct pmcpin_pebs_record - one sample of one counter
 * @ip: the instruction that caused the event; always in user mode
 * @tsc: the time stamp counter
 * @address: the data that it read or wrote
 * @source: where that was found, as the CPU's model encodes it
 * @latency: of the access, in cycles
 * @index: the counter's place in the set
 * @fields: which of @tsc, @address, @source and @latency it has, as PMCPIN_PEBS_*; others are zero
 * @pid: the process, in the PID namespace of whoever first mapped the ring
 * @tid: the thread, likewise
 * @execs: how often that thread and its forebears have executed a program while in the set
 * @cpu: where it ran
 * @reserved: zero
 */
struct pmcpin_pebs_record {
	__aligned_u64 ip;
	__aligned_u64 tsc;
	__aligned_u64 address;
	__aligned_u64 source;
	__u32 latency;
	__u16 index;
	__u16 fields;
	__u32 pid;
	__u32 tid;
	__u32 execs;
	__u32 cpu;
	__aligned_u64 reserved;
};

#define PMCPIN_RING_OFFSET	  4096
#define PMCPIN_RING_MIN_RECORDS	  64
#define PMCPIN_RING_MAX_RECORDS	  (1U << 24)
#define PMCPIN_RING_SIZE(records) (4096 + (records) * sizeof(struct pmcpin_pebs_record))

/**
 * struct pmcpin_ring - what mmap() shows at %PMCPIN_RING_OFFSET, shared and writable
 * @head: how many records have been written, modulo 2^32; load it with acquire
 * @capacity: the length of @records, a power of two
 * @reserved_1: zero
 * @tail: the reader's: how many it is done with; store it with release
 * @watermark: the reader's: how many unread ones poll() waits for; zero means one
 * @reserved_2: zero
 * @lost: by counter, samples that are missing: the ring was full, or the CPU made no record
 * @skidded: by counter, samples that the CPU took only after the thread had entered the kernel.
 *	They have no record, since its address would be the kernel's, and are no fault
 * @reserved_3: zero
 * @records: record n is at n % @capacity. ISO C++ has no such member; they follow the structure
 *
 * The first mmap() makes the ring, of PMCPIN_RING_SIZE() bytes, and it lasts as long as
 * the file. That fails with ENOMEM if it takes the user beyond RLIMIT_MEMLOCK, unless
 * the caller has CAP_IPC_LOCK, with EINVAL for another size, and with EBUSY if another
 * thread has made the ring meanwhile. RESET leaves the ring, @lost and @skidded alone.
 */
struct pmcpin_ring {
	__u32 head;
	__u32 capacity;
	__u32 reserved_1[30];
	__u32 tail;
	__u32 watermark;
	__u32 reserved_2[30];
	__aligned_u64 lost[PMCPIN_MAX_COUNTERS];
	__aligned_u64 skidded[PMCPIN_MAX_COUNTERS];
	__aligned_u64 reserved_3[416];
#ifndef __cplusplus
	struct pmcpin_pebs_record records[];
#endif
};

/*
 * Bring all records so far into the ring. It takes the argument 0, interrupts as TOTALS does,
 * and fails with EINVAL unless the set samples.
 */
#define PMCPIN_IOC_DRAIN _IO(PMCPIN_IOC_TYPE, 13)

#endif /* _UAPI_LINUX_PMCPIN_PEBS_H */
