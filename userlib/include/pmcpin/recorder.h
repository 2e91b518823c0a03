/* SPDX-License-Identifier: MIT */
/*
 * Record each pass through a hot path.
 *
 *	struct pmcpin_recorder_options options = { .size = sizeof(options), .capacity = 1000000 };
 *
 *	if (pmcpin_recorder_new(&recorder, set, &options, &why) < 0)
 *		errx(1, "%s", why.text);
 *	while (receive(&message)) {
 *		pmcpin_record_begin(recorder);
 *		handle(&message);
 *		pmcpin_record_end(recorder, message.id);
 *	}
 *	pmcpin_recorder_save(recorder, "samples.csv", &why);
 *
 * Samples are for the owner of the set, while that is open; any other is dropped. The other
 * calls need no set, and are for any thread once recording has ended.
 *
 * The module checks the PMU before new samples are read or saved, and before their set is reset,
 * changed or closed. If a tool has rewritten it, the samples since the last check have no counts.
 *
 * A set with PMCPIN_OPTIONAL may have another back end. Samples then have no tallies, and under
 * "none" no counts either.
 */
#ifndef PMCPIN_RECORDER_H
#define PMCPIN_RECORDER_H

#include <pmcpin.h>
#include <pmcpin/recorder_private.h>

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/**
 * enum pmcpin_keep - which samples a full recorder keeps; it counts the others as dropped
 * @PMCPIN_KEEP_ALL: the first ones
 * @PMCPIN_KEEP_LATEST: the last ones
 * @PMCPIN_KEEP_WORST: those with the highest value in one column
 * @PMCPIN_KEEP_WORST_CLEAN: the same among those that no kernel entry hit; without the module,
 *	which alone knows that, it is %PMCPIN_KEEP_WORST
 */
enum pmcpin_keep {
	PMCPIN_KEEP_ALL,
	PMCPIN_KEEP_LATEST,
	PMCPIN_KEEP_WORST,
	PMCPIN_KEEP_WORST_CLEAN,
};

/**
 * struct pmcpin_recorder_options - what to record; it may grow
 * @size: sizeof(struct pmcpin_recorder_options)
 * @keep: an &enum pmcpin_keep
 * @capacity: how many samples; each takes 48 bytes, and 8 for each event
 * @worst_by: an event as pmcpin_name() gives it, or "tsc_ticks", which NULL means too; with
 *	the back end "none" the ticks take an event's place
 */
struct pmcpin_recorder_options {
	uint32_t size;
	uint32_t keep;
	uint64_t capacity;
	const char *worst_by;
};

/**
 * struct pmcpin_sample - one pass, from pmcpin_recorder_get()
 * @tag: as given to pmcpin_record_end()
 * @tsc_start: the time stamp counter at the beginning
 * @tsc_ticks: from there to the end
 * @thread: the id of the thread
 * @kernel_entries: interrupts, faults and system calls that hit it, or %PMCPIN_NO_TALLY
 * @switches: times that the thread left its CPU, or likewise
 * @migrations: times that it came back on another, or likewise
 * @counted: 0 if there are no counts, or they could be wrong; they are then zeros.
 *	See pmcpin_recorder_check()
 * @reserved: zero
 * @counts: by event; they include a constant part of the recorder's own instructions
 */
struct pmcpin_sample {
	uint64_t tag;
	uint64_t tsc_start;
	uint64_t tsc_ticks;
	uint32_t thread;
	uint32_t kernel_entries;
	uint32_t switches;
	uint32_t migrations;
	uint32_t counted;
	uint32_t reserved[5];
	uint64_t counts[PMCPIN_MAX_COUNTERS];
};

/**
 * pmcpin_recorder_new() - make a recorder for the caller's set, with all its memory in place
 * @recorder: receives it, or NULL after a failure
 * @set: a set that the caller owns; if it is the module's, without %PMCPIN_NO_RDPMC
 * @options: what to record
 * @why: the error
 *
 * A later fork() makes the memory fault once more; posix_spawn() does not.
 *
 * Return: 0 or a negative errno; -ENOMEM if the machine or the caller's cgroup has no room for it.
 */
