// SPDX-License-Identifier: MIT
/* The room for a recorder's snapshots, and which samples keep theirs. */
#include <sys/mman.h>

#include "recorder.h"

#define SNAPSHOT_SIZE (sizeof(struct snapshot_header) + sizeof(struct pmcpin_branches))
#define SEVERAL	      (BY_TICKS + 1)

_Static_assert(SNAPSHOT_SIZE == 824, "see struct pmcpin_branch_options");

void pmcpin_snapshots_free(struct snapshots *snapshots)
{
	if (snapshots->headers)
		munmap(snapshots->headers, snapshots->capacity * SNAPSHOT_SIZE);
	free(snapshots->mappings.lines);
}

int pmcpin_snapshots_allocate(struct snapshots *snapshots, uint64_t capacity,
			      struct pmcpin_error *why)
{
	if (!snapshots->mappings.lines || capacity >= UINT32_MAX)
		return pmcpin_fail(why, ENOMEM, PMCPIN_REASON_SYSTEM, -1,
				   "there is no memory for %llu snapshots of %zu bytes; keep fewer",
				   (unsigned long long)capacity, SNAPSHOT_SIZE);
	snapshots->headers = pmcpin_map_populated(0, capacity, SNAPSHOT_SIZE, "snapshots", why);
	if (!snapshots->headers)
		return -ENOMEM;
	snapshots->capacity = capacity;
	snapshots->branches = (struct pmcpin_branches *)(snapshots->headers + capacity);
	return 0;
}

static struct snapshot_header *header_of(const struct snapshots *snapshots,
					 const struct pmcpin_raw_sample *raw)
{
	return raw->snapshot < snapshots->nr_used ? &snapshots->headers[raw->snapshot] : NULL;
}

static void release(struct snapshots *snapshots, const struct pmcpin_raw_sample *raw)
{
	struct snapshot_header *header = header_of(snapshots, raw);

	if (!header || header->row != raw)
		return;
	*header = (struct snapshot_header){ .rank = snapshots->first_free };
	snapshots->first_free = raw->snapshot + 1;
}

static struct snapshot_header *take_header(struct snapshots *snapshots, uint64_t rank)
{
	struct snapshot_header *headers = snapshots->headers, *header = headers;

	if (snapshots->first_free) {
		header = &headers[snapshots->first_free - 1];
		snapshots->first_free = header->rank;
		return header;
	}
	if (snapshots->nr_used < snapshots->capacity)
		return &headers[snapshots->nr_used++];
	for (uint32_t i = 1; i < snapshots->capacity; i++)
		if (headers[i].rank < header->rank)
			header = &headers[i];
	return header->rank < rank ? header : NULL;
}

void pmcpin_snapshots_attach(struct snapshots *snapshots, struct pmcpin_raw_sample *raw,
			     uint64_t rank, const struct pmcpin_branches *branches)
{
	struct snapshot_header *header = take_header(snapshots, rank);

	if (!header)
		return;
	*header = (struct snapshot_header){ .tsc_start = raw->tsc[0], .rank = rank, .row = raw };
	raw->snapshot = header - snapshots->headers;
	snapshots->branches[raw->snapshot] = *branches;
}

static bool is_above(const struct recorder *recorder, const struct pmcpin_raw_sample *raw)
{
	const struct snapshots *snapshots = &recorder->snapshots;

	return value_of(recorder, raw, snapshots->by) > snapshots->above;
}

static uint64_t rank_of(const struct recorder *recorder, const struct pmcpin_raw_sample *raw)
{
	if (keeps_worst(recorder->keep))
		return value_of(recorder, raw, recorder->worst_by);
	return recorder->keep == PMCPIN_KEEP_LATEST ? raw->tsc[0] : 0;
}

/* However samples are kept, the row for the next is that of the one just given up, if any. */
void pmcpin_snapshots_update(struct recorder *recorder, struct pmcpin_raw_sample *raw,
			     const struct pmcpin_branches *branches)
{
	struct snapshots *snapshots = &recorder->snapshots;
	bool kept = recorder->hot.next != raw;

	/* The row is not free yet if the sample before had a plain pmcpin_record_end(). */
	release(snapshots, raw);
	release(snapshots, recorder->hot.next);
	if (branches && kept && is_above(recorder, raw))
		pmcpin_snapshots_attach(snapshots, raw, rank_of(recorder, raw), branches);
	if (recorder->keep == PMCPIN_KEEP_ALL &&
	    (!kept || snapshots->nr_used == snapshots->capacity))
		snapshots->trigger = UINT64_MAX;
}

static const struct pmcpin_branches *branches_of(const struct snapshots *snapshots,
						 const struct pmcpin_raw_sample *raw)
{
	const struct snapshot_header *header = header_of(snapshots, raw);

	if (!header || !header->row || header->tsc_start != raw->tsc[0])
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
		/* The loader's two counts only rise. */
		if (!earliest || source->mappings.loads < earliest->loads ||
		    source->mappings.unloads < earliest->unloads)
			earliest = &source->mappings;
		merged->refused += source->refused;
		merged->missed += pmcpin_recorder_missed_branches(recorders[i]);
		total += source->nr_used;
	}
	if (!earliest)
		return 0;
	merged->mappings = *earliest;
	merged->mappings.lines = strdup(earliest->lines);
	return pmcpin_snapshots_allocate(merged, total ?: 1, why);
}
