// SPDX-License-Identifier: MIT
/* Making a recorder, giving it branches, reading its samples and freeing it. */
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "core/set.h"
#include "recorder.h"

#define CACHE_LINE   64
#define WORD(offset) ((offset) / sizeof(uint64_t))

void pmcpin_recorder_clear(struct pmcpin_recorder *recorder)
{
	struct recorder *whole = (struct recorder *)recorder;

	/* Abandon a sample that is under way, so that no end finds its row as begun. */
	set_cause(whole, recorder->next ?: whole->rows, CAUSE_NONE);
	whole->nr_ranked = 0;
	whole->wraps = 0;
	whole->dropped = 0;
	whole->rowless = (struct findings){};
	whole->foreign = 0;
	whole->audit.nr_samples = 0;
	pmcpin_open_row(recorder, whole->rows);
	whole->snapshots.nr_used = 0;
	whole->snapshots.first_free = 0;
	whole->snapshots.refused = 0;
	whole->snapshots.missed = 0;
	whole->snapshots.trigger = whole->snapshots.above;
}

struct moment pmcpin_now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC_RAW, &time);
	return (struct moment){ __builtin_ia32_rdtsc(),
				time.tv_sec * 1000000000ULL + time.tv_nsec };
}

struct recorder *pmcpin_recorder_create(const struct recorded_event *events, unsigned int nr,
					unsigned int keep, uint64_t capacity,
					struct pmcpin_error *why)
{
	size_t stride = sizeof(struct pmcpin_raw_sample) + nr * sizeof(uint64_t);
	size_t ranked = keeps_worst(keep) ? sizeof(struct ranked) : 0;
	size_t head = sizeof(struct recorder) + CACHE_LINE + stride;
	struct recorder *recorder;

	recorder = pmcpin_map_populated(head, capacity, stride + ranked, "samples", why);
	if (!recorder)
		return NULL;
	recorder->bytes = head + capacity * (stride + ranked);
	recorder->heap = (struct ranked *)(recorder + 1);
	recorder->rows =
		(char *)recorder + roundup(sizeof(*recorder) + capacity * ranked, CACHE_LINE);
	recorder->hot.stride = stride;
	recorder->nr_events = nr;
	recorder->hot.nr_events = nr;
	recorder->backend = "module";
	recorder->hot.at_limit = pmcpin_recorder_at_limit;
	pmcpin_set_branch_functions(&recorder->hot);
	recorder->keep = keep;
	recorder->kept = 1U << keep;
	recorder->capacity = capacity;
	recorder->longest = UINT64_MAX;
	recorder->created = pmcpin_now();
	pmcpin_recorder_clear(&recorder->hot);

