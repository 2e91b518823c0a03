// SPDX-License-Identifier: MIT
/* What a report says about the last branch records (LBR). */
#include <inttypes.h>
#include <string.h>

#include "util/text.h"
#include "formats.h"

/* Such as "add (book.c:12)", or with less to go by "add (book+0x11c4)" or "book+0x11c4". */
static char *place_text(const struct place *place)
{
	AUTO_FREE char *where = NULL;

	if (place->file)
		where = format_text("%s:%u", basename(place->file), place->line);
	else if (place->binary)
		where = format_text("%s+0x%" PRIx64, basename(place->binary->path), place->offset);
	else
		where = format_text("0x%" PRIx64 "%s", place->offset,
				    in_kernel(place) ? " (kernel)" : "");
	return place->function ? format_text("%s (%s)", function_label(place), where) :
				 format_text("%s", where);
}

static void add_place(struct table *table, const struct place *place)
{
	AUTO_FREE char *text = place_text(place);

	table_cell(table, "%s", text);
}

void print_branch_finding(const struct printer *printer)
{
	const struct snapshots *snapshots = &printer->analysis->dataset.snapshots;
	const struct branches *branches = &printer->analysis->branches;
	const struct common_branch *first = branches->common;
	size_t nr_limited = 0;
	char *text;

	if (!snapshots->recorded)
		return;
	for (size_t i = 0; i < snapshots->nr; i++)
		nr_limited += snapshots->list[i].limited;
	text = format_text("Branches: %s snapshot%s, %s of slow samples.",
			   with_commas(snapshots->nr).text, plural(snapshots->nr),
			   with_commas(branches->nr_slow).text);
	if (branches->nr_common) {
		AUTO_FREE char *from = place_text(first->from);
		AUTO_FREE char *to = place_text(first->to);

		append(&text, " ", "%s of those took the branch from %s to %s",
		       with_commas(first->nr_slow).text, from, to);
		if (branches->nr_other)
			append(&text, ", ", "which is in %s of the other %s",
			       with_commas(first->nr_other).text,
			       with_commas(branches->nr_other).text);
		append(&text, "", ".");
	} else if (branches->nr_slow) {
		append(&text, " ", "No branch in them sets those apart.");
	}
	if (nr_limited)
		append(&text, " ", "The recorder's .newest limited %s snapshot%s; %s.",
		       with_commas(nr_limited).text, plural(nr_limited),
		       "raise it to see further back");
	print_section(printer, NULL, text, NULL);
}

static void print_common(const struct printer *printer)
{
	const struct branches *branches = &printer->analysis->branches;
	struct table table = {};

	table_headings(&table, LEFT, STRINGS("from", "to"));
	table_heading(&table, RIGHT, "of %s slow", with_commas(branches->nr_slow).text);
	if (branches->nr_other)
		table_heading(&table, RIGHT, "of %s others", with_commas(branches->nr_other).text);
	for (unsigned int i = 0; i < branches->nr_common; i++) {
		add_place(&table, branches->common[i].from);
		add_place(&table, branches->common[i].to);
		table_number(&table, branches->common[i].nr_slow);
		if (branches->nr_other)
			table_number(&table, branches->common[i].nr_other);
	}
	print_section(printer, format_text("Branches that slow samples share"), NULL, &table);
}

static void add_branches(struct table *table, const struct snapshot *snapshot)
{
	table_headings(table, LEFT, STRINGS("from", "to"));
	table_heading(table, RIGHT, "cycles");
	table_heading(table, LEFT, "predicted");
	if (snapshot->branches.flags & PMCPIN_SNAPSHOT_GAP)
		table_cells(table, STRINGS("(gap)", "", "", ""));
	for (unsigned int i = 0; i < snapshot->branches.nr; i++) {
		const struct pmcpin_branch *branch = &snapshot->branches.entries[i];

		add_place(table, snapshot->from[i]);
		add_place(table, snapshot->to[i]);
		table_cell(table, "%s", branch->cycles ? with_commas(branch->cycles).text : "-");
		if (branch->flags & PMCPIN_BRANCH_MISPREDICTED)
			table_cell(table, "MISSED");
		else
			table_cell(table, branch->flags & PMCPIN_BRANCH_PREDICTED ? "yes" : "-");
		if (branch->flags & PMCPIN_BRANCH_AFTER_GAP)
			table_cells(table, STRINGS("(gap)", "", "", ""));
	}
}

static void explain_gaps(char **text, const struct snapshot *snapshot)
{
	const struct pmcpin_branches *branches = &snapshot->branches;
	bool last = branches->flags & PMCPIN_SNAPSHOT_GAP, earlier = false, forgot;

	for (unsigned int i = 0; i < branches->nr; i++) {
		earlier |= last;
		last = branches->entries[i].flags & PMCPIN_BRANCH_AFTER_GAP;
	}
	/* A switch leaves nothing below its gap. */
	forgot = last && strstr(snapshot->filter, "no-history");
	if (earlier || (last && !forgot))
		append(text, " ",
		       "Branches are missing at a gap, and those below it may be older than the sample.");
	if (forgot)
		append(text, " ", "They end at a gap: %s; %s.",
		       "under no-history, a switch forgets the branches before it",
		       "record without no-history to keep them");
}

static void print_snapshot(const struct printer *printer, const struct snapshot *snapshot)
{
	const struct dataset *dataset = &printer->analysis->dataset;
	const struct pmcpin_branches *branches = &snapshot->branches;
	AUTO_FREE char *line = line_of(dataset, snapshot->row);
	char *title, *text = NULL;
	struct table table = {};

	title = format_text("Last branches of line %s (tag %" PRIu64
			    ", %s), newest first, filter %s",
			    line, snapshot->keys[KEY_TAG],
			    kind_name(printer->analysis, snapshot->row), snapshot->filter);
	if (branches->flags & PMCPIN_SNAPSHOT_FROZEN)
		append(&text, " ", "They end where the program froze them.");
	if (branches->nr || branches->flags & PMCPIN_SNAPSHOT_GAP)
		add_branches(&table, snapshot);
	else
		append(&text, " ", "None was recorded.");
	if (snapshot->limited)
		append(&text, " ", "The recorder's .newest kept only the last %u.", branches->nr);
	explain_gaps(&text, snapshot);
	print_section(printer, title, text, &table);
}

void print_branches(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	struct rows shown = analysis->branches.shown;

	if (analysis->branches.nr_common)
		print_common(printer);
	for (uint32_t i = 0; i < shown.nr; i++)
		print_snapshot(printer,
			       snapshot_of(&analysis->dataset.snapshots, row_at(shown, i)));
}

void report_as_brstack(FILE *file, const struct analysis *analysis)
{
	const struct snapshots *snapshots = &analysis->dataset.snapshots;
	char text[PMCPIN_BRSTACK_SIZE];

	for (size_t i = 0; i < snapshots->nr; i++) {
		const struct pmcpin_branches *branches = &snapshots->list[i].branches;

		pmcpin_branches_format(text, sizeof(text), branches->entries, branches->nr);
		fprintf(file, "%s\n", text);
	}
}
