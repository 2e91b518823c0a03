// SPDX-License-Identifier: MIT
/* A recorder's rows, and which samples get one. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "options.h"
#include "recorder.h"

#define LINE 64 /* bytes of cache */

static char *row_at(const struct recorder *recorder, size_t index)
{
	return recorder->rows + index * recorder->hot.stride;
}

static inline uint64_t value_of(const struct recorder *recorder,
				const struct pmcpin_raw_sample *raw, unsigned int column)
{
	if (column == BY_TICKS)
		return ticks_of(raw);
	return cause_of(recorder, raw) ? 0 : count_of(recorder, raw, column);
}

uint64_t pmcpin_recorder_value(const struct recorder *recorder, const struct pmcpin_raw_sample *raw,
			       unsigned int column)
{
	return value_of(recorder, raw, column);
}

/* From here to at_limit(), all runs on the hot path. */

static inline bool is_plain(const struct recorder *recorder, const struct pmcpin_raw_sample *raw)
{
	return raw->condition == recorder->head.plain && !raw->kernel_entries &&
	       pmcpin_is_owner(&recorder->hot);
}

/* Without counts a sample has no rank by an event, though it may have been among the worst. */
static char *give_up(struct recorder *recorder, char *row)
{
	if (recorder->worst_by != BY_TICKS)
		recorder->unlisted.samples[cause_of(recorder, (const void *)row)]++;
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
		return give_up(recorder, new.row);
	for (size_t child = 1; child < nr; at = child, child = 2 * at + 1) {
		child += child + 1 < nr && heap[child + 1].key < heap[child].key;
		if (heap[child].key >= new.key)
			break;
		heap[at] = heap[child];
	}
	heap[at] = new;
	return give_up(recorder, evicted);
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
		recorder->laps++;
		return recorder->rows;
	}
	recorder->dropped++;
	return row_at(recorder, recorder->capacity);
}

__attribute__((noinline)) bool pmcpin_settle(struct recorder *recorder,
					     struct pmcpin_raw_sample *raw)
{
	char *row = (char *)raw;
	enum cause cause = CAUSE_NONE;

	if (recorder->narrow || !raw->tsc[0] || !is_plain(recorder, raw)) {
		cause = pmcpin_judge(recorder, raw);
		set_cause(recorder, raw, cause);
	}
	if (cause == CAUSE_OTHER_SET)
		recorder->foreign++;
	else if (cause == CAUSE_UNPAIRED)
		recorder->unlisted.samples[cause]++;
	else
		row = keep_or_drop(recorder, row);
	pmcpin_open_row(&recorder->hot, row);
	return cause < CAUSE_OTHER_SET;
}

/* After a sample has ended, and the recorder has moved on by one row. */
static void at_limit(struct pmcpin_recorder *hot)
{
	struct recorder *recorder = (struct recorder *)hot;
	char *next = hot->next, *row = next - hot->stride;

	if ((uintptr_t)next < recorder->head.full && is_plain(recorder, (const void *)row))
		pmcpin_open_row(hot, next);
	else
		pmcpin_settle(recorder, (void *)row);
}

void pmcpin_record_drop_foreign(struct pmcpin_recorder *recorder)
{
	((struct recorder *)recorder)->foreign++;
}

int pmcpin_by_key(const void *a, const void *b)
{
	uint64_t x = ((const struct ranked *)a)->key, y = ((const struct ranked *)b)->key;

	return (x > y) - (x < y);
}

void pmcpin_recorder_rerank(struct recorder *recorder)
{
	if (!recorder->nr_ranked || recorder->worst_by == BY_TICKS)
		return;
	for (struct ranked *at = recorder->heap; at < recorder->heap + recorder->nr_ranked; at++)
		at->key = value_of(recorder, (const void *)at->row, recorder->worst_by);
	qsort(recorder->heap, recorder->nr_ranked, sizeof(*recorder->heap), pmcpin_by_key);
}

void pmcpin_recorder_clear(struct pmcpin_recorder *recorder)
{
	struct recorder *whole = (struct recorder *)recorder;

	/* Abandon a sample that is under way, so that no end finds its row as begun. */
	set_cause(whole, recorder->next ?: whole->rows, CAUSE_NONE);
	whole->nr_ranked = 0;
	whole->laps = 0;
	whole->dropped = 0;
	whole->unlisted = (struct findings){};
	whole->foreign = 0;
	whole->audit.nr_samples = 0;
	pmcpin_open_row(recorder, whole->rows);
	pmcpin_snapshots_clear(&whole->snapshots);
}

struct moment pmcpin_now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC_RAW, &time);
	return (struct moment){ __builtin_ia32_rdtsc(),
				time.tv_sec * 1000000000ULL + time.tv_nsec };
}

static size_t whole_lines(size_t bytes)
{
	return (bytes + LINE - 1) / LINE * LINE;
}