int pmcpin_recorder_new(struct pmcpin_recorder **recorder, const struct pmcpin_set *set,
			const struct pmcpin_recorder_options *options, struct pmcpin_error *why);

/* Free a recorder, with its samples. @recorder may be NULL. */
void pmcpin_recorder_free(struct pmcpin_recorder *recorder);

/* Give a @tag a text for the column "label": 1 to 255 bytes of UTF-8. @label is copied. */
int pmcpin_recorder_label(struct pmcpin_recorder *recorder, uint64_t tag, const char *label,
			  struct pmcpin_error *why);

/* Forget all samples, as after a warm-up. It makes no system call. */
void pmcpin_recorder_clear(struct pmcpin_recorder *recorder);

/* Return how many samples are kept, and how many were dropped, for whatever cause. */
uint64_t pmcpin_recorder_count(const struct pmcpin_recorder *recorder);
uint64_t pmcpin_recorder_dropped(const struct pmcpin_recorder *recorder);

/*
 * Fetch a sample. @index counts from 0, oldest first; the worst are in no order.
 * Return: 0, or -ERANGE for a bad @index.
 */
int pmcpin_recorder_get(const struct pmcpin_recorder *recorder, uint64_t index,
			struct pmcpin_sample *sample);

/**
 * pmcpin_recorder_check() - tell whether a sample lacks counts, or was dropped with room to spare
 * @recorder: the recorder
 * @why: the first of the findings that a saved description would list
 *
 * That the back end "none" has no counts is no finding.
 *
 * Return: 0 or -EIO. The other samples are good either way.
 */
int pmcpin_recorder_check(const struct pmcpin_recorder *recorder, struct pmcpin_error *why);

/**
 * pmcpin_recorder_merge() - put the samples of several recorders together, in the order of time
 * @merged: receives a new recorder, which is not for recording; or NULL after a failure
 * @recorders: they must have the same events, and stay as they are
 * @n: how many
 * @why: the error
 *
 * Return: 0 or a negative errno.
 */
int pmcpin_recorder_merge(struct pmcpin_recorder **merged, struct pmcpin_recorder *const *recorders,
			  size_t n, struct pmcpin_error *why);

/**
 * pmcpin_recorder_save() - write the samples as CSV, and describe the node beside them
 * @recorder: the recorder
 * @path: the file; the description gets this name plus ".json", unless it is a pipe or a device
 * @why: the error
 *
 * Samples without counts are no failure: the description says how many there are, and why.
 *
 * Return: 0, or a negative errno; older files of those names are then left whole, but
 * for the description if the very last step, renaming the CSV, is what failed.
 */
int pmcpin_recorder_save(const struct pmcpin_recorder *recorder, const char *path,
			 struct pmcpin_error *why);

/**
 * struct pmcpin_branch_options - which samples get a snapshot of their branches; it may grow
 * @size: sizeof(struct pmcpin_branch_options)
 * @filter: PMCPIN_BRANCHES_*; one with no type of branch, even 0, implies PMCPIN_BRANCHES_ANY
 * @capacity: how many snapshots; each takes 824 bytes
 * @above: a sample gets one if it has more than this in the column @by
 * @by: an event as pmcpin_name() gives it, or "tsc_ticks", which NULL means too
 * @newest: the most branches in a snapshot, since fewer cost less; 0 means all
 */
struct pmcpin_branch_options {
	uint32_t size;
	uint32_t filter;
	uint64_t capacity;
	uint64_t above;
	const char *by;
	uint64_t newest;
};

/**
 * pmcpin_recorder_add_branches() - keep the last branches of the samples above a threshold
 * @recorder: a recorder with no samples
 * @set: the set that it was made for, which begins to record branches
 * @options: which samples get a snapshot
 * @why: the error
 *
 * Take the samples with pmcpin_record_begin_branches() and pmcpin_record_end_branches().
 * When there is no more room, the first, the latest or the worst samples keep their
 * snapshots, as the recorder keeps samples.
 *
 * Return: 0, or a negative errno; the recorder then works as it did before.
 */
int pmcpin_recorder_add_branches(struct pmcpin_recorder *recorder, struct pmcpin_set *set,
				 const struct pmcpin_branch_options *options,
				 struct pmcpin_error *why);

