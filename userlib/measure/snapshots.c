// SPDX-License-Identifier: MIT
/* The room for a recorder's snapshots, and which samples keep theirs. */
#include <stdlib.h>
#include <sys/mman.h>

#include "options.h"
#include "recorder.h"

#define SLOT_SIZE    (sizeof(struct slot) + sizeof(struct pmcpin_branches))
#define SEVERAL	     (BY_TICKS + 1)
#define WORD(offset) ((offset) / sizeof(uint64_t))

_Static_assert(SLOT_SIZE == 824, "see struct pmcpin_branch_options");

void pmcpin_snapshots_clear(struct snapshots *snapshots)
{
	snapshots->nr_used = 0;
	snapshots->first_free = 0;
	snapshots->refused = 0;
	snapshots->missed = 0;
	snapshots->trigger = snapshots->above;
}

void pmcpin_snapshots_free(struct snapshots *snapshots)
{
	if (snapshots->slots)
		munmap(snapshots->slots, snapshots->capacity * SLOT_SIZE);
	free(snapshots->mappings.lines);
}

static int make_room(struct snapshots *snapshots, uint64_t capacity, struct pmcpin_error *why)
{
	void *memory;
	int err;

	if (!snapshots->mappings.lines || capacity >= UINT32_MAX)
		return pmcpin_fail(why, ENOMEM, PMCPIN_REASON_SYSTEM, -1,
				   "there is no memory for %llu snapshots of %zu bytes; keep fewer",
				   (unsigned long long)capacity, SLOT_SIZE);
	err = pmcpin_map_in_place(&memory, 0, capacity, SLOT_SIZE, "snapshots", why);
	if (err)
		return err;
	snapshots->slots = memory;
	snapshots->capacity = capacity;
	snapshots->branches = (struct pmcpin_branches *)(snapshots->slots + capacity);
	return 0;
}

static struct slot *slot_of(const struct snapshots *snapshots, const struct pmcpin_raw_sample *raw)
{
	return raw->snapshot < snapshots->nr_used ? &snapshots->slots[raw->snapshot] : NULL;
}

static void release(struct snapshots *snapshots, const struct pmcpin_raw_sample *raw)
{
	struct slot *slot = slot_of(snapshots, raw);

	if (!slot || slot->row != raw)
		return;
	*slot = (struct slot){ .rank = snapshots->first_free };
	snapshots->first_free = raw->snapshot + 1;
}

static struct slot *take_slot(struct snapshots *snapshots, uint64_t rank)
{
	struct slot *slots = snapshots->slots, *slot = slots;

	if (snapshots->first_free) {
		slot = &slots[snapshots->first_free - 1];
		snapshots->first_free = slot->rank;
		return slot;
	}
	if (snapshots->nr_used < snapshots->capacity)
		return &slots[snapshots->nr_used++];
	for (uint32_t i = 1; i < snapshots->capacity; i++)
		if (slots[i].rank < slot->rank)
			slot = &slots[i];
	return slot->rank < rank ? slot : NULL;
}

void pmcpin_snapshots_attach(struct snapshots *snapshots, struct pmcpin_raw_sample *raw,
			     uint64_t rank, const struct pmcpin_branches *branches)
{
	struct slot *slot = take_slot(snapshots, rank);

	if (!slot)
		return;
	*slot = (struct slot){ .tsc_start = raw->tsc[0], .rank = rank, .row = raw };
	raw->snapshot = slot - snapshots->slots;
	snapshots->branches[raw->snapshot] = *branches;
}

static bool is_above(const struct recorder *recorder, const struct pmcpin_raw_sample *raw)
{
	const struct snapshots *snapshots = &recorder->snapshots;

	return pmcpin_recorder_value(recorder, raw, snapshots->by) > snapshots->above;
}

static uint64_t rank_of(const struct recorder *recorder, const struct pmcpin_raw_sample *raw)
{
	if (keeps_worst(recorder->keep))
		return pmcpin_recorder_value(recorder, raw, recorder->worst_by);
	return recorder->keep == PMCPIN_KEEP_LATEST ? raw->tsc[0] : 0;
}

/* However samples are kept, the row for the next is that of the one just given up, if any. */
void pmcpin_snapshots_settle(struct pmcpin_recorder *hot, struct pmcpin_raw_sample *raw,
			     const struct pmcpin_branches *branches)
{
	struct recorder *recorder = (struct recorder *)hot;
	struct snapshots *snapshots = &recorder->snapshots;
	bool kept = hot->next != raw;

	/* The row is not free yet if the sample before had a plain pmcpin_record_end(). */
	release(snapshots, raw);
	release(snapshots, hot->next);
	if (branches && kept && is_above(recorder, raw))
		pmcpin_snapshots_attach(snapshots, raw, rank_of(recorder, raw), branches);
	if (recorder->keep == PMCPIN_KEEP_ALL &&
	    (!kept || snapshots->nr_used == snapshots->capacity))
		snapshots->trigger = UINT64_MAX;
}

