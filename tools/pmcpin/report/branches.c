// SPDX-License-Identifier: MIT
/* Which snapshots to show, and which branches the slow samples have in common. */
#include <sys/param.h>

#include "analysis.h"

#define MAX_COMMON 5

static void name_addresses(struct dataset *dataset)
{
	struct snapshots *snapshots = &dataset->snapshots;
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
			add_note(dataset, "%s", binary->trouble);
	}
	if (unmapped)
		add_note(dataset, "%s, as after a dlclose() or in generated code",
			 "some addresses are in no file known to be mapped at that time");
}

/* The branches before a gap may be from another sample. */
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

static int compare_places(const struct place *a, const struct place *b)
{
	return compare_numbers(a->offset, b->offset) ?: compare_numbers((uintptr_t)a, (uintptr_t)b);
}

/* The share of the slow samples that have the branch minus that of the others, scaled. */
static int64_t lead_of(const struct branches *branches, const struct common_branch *branch)
{
	return (int64_t)branch->nr_slow * (branches->nr_other ?: 1) -
	       (int64_t)branch->nr_other * branches->nr_slow;
}

/* Of branches that mark the slow samples equally well, the earliest is the way into the path. */
static int by_lead(const void *left, const void *right, void *branches)
{
	const struct common_branch *a = left, *b = right;
	int order = compare_numbers(lead_of(branches, b), lead_of(branches, a));

	order = order ?: compare_numbers(b->ages * a->nr_slow, a->ages * b->nr_slow);
	order = order ?: compare_places(a->from, b->from);
	return order ?: compare_places(a->to, b->to);
}

static void find_common(struct analysis *analysis)
{
	const struct snapshots *snapshots = &analysis->dataset.snapshots;
	struct branches *branches = &analysis->branches;
	struct common_branch *branch;
	struct groups groups;
	uint32_t nr = 0;

	init_groups(&groups, 2);
	for (const struct snapshot *each = snapshots->list; each < snapshots->list + snapshots->nr;
	     each++) {
		bool slow = analysis->flags[each->row] & SLOW;

		for (unsigned int age = nr_since_gap(&each->branches); age--;) {
			const struct place *from = each->from[age], *to = each->to[age];
			uint64_t keys[] = { (uintptr_t)from, (uintptr_t)to };
			uint32_t i = add_to_group(&groups, keys, 1);

			if (i == nr)
				*APPEND(branches->common, nr) =
					(struct common_branch){ .from = from, .to = to };
			branch = &branches->common[i];
			if (branch->last_seen == each)
				continue;
			branch->last_seen = each;
			branch->nr_slow += slow;
			branch->nr_other += !slow;
			branch->ages += slow ? age : 0;
		}
	}
	free_groups(&groups);

	/* Keep those in half of the slow samples, and in a greater share of them than of others. */
	for (uint32_t i = 0; i < nr; i++) {
		branch = &branches->common[i];
		if (2ULL * branch->nr_slow >= branches->nr_slow && lead_of(branches, branch) > 0)
			branches->common[branches->nr_common++] = *branch;
	}
	if (branches->nr_common)
		qsort_r(branches->common, branches->nr_common, sizeof(*branch), by_lead, branches);
	branches->nr_common = MIN(branches->nr_common, MAX_COMMON);
}

void find_branches(struct analysis *analysis, const struct choices *choices)
{
	struct snapshots *snapshots = &analysis->dataset.snapshots;
	struct branches *branches = &analysis->branches;
	const struct rows *slow = &analysis->slow.rows;
	struct rows others = {}, *shown = &branches->shown, worst;

	if (!snapshots->nr)
		return;
	snapshots->symbolizer.root = choices->symfs;
	name_addresses(&analysis->dataset);

	for (size_t i = 0; i < snapshots->nr; i++) {
		if (!(analysis->flags[snapshots->list[i].row] & SLOW))
			*APPEND(others.list, others.nr) = snapshots->list[i].row;
	}
	branches->nr_other = others.nr;
	branches->nr_slow = snapshots->nr - others.nr;
	find_common(analysis);

	for (uint32_t i = 0; i < slow->nr && shown->nr < choices->nr_worst; i++) {
		if (snapshot_of(snapshots, row_at(*slow, i)))
			*APPEND(shown->list, shown->nr) = row_at(*slow, i);
	}
	worst = highest_rows(analysis->by, others, choices->nr_worst - shown->nr);
	for (uint32_t i = 0; i < worst.nr; i++)
		*APPEND(shown->list, shown->nr) = row_at(worst, i);
	free(worst.list);
	free(others.list);
}
