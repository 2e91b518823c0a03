/* SPDX-License-Identifier: GPL-2.0 */
/* From the records that the CPU writes to those of the ring. Nothing here touches hardware. */
#ifndef PMCPIN_PEBS_RECORDS_H
#define PMCPIN_PEBS_RECORDS_H

#include "pebs.h"
#include "ring.h"

/**
 * struct pmcpin_decoder - what one thread's records mean, while it is on a CPU
 * @rb: where they go
 * @counters: those that sample
 * @bad_record: a record named none of them, or was malformed
 * @pid: as in a record
 * @tid: likewise
 * @execs: likewise
 * @cpu: likewise
 * @of: by counter: its index and fields, as in a record, and how many records it has had
 */
struct pmcpin_decoder {
	struct pmcpin_rb *rb;
	u64 counters;
	bool bad_record;
	u32 pid, tid, execs, cpu;
	struct {
		u16 index;
		u16 fields;
		u64 records;
	} of[PMU_METRICS];
};

size_t pmcpin_record_size(bool with_memory);
void pmcpin_records_decode(struct pmcpin_decoder *decoder, const void *at, const void *end);

#endif /* PMCPIN_PEBS_RECORDS_H */