/*
 * Fetch a sample's snapshot of branches. @index is as for pmcpin_recorder_get().
 * Return: 0, -ENOENT if it has none, or -ERANGE for a bad @index.
 */
int pmcpin_recorder_get_branches(const struct pmcpin_recorder *recorder, uint64_t index,
				 struct pmcpin_branches *branches);

/* Return how many kept samples are above the threshold, yet have no snapshot. It visits each. */
uint64_t pmcpin_recorder_missed_branches(const struct pmcpin_recorder *recorder);

/* Count a sample as dropped, as the caller does not own the set. pmcpin_record_end() calls it. */
void pmcpin_record_drop_foreign(struct pmcpin_recorder *recorder);

/* From here to pmcpin_record_begin(), all is private. Programs have it compiled in, so it stays. */

PMCPIN_PRIVATE void pmcpin_lfence_if(int fenced)
{
	if (fenced)
		__asm__ __volatile__("lfence" : : : "memory");
}

/* Kernel entries are looked at first and last, so that they cover all the rest. */
PMCPIN_PRIVATE void pmcpin_begin_sample(struct pmcpin_recorder *recorder, int fenced)
{
	struct pmcpin_raw_sample *raw = (struct pmcpin_raw_sample *)recorder->next;
	const volatile struct pmcpin_page *page = recorder->page;
	volatile struct pmcpin_raw_sample *to = raw;

	if (__builtin_expect(!pmcpin_is_owner(recorder), 0))
		return;
	to->kernel_entries = (uint32_t)page->tallies.kernel_entries;
	to->switches = (uint32_t)page->tallies.switches;
	to->migrations = (uint32_t)page->tallies.migrations;
	to->condition = page->state;
	pmcpin_lfence_if(fenced);
	pmcpin_note_counters(recorder, raw, 0);
	pmcpin_store_tsc(&raw->tsc[0]);
	pmcpin_lfence_if(fenced);
}

PMCPIN_PRIVATE void pmcpin_end_tallies(const struct pmcpin_recorder *recorder,
				       struct pmcpin_raw_sample *raw)
{
	const volatile struct pmcpin_page *page = recorder->page;

	raw->condition += page->state + page->disturbed + page->changes;
	raw->migrations -= (uint32_t)page->tallies.migrations;
	raw->switches -= (uint32_t)page->tallies.switches;
	raw->kernel_entries -= (uint32_t)page->tallies.kernel_entries;
}

/*
 * The same for a sample that needs no second look; for any other it returns 0 and does nothing.
 * Without a kernel entry there was no switch, and the page need not be read as volatile.
 */
PMCPIN_PRIVATE int pmcpin_end_if_plain(const struct pmcpin_recorder *recorder,
				       struct pmcpin_raw_sample *raw)
{
	const struct pmcpin_page *page = (const struct pmcpin_page *)(uintptr_t)recorder->page;
	const struct pmcpin_recorder_head *head = pmcpin_head(recorder);
	uint32_t condition = raw->condition + page->state + page->disturbed + page->changes;

	if (__builtin_expect(condition != head->plain, 0) ||
	    __builtin_expect(raw->kernel_entries != (uint32_t)page->tallies.kernel_entries, 0))
		return 0;
	raw->kernel_entries = 0;
	raw->switches = 0;
	raw->migrations = 0;
	raw->condition = condition;
	return 1;
}

PMCPIN_PRIVATE void pmcpin_open_row(struct pmcpin_recorder *recorder, void *row)
{
	size_t stride = recorder->stride;

	recorder->next = row;
	((struct pmcpin_raw_sample *)row)->tsc[0] = 0;
	recorder->limit = (char *)row + stride;
}

PMCPIN_PRIVATE void pmcpin_next_sample(struct pmcpin_recorder *recorder,
				       struct pmcpin_raw_sample *raw)
{
	char *next = (char *)raw + recorder->stride;

	/* So that the next sample's cache misses do not fall inside it. */
	__builtin_prefetch(next + 128, 1);
	if (__builtin_expect((uintptr_t)next < pmcpin_head(recorder)->full, 1) &&
	    pmcpin_end_if_plain(recorder, raw)) {
		pmcpin_open_row(recorder, next);
		return;
	}
	/* Or the compiler would keep values for this path, at the other's expense. */
	__asm__ __volatile__("" : "+r"(raw) : : "memory");
	pmcpin_end_tallies(recorder, raw);
	recorder->next = next;
	recorder->at_limit(recorder);
}

