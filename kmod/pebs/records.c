// SPDX-License-Identifier: GPL-2.0
/* The formats of PEBS records: 2 and 3, whose size is fixed, and the adaptive ones. */

#include <linux/bitfield.h>

#include "records.h"

#define HEADER_MEMORY BIT_ULL(0)
#define HEADER_SIZE   GENMASK_ULL(63, 48)

#define SPLIT_ACCESS_LATENCY GENMASK_ULL(47, 32)

struct memory {
	u64 address;
	u64 source;
	u64 latency;
};

/* Format 2 ends before the TSC, and its counters are merely those that had overflowed. */
struct fixed_record {
	u64 registers[18];
	u64 counters;
	struct memory memory;
	u64 ip;
	u64 transaction;
	u64 tsc;
};

/* It ends after the TSC unless the header says otherwise. */
struct adaptive_record {
	u64 header;
	u64 ip;
	u64 counters;
	u64 tsc;
	struct memory memory;
	u64 transaction;
};

/* Of the largest record that a set can cause. */
size_t pmcpin_record_size(bool with_memory)
{
	if (pmcpin_pebs.info.format < PEBS_FORMAT_EXACT)
		return offsetof(struct fixed_record, tsc);
	if (pmcpin_pebs.info.format < PEBS_FORMAT_ADAPTIVE)
		return sizeof(struct fixed_record);
	return with_memory ? sizeof(struct adaptive_record) :
			     offsetof(struct adaptive_record, memory);
}

static bool is_kernel(u64 address)
{
	return (s64)address < 0;
}

static void add_access(struct pmcpin_pebs_record *record, u16 fields, const struct memory *memory)
{
	/* User mode too reaches the kernel's data, such as its descriptor tables. */
	if (!memory || !memory->address || is_kernel(memory->address))
		return;
	record->fields = fields;
	record->address = memory->address;
	if (fields & PMCPIN_PEBS_SOURCE)
		record->source = memory->source;
	if (fields & PMCPIN_PEBS_LATENCY)
		record->latency = pmcpin_pebs.split_latency ?
					  FIELD_GET(SPLIT_ACCESS_LATENCY, memory->latency) :
					  memory->latency;
}

/* Gives a record to each of the counters that it names. */
static __always_inline void deliver(struct pmcpin_decoder *decoder, u64 named, u64 ip, u64 tsc,
				    const struct memory *memory)
{
	u64 counters = decoder->counters;
	unsigned int bit;

	/* With one counter there is no doubt, whatever the record says. */
	if (counters & (counters - 1))
		counters &= named;
	if (unlikely(!counters))
		decoder->bad_record = true;

	pmcpin_for_each_bit(bit, counters) {
		u16 index = decoder->of[bit].index, fields = decoder->of[bit].fields;
		struct pmcpin_pebs_record *record;

		decoder->of[bit].records++;
		/* An event that is not precise is recorded at the next opportunity, in any mode. */
		if (unlikely(is_kernel(ip))) {
			pmcpin_rb_skid(decoder->rb, index);
			continue;
		}
		record = pmcpin_rb_next(decoder->rb);
		if (unlikely(!record)) {
			pmcpin_rb_lose(decoder->rb, index, 1);
			continue;
		}
		*record = (struct pmcpin_pebs_record){
			.ip = ip,
			.tsc = tsc,
			.index = index,
			.fields = fields & PMCPIN_PEBS_TSC,
			.pid = decoder->pid,
			.tid = decoder->tid,
			.execs = decoder->execs,
			.cpu = decoder->cpu,
		};
		if (fields & PMCPIN_PEBS_ADDRESS)
			add_access(record, fields, memory);
	}
}

static const void *decode_fixed(struct pmcpin_decoder *decoder, const void *at, const void *end)
{
	size_t size = pmcpin_record_size(true);

	for (; at + size <= end; at += size) {
		const struct fixed_record *record = at;

		deliver(decoder, record->counters, record->ip,
			size == sizeof(*record) ? record->tsc : 0, &record->memory);
	}
	return at;
}

static const void *decode_adaptive(struct pmcpin_decoder *decoder, const void *at, const void *end)
{
	while (at < end) {
		const struct adaptive_record *record = at;
		bool with_memory = record->header & HEADER_MEMORY;
		size_t size = FIELD_GET(HEADER_SIZE, record->header);

		if (size < (with_memory ? sizeof(*record) : offsetof(typeof(*record), memory)) ||
		    at + size > end)
			break;
		deliver(decoder, record->counters, record->ip, record->tsc,
			with_memory ? &record->memory : NULL);
		at += size;
	}
	return at;
}

/* Between pmcpin_rb_begin() and _end(). */
void pmcpin_records_decode(struct pmcpin_decoder *decoder, const void *at, const void *end)
{
	if (pmcpin_pebs.info.format >= PEBS_FORMAT_ADAPTIVE)
		at = decode_adaptive(decoder, at, end);
	else
		at = decode_fixed(decoder, at, end);
	if (at != end)
		decoder->bad_record = true;
}