static struct recorder *map_recorder(size_t stride, unsigned int keep, uint64_t capacity, int *err,
				     struct pmcpin_error *why)
{
	size_t ranked = keeps_worst(keep) ? sizeof(struct ranked) : 0;
	size_t head = sizeof(struct recorder) + LINE + stride;
	struct recorder *recorder;
	void *memory;

	*err = pmcpin_map_in_place(&memory, head, capacity, stride + ranked, "samples", why);
	if (*err)
		return NULL;
	recorder = memory;
	recorder->bytes = head + capacity * (stride + ranked);
	recorder->heap = (struct ranked *)(recorder + 1);
	recorder->rows = (char *)recorder + whole_lines(sizeof(*recorder) + capacity * ranked);
	return recorder;
}

struct recorder *pmcpin_recorder_create(const struct recorded_event *events, unsigned int nr,
					unsigned int keep, uint64_t capacity, int *err,
					struct pmcpin_error *why)
{
	size_t stride = sizeof(struct pmcpin_raw_sample) + nr * sizeof(uint64_t);
	struct recorder *recorder = map_recorder(stride, keep, capacity, err, why);

	if (!recorder)
		return NULL;
	recorder->hot.stride = stride;
	recorder->hot.nr_events = nr;
	recorder->hot.at_limit = at_limit;
	pmcpin_set_brackets(&recorder->hot);
	recorder->keep = keep;
	recorder->kept = 1U << keep;
	recorder->capacity = capacity;
	recorder->longest = UINT64_MAX;
	recorder->made = pmcpin_now();
	pmcpin_recorder_clear(&recorder->hot);

	for (unsigned int i = 0; i < nr; i++) {
		recorder->hot.ecx[i] = events[i].assignment.ecx;
		recorder->events[i].assignment = events[i].assignment;
		recorder->events[i].name = strdup(events[i].name);
		if (!recorder->events[i].name) {
			pmcpin_recorder_free(&recorder->hot);
			*err = pmcpin_fail_system(why, ENOMEM, "allocate a recorder");
			return NULL;
		}
	}
	return recorder;
}

static int check_set(const struct pmcpin_set *set, struct pmcpin_error *why)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];

	if (!set || pmcpin_read(set, values, PMCPIN_MAX_COUNTERS) == -EPERM)
		return pmcpin_fail(why, EPERM, PMCPIN_REASON_NOT_OWNER, -1, "%s; %s",
				   "this thread does not own the set",
				   "give each thread a set and a recorder of its own");
	if (pmcpin_page(set)->flags & PMCPIN_SAMPLES)
		return pmcpin_fail_option(why, "a counter that samples cannot be read bare; %s",
					  "open the set with pmcpin_open()");
	if (pmcpin_page(set)->flags & PMCPIN_NO_RDPMC)
		return pmcpin_fail_option(why, "a recorder reads with rdpmc; %s",
					  "open the set without PMCPIN_NO_RDPMC");
	for (unsigned int i = 0; i < pmcpin_count(set); i++)
		if (pmcpin_ecx(set, i) == PMCPIN_METRICS)
			return fail_metrics(why, i);
	return 0;
}

int pmcpin_find_column(const struct pmcpin_set *set, const char *name, const char *purpose,
		       struct pmcpin_error *why)
{
	if (!name || !strcmp(name, "tsc_ticks"))
		return BY_TICKS;
	for (unsigned int i = 0; i < pmcpin_count(set); i++)
		if (!strcmp(name, pmcpin_name(set, i)))
			return (int)i;
	return pmcpin_fail_option(why, "the set has no event '%.*s' %s; %s '%.*s'", MAX_SHOWN, name,
				  purpose, "name tsc_ticks, or one such as", MAX_SHOWN,
				  pmcpin_name(set, 0));
}

/* Returns the column to rank by, or a negative errno. */
static int check_options(const struct pmcpin_set *set,
			 const struct pmcpin_recorder_options *options, struct pmcpin_error *why)
{
	if (options->keep > PMCPIN_KEEP_WORST_CLEAN)
		return pmcpin_fail_option(why, "there is no way %u to keep samples; use a %s",
					  options->keep, "PMCPIN_KEEP_* constant");
	if (!options->capacity)
		return pmcpin_fail_option(why, "the capacity is 0; say how many samples to keep");
	if (options->worst_by && !keeps_worst(options->keep))
		return pmcpin_fail_option(why, "worst_by would have no effect; %s",
					  "set keep to PMCPIN_KEEP_WORST");
	return pmcpin_find_column(set, options->worst_by, "to rank by", why);
}

