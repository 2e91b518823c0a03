// SPDX-License-Identifier: MIT
/* Which snapshots to show, and which branches the slow samples have in common. */
#include <string.h>

#include "util/words.h"
#include "analysis.h"

/* A branch in one sample. */
struct sighting {
	const struct place *from, *to;
	uint32_t row;
	unsigned int age; /* its index in the snapshot */
};

static void name_addresses(struct samples *samples)
{
	struct snapshots *snapshots = &samples->snapshots;
	struct symbolizer *symbolizer = &snapshots->symbolizer;
	bool unmapped = false;

	for (size_t i = 0; i < snapshots->nr; i++) {
		struct snapshot *snapshot = &snapshots->list[i];

		for (unsigned int j = 0; j < snapshot->branches.nr; j++) {
			const struct pmcpin_branch *branch = &snapshot->branches.entries[j];

			snapshot->from[j] = locate(symbolizer, snapshot->space, branch->from);
			snapshot->to[j] = locate(symbolizer, snapshot->space, branch->to);
			unmapped |= !snapshot->from[j]->binary && !in_kernel(snapshot->from[j]);
			unmapped |= !snapshot->to[j]->binary && !in_kernel(snapshot->to[j]);
		}
	}
	for (const struct binary *binary = symbolizer->binaries; binary; binary = binary->next) {
		if (binary->trouble)
			add_note(samples, "%s", binary->trouble);
	}
	if (unmapped)
		add_note(samples, "%s, as after a dlclose() or in generated code",
			 "some addresses are in no file that is sure to have been there");
}

/* Those before a gap may be from another sample. */
static unsigned int nr_since_gap(const struct pmcpin_branches *branches)
{
	if (branches->flags & PMCPIN_SNAPSHOT_GAP)
		return 0;
	for (unsigned int i = 0; i < branches->nr; i++) {
		if (branches->entries[i].flags & PMCPIN_BRANCH_AFTER_GAP)
			return i + 1;
	}
	return branches->nr;
}

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_places(const struct place *a, const struct place *b)
{
	return compare(a->offset, b->offset) ?: compare((uintptr_t)a, (uintptr_t)b);
}

static int by_branch(const void *first, const void *second)
{
	const struct sighting *a = first, *b = second;
	int order = compare_places(a->from, b->from) ?: compare_places(a->to, b->to);

	return order ?: (compare(a->row, b->row) ?: compare(b->age, a->age));
}

/* Of those that tell the slow samples apart equally well, the earliest is the way in. */
static bool tells_more(const struct branches *branches, const struct common_branch *a,
		       const struct common_branch *b)
{
	int64_t others = branches->nr_other ?: 1;
	int64_t lead = ((int64_t)a->nr_slow - b->nr_slow) * others -
		       ((int64_t)a->nr_other - b->nr_other) * branches->nr_slow;

	return lead ? lead > 0 : a->ages * b->nr_slow > b->ages * a->nr_slow;
}

static void consider(struct branches *branches, const struct common_branch *new)
{
	uint64_t others = branches->nr_other ?: 1;
	unsigned int at = branches->nr_common;

	/* In half of the slow samples, and in a greater share of them than of the others. */
	if (!new->nr_slow || 2ULL * new->nr_slow < branches->nr_slow ||
	    new->nr_slow * others <= (uint64_t)new->nr_other * branches->nr_slow)
		return;
	for (; at && tells_more(branches, new, &branches->common[at - 1]); at--) {
		if (at < MAX_COMMON)
			branches->common[at] = branches->common[at - 1];
	}
	if (at < MAX_COMMON)
		branches->common[at] = *new;
	branches->nr_common += branches->nr_common < MAX_COMMON;
}

static void find_common(struct analysis *analysis)
{
	const struct snapshots *snapshots = &analysis->samples.snapshots;
	struct sighting *all = must(calloc(snapshots->nr, PMCPIN_MAX_BRANCHES * sizeof(*all)));
	size_t nr = 0;

	for (size_t i = 0; i < snapshots->nr; i++) {
		const struct snapshot *each = &snapshots->list[i];

		for (unsigned int j = nr_since_gap(&each->branches); j--;)
			all[nr++] = (struct sighting){ each->from[j], each->to[j], each->row, j };
	}
	qsort(all, nr, sizeof(*all), by_branch);

	for (size_t i = 0; i < nr;) {
		struct common_branch branch = { .from = all[i].from, .to = all[i].to };

		for (size_t first = i;
		     i < nr && all[i].from == branch.from && all[i].to == branch.to; i++) {
			bool slow = analysis->kinds[all[i].row] & SLOW;

			if (i > first && all[i].row == all[i - 1].row)
				continue;
			branch.nr_slow += slow;
			branch.nr_other += !slow;
			branch.ages += slow ? all[i].age : 0;
		}
		consider(&analysis->branches, &branch);
	}
	free(all);
}

void find_branches(struct analysis *analysis, const struct choices *choices)
{
	struct snapshots *snapshots = &analysis->samples.snapshots;
	struct branches *branches = &analysis->branches;
	const struct rows *slow = &analysis->slow.rows;
	struct rows others = {}, *shown = &branches->shown, worst;

	if (!snapshots->nr)
		return;
	snapshots->symbolizer.root = choices->symfs;
	name_addresses(&analysis->samples);

	others.list = must(calloc(snapshots->nr, sizeof(uint32_t)));
	for (size_t i = 0; i < snapshots->nr; i++) {
		if (!(analysis->kinds[snapshots->list[i].row] & SLOW))
			others.list[others.nr++] = snapshots->list[i].row;
	}
	branches->nr_other = others.nr;
	branches->nr_slow = snapshots->nr - others.nr;
	find_common(analysis);

	shown->list = must(calloc(snapshots->nr, sizeof(uint32_t)));
	for (uint32_t i = 0; i < slow->nr && shown->nr < choices->nr_worst; i++) {
		if (snapshot_of(snapshots, row_at(*slow, i)))
			shown->list[shown->nr++] = row_at(*slow, i);
	}
	worst = highest_rows(analysis->by, others, choices->nr_worst - shown->nr);
	for (uint32_t i = 0; i < worst.nr; i++)
		shown->list[shown->nr++] = row_at(worst, i);
	free(worst.list);
	free(others.list);
}
