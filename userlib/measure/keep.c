// SPDX-License-Identifier: MIT
/* Which samples a recorder keeps, and in which rows. */
#include "recorder.h"

/* From here to pmcpin_recorder_at_limit(), everything runs on the hot path. */

static inline bool is_plain(const struct recorder *recorder, const struct pmcpin_raw_sample *raw)
{
	return raw->condition == recorder->head.plain && !raw->kernel_entries &&
	       pmcpin_is_owner(&recorder->hot);
}

/* Without counts a sample has no rank by an event, though it may have been among the worst. */
static char *drop(struct recorder *recorder, char *row)
{
	if (recorder->worst_by != BY_TICKS)
		recorder->rowless.samples[cause_of(recorder, (const void *)row)]++;
	recorder->dropped++;
	return row;
}

/* Returns a row that is free. Rows never move: the heap points at them. */
static char *add_to_heap(struct recorder *recorder, struct ranked new)
{
	struct ranked *heap = recorder->heap;
	size_t at = 0, nr = recorder->nr_ranked;
	char *evicted = heap[0].row;

	if (nr < recorder->capacity) {
		for (at = nr; at && heap[(at - 1) / 2].key > new.key; at = (at - 1) / 2)
			heap[at] = heap[(at - 1) / 2];
		heap[at] = new;
		return row_at(recorder, ++recorder->nr_ranked);
	}

	if (new.key <= heap[0].key)
		return drop(recorder, new.row);
	for (size_t child = 1; child < nr; at = child, child = 2 * at + 1) {
		child += child + 1 < nr && heap[child + 1].key < heap[child].key;
		if (heap[child].key >= new.key)
			break;
		heap[at] = heap[child];
	}
	heap[at] = new;
	return drop(recorder, evicted);
}

/* Keeps or drops a sample. Returns the row for the next. */
static char *keep_or_drop(struct recorder *recorder, char *row)
{
	const struct pmcpin_raw_sample *raw = (const void *)row;
	char *next = row + recorder->hot.stride;

	if (recorder->keep == PMCPIN_KEEP_WORST_CLEAN && raw->kernel_entries) {
		recorder->dropped++;
		return row;
	}
	if (keeps_worst(recorder->keep))
		return add_to_heap(recorder,
				   (struct ranked){ value_of(recorder, raw, recorder->worst_by),
						    row });
	if (next <= row_at(recorder, recorder->capacity))
		return next;
	if (recorder->keep == PMCPIN_KEEP_LATEST) {
		recorder->wraps++;
		return recorder->rows;
	}
	recorder->dropped++;
	return row_at(recorder, recorder->capacity);
}

bool pmcpin_finish_sample(struct recorder *recorder, struct pmcpin_raw_sample *raw)
{
	char *row = (char *)raw;
	enum cause cause = CAUSE_NONE;

	if (recorder->checks_each || !raw->tsc[0] || !is_plain(recorder, raw)) {
		cause = pmcpin_find_cause(recorder, raw);
		set_cause(recorder, raw, cause);
	}
	if (cause == CAUSE_OTHER_SET)
		recorder->foreign++;
	else if (cause == CAUSE_UNPAIRED)
		recorder->rowless.samples[cause]++;
	else
		row = keep_or_drop(recorder, row);
	pmcpin_open_row(&recorder->hot, row);
	return cause < CAUSE_OTHER_SET;
}

void pmcpin_recorder_at_limit(struct pmcpin_recorder *hot)
{
	pmcpin_finish_sample((struct recorder *)hot, (void *)((char *)hot->next - hot->stride));
}

void pmcpin_record_drop_foreign(struct pmcpin_recorder *recorder)
{
	/* An empty owner in C++ has a recorder that is only a head. */
	if (recorder->stride)
		((struct recorder *)recorder)->foreign++;
}

void pmcpin_recorder_rerank(struct recorder *recorder)
{
	if (!recorder->nr_ranked || recorder->worst_by == BY_TICKS)
		return;
	for (struct ranked *at = recorder->heap; at < recorder->heap + recorder->nr_ranked; at++)
		at->key = value_of(recorder, (const void *)at->row, recorder->worst_by);
	qsort(recorder->heap, recorder->nr_ranked, sizeof(*recorder->heap), compare_u64);
}

static size_t next_index(const struct recorder *recorder)
{
	return ((char *)recorder->hot.next - recorder->rows) / recorder->hot.stride;
}

uint64_t pmcpin_recorder_count(const struct pmcpin_recorder *recorder)
{
	const struct recorder *whole = recorder_of(recorder);

	if (keeps_worst(whole->keep))
		return whole->nr_ranked;
	return whole->wraps ? whole->capacity : next_index(whole);
}

uint64_t pmcpin_recorder_dropped(const struct pmcpin_recorder *recorder)
{
	const struct recorder *whole = recorder_of(recorder);
	uint64_t dropped = whole->dropped + whole->foreign + whole->rowless.samples[CAUSE_UNPAIRED];

	if (!whole->wraps)
		return dropped;
	return dropped + whole->wraps * (whole->capacity + 1) + next_index(whole) - whole->capacity;
}

struct pmcpin_raw_sample *pmcpin_recorder_row(const struct recorder *recorder, size_t index)
{
	if (keeps_worst(recorder->keep))
		return (void *)recorder->heap[index].row;
	if (recorder->wraps)
		index = (next_index(recorder) + 1 + index) % (recorder->capacity + 1);
	return (void *)row_at(recorder, index);
}