int pmcpin_recorder_new(struct pmcpin_recorder **recorder, const struct pmcpin_set *set,
			const struct pmcpin_recorder_options *options, struct pmcpin_error *why)
{
	struct recorded_event events[PMCPIN_MAX_COUNTERS];
	struct pmcpin_recorder_options copy = {};
	struct recorder *made;
	unsigned int nr;
	int column, err;
	uint32_t thread = syscall(SYS_gettid);

	*recorder = NULL;
	err = copy_options(&copy, sizeof(copy), options, RECORDER_OPTIONS_SIZE_VER0, why) ?:
		      check_set(set, why);
	column = err ?: check_options(set, &copy, why);
	if (column < 0)
		return column;

	nr = pmcpin_count(set);
	for (unsigned int i = 0; i < nr; i++) {
		events[i].name = (char *)pmcpin_name(set, i);
		events[i].assignment = pmcpin_page(set)->counters[i];
	}
	made = pmcpin_recorder_create(events, nr, copy.keep, copy.capacity, &err, why);
	if (!made)
		return err;
	pmcpin_watch_page(made, pmcpin_page(set));
	if (!keeps_worst(copy.keep) && !made->narrow)
		made->head.full = (uintptr_t)row_at(made, made->capacity + 1);
	made->worst_by = column;
	for (size_t i = 0; i <= made->capacity; i++)
		*(struct pmcpin_raw_sample *)row_at(made, i) =
			(struct pmcpin_raw_sample){ .condition = made->sound, .thread = thread };

	/* Have our own code paged in as well. */
	((struct pmcpin_raw_sample *)made->rows)->tsc[0] = 1;
	set_cause(made, (void *)made->rows, CAUSE_STOPPED);
	pmcpin_settle(made, (void *)made->rows);
	pmcpin_recorder_clear(&made->hot);
	pmcpin_audit_join(made, set);
	*recorder = &made->hot;
	return 0;
}

void pmcpin_recorder_free(struct pmcpin_recorder *recorder)
{
	struct recorder *whole = (struct recorder *)recorder;

	if (!recorder)
		return;
	pmcpin_audit_leave(whole);
	for (unsigned int i = 0; i < recorder->nr_events; i++)
		free(whole->events[i].name);
	for (size_t i = 0; i < whole->label_places; i++)
		free(whole->labels[i].text);
	free(whole->labels);
	pmcpin_snapshots_free(&whole->snapshots);
	munmap(whole, whole->bytes);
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
	return whole->laps ? whole->capacity : next_index(whole);
}

uint64_t pmcpin_recorder_dropped(const struct pmcpin_recorder *recorder)
{
	const struct recorder *whole = recorder_of(recorder);
	uint64_t dropped =
		whole->dropped + whole->foreign + whole->unlisted.samples[CAUSE_UNPAIRED];

	if (!whole->laps)
		return dropped;
	return dropped + whole->laps * (whole->capacity + 1) + next_index(whole) - whole->capacity;
}

struct pmcpin_raw_sample *pmcpin_recorder_row(const struct recorder *recorder, size_t index)
{
	if (keeps_worst(recorder->keep))
		return (void *)recorder->heap[index].row;
	if (recorder->laps)
		index = (next_index(recorder) + 1 + index) % (recorder->capacity + 1);
	return (void *)row_at(recorder, index);
}

int pmcpin_recorder_get(const struct pmcpin_recorder *recorder, uint64_t index,
			struct pmcpin_sample *sample)
{
	const struct recorder *whole = recorder_of(recorder);
	const struct pmcpin_raw_sample *raw;

	if (index >= pmcpin_recorder_count(recorder))
		return -ERANGE;
	pmcpin_audit(whole);
	raw = pmcpin_recorder_row(whole, index);
	*sample = (struct pmcpin_sample){
		.tag = raw->tag,
		.tsc_start = raw->tsc[0],
		.tsc_ticks = ticks_of(raw),
		.thread = raw->thread,
		.kernel_entries = -raw->kernel_entries,
		.switches = -raw->switches,
		.migrations = -raw->migrations,
		.counted = !cause_of(whole, raw),
	};
	for (unsigned int i = 0; sample->counted && i < recorder->nr_events; i++)
		sample->counts[i] = count_of(whole, raw, i);
	return 0;
}

void pmcpin_recorder_append(struct recorder *recorder, const struct pmcpin_sample *sample)
{
	struct pmcpin_raw_sample *raw = recorder->hot.next;
	uint64_t *counts = (void *)(raw + 1);

	*raw = (struct pmcpin_raw_sample){
		.tag = sample->tag,
		.tsc = { sample->tsc_start, sample->tsc_start + sample->tsc_ticks },
		.kernel_entries = -sample->kernel_entries,
		.switches = -sample->switches,
		.migrations = -sample->migrations,
		.condition = recorder->sound + !sample->counted,
		.thread = sample->thread,
		.snapshot = UINT32_MAX,
	};
	for (unsigned int i = 0; i < recorder->hot.nr_events; i++) {
		/* Each sample's own width has been applied. */
		recorder->events[i].assignment.mask = UINT64_MAX;
		counts[i] = -sample->counts[i];
	}
	recorder->hot.next += recorder->hot.stride;
}