	for (unsigned int i = 0; i < nr; i++) {
		recorder->hot.ecx[i] = events[i].assignment.ecx;
		recorder->events[i].assignment = events[i].assignment;
		recorder->events[i].name = strdup(events[i].name);
		if (!recorder->events[i].name) {
			pmcpin_recorder_free(&recorder->hot);
			pmcpin_fail_system(why, ENOMEM, "allocate a recorder");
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
	if (is_fallback(set))
		return 0;
	if (pmcpin_page(set)->flags & PMCPIN_SAMPLES)
		return pmcpin_fail_option(why, "rdpmc cannot read a counter that samples; %s",
					  "open the set with pmcpin_open()");
	if (pmcpin_page(set)->flags & PMCPIN_NO_RDPMC)
		return pmcpin_fail_option(why, "a recorder reads with rdpmc; %s",
					  "open the set without PMCPIN_NO_RDPMC");
	for (unsigned int i = 0; i < pmcpin_count(set); i++)
		if (pmcpin_ecx(set, i) == PMCPIN_METRICS)
			return fail_metrics(why, i);
	return 0;
}

/* The column of a name, or a negative errno. @purpose is such as "to rank by". */
static int find_column(const struct pmcpin_set *set, const char *name, const char *purpose,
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
	return find_column(set, options->worst_by, "to rank by", why);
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
	made = pmcpin_recorder_create(events, nr, copy.keep, copy.capacity, why);
	if (!made)
		return -ENOMEM;
	pmcpin_watch_page(made, pmcpin_page(set));
	made->worst_by = column;
	err = pmcpin_adapt_to_backend(made, set, why);
	if (err) {
		pmcpin_recorder_free(&made->hot);
		return err;
	}
	if (!keeps_worst(copy.keep) && !made->checks_each)
		made->head.full = (uintptr_t)row_at(made, made->capacity + 1);
	pmcpin_audit_join(made, set);
	for (size_t i = 0; i <= made->capacity; i++)
		*(struct pmcpin_raw_sample *)row_at(made, i) =
			(struct pmcpin_raw_sample){ .condition = made->good, .thread = thread };

	/* Have our own code paged in as well. */
	((struct pmcpin_raw_sample *)made->rows)->tsc[0] = 1;
	set_cause(made, (void *)made->rows, CAUSE_STOPPED);
	pmcpin_finish_sample(made, (void *)made->rows);
	if (lacks_module(made)) {
		pmcpin_record_begin(&made->hot);
		pmcpin_record_end(&made->hot, 0);
	}
	pmcpin_recorder_clear(&made->hot);
	*recorder = &made->hot;
	return 0;
}

static int check_branch_options(const struct recorder *recorder, const struct pmcpin_set *set,
				const struct pmcpin_branch_options *options,
				struct pmcpin_error *why)
{
	if (!set || pmcpin_page(set) != recorder->hot.page ||
	    recorder->changes != pmcpin_page(set)->changes)
		return pmcpin_fail_option(why, "the recorder was made for other events; %s",
					  "give the set that it was made for, unchanged");
	if (pmcpin_recorder_count(&recorder->hot))
		return pmcpin_fail_option(why, "the recorder has samples; save and clear it first");
	if (!options->capacity)
		return pmcpin_fail_option(why, "the capacity is 0; say how many snapshots to keep");
	return find_column(set, options->by, "for the threshold", why);
}

static void set_threshold(struct recorder *recorder, unsigned int column, uint64_t above)
{
	struct snapshots *snapshots = &recorder->snapshots;
	bool ticks = column == BY_TICKS;

	snapshots->by = column;
	snapshots->above = above;
	snapshots->word = ticks ? WORD(offsetof(struct pmcpin_raw_sample, tsc)) :
				  WORD(sizeof(struct pmcpin_raw_sample)) + column;
	snapshots->tsc_mask = ticks ? UINT64_MAX : 0;
	snapshots->mask = ticks ? UINT64_MAX : recorder->events[column].assignment.mask;
}

int pmcpin_recorder_add_branches(struct pmcpin_recorder *recorder, struct pmcpin_set *set,
				 const struct pmcpin_branch_options *options,
				 struct pmcpin_error *why)
{
	struct recorder *whole = (struct recorder *)recorder;
	struct snapshots made = { .set = set, .limit = PMCPIN_MAX_BRANCHES };
	struct pmcpin_branch_options copy = {};
	int column, err;

	column = copy_options(&copy, sizeof(copy), options, BRANCH_OPTIONS_SIZE_VER0, why) ?:
			 check_branch_options(whole, set, &copy, why);
	if (column < 0)
		return column;
	if (copy.newest && copy.newest < made.limit) {
		made.limit = copy.newest;
		made.flags = PMCPIN_SNAPSHOT_NEWEST(made.limit + BRANCHES_OF_END);
	}
	made.mappings = pmcpin_mappings();
	err = pmcpin_snapshots_allocate(&made, copy.capacity, why) ?:
		      pmcpin_branches_record(set, copy.filter ?: PMCPIN_BRANCHES_ANY, why);
	if (err) {
		pmcpin_snapshots_free(&made);
		return err;
	}
	pmcpin_snapshots_free(&whole->snapshots);
	whole->snapshots = made;

	/* One sample with a snapshot has our own code paged in. */
	set_threshold(whole, BY_TICKS, 0);
	pmcpin_record_begin_branches(recorder);
	pmcpin_record_end_branches_lfence(recorder, 0);
	set_threshold(whole, column, copy.above);
	pmcpin_recorder_clear(recorder);
	return 0;
}

void pmcpin_recorder_free(struct pmcpin_recorder *recorder)
{
	struct recorder *whole = (struct recorder *)recorder;

	if (!recorder)
		return;
	pmcpin_audit_leave(whole);
	for (unsigned int i = 0; i < whole->nr_events; i++)
		free(whole->events[i].name);
	free(whole->reason);
	for (size_t i = 0; i < whole->nr_buckets; i++)
		free(whole->labels[i].text);
	free(whole->labels);
	pmcpin_snapshots_free(&whole->snapshots);
	munmap(whole, whole->bytes);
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
	if (lacks_module(whole)) {
		sample->kernel_entries = PMCPIN_NO_TALLY;
		sample->switches = PMCPIN_NO_TALLY;
		sample->migrations = PMCPIN_NO_TALLY;
	}
	for (unsigned int i = 0; sample->counted && i < whole->nr_events; i++)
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
		.condition = recorder->good + !sample->counted,
		.thread = sample->thread,
		.snapshot = UINT32_MAX,
	};
	for (unsigned int i = 0; i < recorder->nr_events; i++) {
		/* Each sample's own width has been applied. */
		recorder->events[i].assignment.mask = UINT64_MAX;
		counts[i] = -sample->counts[i];
	}
	recorder->hot.next += recorder->hot.stride;
}