static int check_options(const struct recorder *recorder, const struct pmcpin_set *set,
			 const struct pmcpin_branch_options *options, struct pmcpin_error *why)
{
	if (!set || pmcpin_page(set) != recorder->hot.page ||
	    recorder->changes != pmcpin_page(set)->changes)
		return pmcpin_fail_option(why, "the recorder was made for other events; %s",
					  "give the set that it was made for, unchanged");
	if (pmcpin_recorder_count(&recorder->hot))
		return pmcpin_fail_option(why, "the recorder has samples; save and clear it first");
	if (!options->capacity)
		return pmcpin_fail_option(why, "the capacity is 0; say how many snapshots to keep");
	return pmcpin_find_column(set, options->by, "for the threshold", why);
}

static void set_column(struct snapshots *snapshots, const struct recorder *recorder,
		       unsigned int column)
{
	snapshots->by = column;
	if (column == BY_TICKS) {
		snapshots->word = WORD(offsetof(struct pmcpin_raw_sample, tsc));
		snapshots->tsc_mask = UINT64_MAX;
		snapshots->mask = UINT64_MAX;
	} else {
		snapshots->word = WORD(sizeof(struct pmcpin_raw_sample)) + column;
		snapshots->mask = recorder->events[column].assignment.mask;
	}
}

int pmcpin_recorder_add_branches(struct pmcpin_recorder *recorder, struct pmcpin_set *set,
				 const struct pmcpin_branch_options *options,
				 struct pmcpin_error *why)
{
	struct recorder *whole = (struct recorder *)recorder;
	struct snapshots made = { .set = set };
	struct pmcpin_branch_options copy = {};
	int column, err;

	column = copy_options(&copy, sizeof(copy), options, BRANCH_OPTIONS_SIZE_VER0, why) ?:
			 check_options(whole, set, &copy, why);
	if (column < 0)
		return column;
	made.mappings = pmcpin_mappings();
	err = make_room(&made, copy.capacity, why) ?:
		      pmcpin_branches_record(set, copy.filter ?: PMCPIN_BRANCHES_ANY, why);
	if (err) {
		pmcpin_snapshots_free(&made);
		return err;
	}
	pmcpin_snapshots_free(&whole->snapshots);
	whole->snapshots = made;

	/* One sample with a snapshot has our own code paged in. */
	set_column(&whole->snapshots, whole, BY_TICKS);
	pmcpin_record_begin_branches(recorder);
	pmcpin_record_end_branches_lfence(recorder, 0);
	whole->snapshots = made;
	whole->snapshots.above = copy.above;
	set_column(&whole->snapshots, whole, column);
	pmcpin_recorder_clear(recorder);
	return 0;
}

static const struct pmcpin_branches *branches_of(const struct snapshots *snapshots,
						 const struct pmcpin_raw_sample *raw)
{
	const struct slot *slot = slot_of(snapshots, raw);

	if (!slot || !slot->row || slot->tsc_start != raw->tsc[0])
		return NULL;
	return &snapshots->branches[raw->snapshot];
}

int pmcpin_recorder_get_branches(const struct pmcpin_recorder *recorder, uint64_t index,
				 struct pmcpin_branches *branches)
{
	const struct recorder *whole = recorder_of(recorder);
	const struct pmcpin_branches *found;

	if (index >= pmcpin_recorder_count(recorder))
		return -ERANGE;
	/* It may change the order of the worst. */
	pmcpin_audit(whole);
	found = branches_of(&whole->snapshots, pmcpin_recorder_row(whole, index));
	if (!found)
		return -ENOENT;
	memcpy(branches, found, BRANCHES_SIZE_VER0);
	return 0;
}

uint64_t pmcpin_recorder_missed_branches(const struct pmcpin_recorder *recorder)
{
	const struct recorder *whole = recorder_of(recorder);
	uint64_t missed = whole->snapshots.missed;

	if (!whole->snapshots.set)
		return missed;
	pmcpin_audit(whole);
	for (size_t i = 0; i < pmcpin_recorder_count(recorder); i++) {
		const struct pmcpin_raw_sample *raw = pmcpin_recorder_row(whole, i);

		missed += is_above(whole, raw) && !branches_of(&whole->snapshots, raw);
	}
	return missed;
}

static uint64_t age_of(const struct mappings *mappings)
{
	return mappings->loads + mappings->unloads;
}

int pmcpin_snapshots_merge(struct snapshots *merged, struct pmcpin_recorder *const *recorders,
			   size_t n, struct pmcpin_error *why)
{
	const struct mappings *earliest = NULL;
	uint64_t total = 0;

	for (size_t i = 0; i < n; i++) {
		const struct snapshots *source = &recorder_of(recorders[i])->snapshots;

		if (!source->capacity)
			continue;
		if (!earliest) {
			merged->by = source->by;
			merged->above = source->above;
		} else if (merged->by != source->by || merged->above != source->above) {
			merged->by = SEVERAL;
		}
		if (!earliest || age_of(&source->mappings) < age_of(earliest))
			earliest = &source->mappings;
		merged->refused += source->refused;
		merged->missed += pmcpin_recorder_missed_branches(recorders[i]);
		total += source->nr_used;
	}
	if (!earliest)
		return 0;
	merged->mappings = *earliest;
	merged->mappings.lines = strdup(earliest->lines);
	return make_room(merged, total ?: 1, why);
}