PMCPIN_PRIVATE void pmcpin_end_sample(struct pmcpin_recorder *recorder, uint64_t tag, int fenced)
{
	struct pmcpin_raw_sample *raw;

	__asm__ __volatile__("" : : : "memory");
	if (__builtin_expect(!pmcpin_is_owner(recorder), 0)) {
		pmcpin_record_drop_foreign(recorder);
		return;
	}
	pmcpin_lfence_if(fenced);
	raw = (struct pmcpin_raw_sample *)recorder->next;
	pmcpin_store_tsc(&raw->tsc[1]);
	pmcpin_note_counters(recorder, raw, 1);
	pmcpin_lfence_if(fenced);
	raw->tag = tag;
	pmcpin_next_sample(recorder, raw);
}

/* Under a filter for calls, this call is what marks the beginning. It must not become a jump. */
PMCPIN_PRIVATE void pmcpin_call_begin(struct pmcpin_recorder *recorder, int fenced)
{
	recorder->begin[fenced](recorder);
	__asm__ __volatile__("");
}

/**
 * pmcpin_record_begin() - begin a sample, with no system call, allocation, lock or page fault
 * @recorder: the caller's recorder
 *
 * Under perf it reads as pmcpin_read() does, which may be a system call, and takes 4 kB of stack.
 *
 * Another begin abandons this sample, whose end then counts as dropped. To keep samples that
 * nest, give each level a recorder of its own.
 */
PMCPIN_INLINE void pmcpin_record_begin(struct pmcpin_recorder *recorder)
{
	pmcpin_begin_sample(recorder, 0);
}

/**
 * pmcpin_record_end() - end the sample that was begun, and keep or drop it
 * @recorder: the caller's recorder
 * @tag: any number, such as the message's id or its type
 */
PMCPIN_INLINE void pmcpin_record_end(struct pmcpin_recorder *recorder, uint64_t tag)
{
	pmcpin_end_sample(recorder, tag, 0);
}

/*
 * Begin and end a sample with fences. These are pmcpin_record_begin() and pmcpin_record_end(),
 * but no instruction moves into the sample or out of it. That takes more cycles.
 */
PMCPIN_INLINE void pmcpin_record_begin_lfence(struct pmcpin_recorder *recorder)
{
	pmcpin_begin_sample(recorder, 1);
}

PMCPIN_INLINE void pmcpin_record_end_lfence(struct pmcpin_recorder *recorder, uint64_t tag)
{
	pmcpin_end_sample(recorder, tag, 1);
}

/**
 * pmcpin_record_begin_branches() - begin a sample that may get a snapshot of its branches
 * @recorder: the caller's recorder, with or without pmcpin_recorder_add_branches()
 *
 * This and its end call the library, which leaves its own branches out of a snapshot,
 * and those before the sample. Called as symbols, they add that call.
 */
PMCPIN_INLINE void pmcpin_record_begin_branches(struct pmcpin_recorder *recorder)
{
	pmcpin_call_begin(recorder, 0);
}

/**
 * pmcpin_record_end_branches() - end a sample; above the threshold, make a system call after it
 * @recorder: the caller's recorder
 * @tag: as for pmcpin_record_end()
 */
PMCPIN_INLINE void pmcpin_record_end_branches(struct pmcpin_recorder *recorder, uint64_t tag)
{
	recorder->end[0](recorder, tag);
}

/*
 * Begin and end a sample with branches and fences. These are pmcpin_record_begin_branches() and
 * pmcpin_record_end_branches(), with the fences of pmcpin_record_begin_lfence().
 */
PMCPIN_INLINE void pmcpin_record_begin_branches_lfence(struct pmcpin_recorder *recorder)
{
	pmcpin_call_begin(recorder, 1);
}

PMCPIN_INLINE void pmcpin_record_end_branches_lfence(struct pmcpin_recorder *recorder, uint64_t tag)
{
	recorder->end[1](recorder, tag);
}

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#endif /* PMCPIN_RECORDER_H */
