// SPDX-License-Identifier: MIT
/* What a report says about branches. */
#include <inttypes.h>
#include <string.h>

#include "util/text.h"
#include "util/words.h"
#include "forms.h"
#include "sections.h"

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

static void add_place(struct section *section, const struct place *place)
{
	AUTO_FREE char *text = place_text(place);

	add_words(section, "%s", text);
}

void print_branch_finding(const struct printer *printer)
{
	const struct snapshots *snapshots = &printer->analysis->samples.snapshots;
	const struct branches *branches = &printer->analysis->branches;
	const struct common_branch *first = branches->common;
	struct section section = {};

	if (!snapshots->recorded)
		return;
	section.text = format_text("Branches: %s snapshot%s, %s of slow samples.",
				   with_commas(snapshots->nr).text, plural(snapshots->nr),
				   with_commas(branches->nr_slow).text);
	if (branches->nr_common) {
		AUTO_FREE char *from = place_text(first->from);
		AUTO_FREE char *to = place_text(first->to);

		append(&section.text, " ", "%s of those took the branch from %s to %s",
		       with_commas(first->nr_slow).text, from, to);
		if (branches->nr_other)
			append(&section.text, ", ", "which is in %s of the other %s",
			       with_commas(first->nr_other).text,
			       with_commas(branches->nr_other).text);
		append(&section.text, "", ".");
	} else if (branches->nr_slow) {
		append(&section.text, " ", "No branch in them sets those apart.");
	}
	emit(printer, &section);
}

static void print_common(const struct printer *printer)
{
	const struct branches *branches = &printer->analysis->branches;
	struct section section = { .title = format_text("Branches that slow samples share") };

	add_words(&section, "from");
	add_words(&section, "to");
	add_figure(&section, "of %s slow", with_commas(branches->nr_slow).text);
	if (branches->nr_other)
		add_figure(&section, "of %s others", with_commas(branches->nr_other).text);
	end_headings(&section);
	for (unsigned int i = 0; i < branches->nr_common; i++) {
		add_place(&section, branches->common[i].from);
		add_place(&section, branches->common[i].to);
		add_number(&section, branches->common[i].nr_slow);
		if (branches->nr_other)
			add_number(&section, branches->common[i].nr_other);
	}
	emit(printer, &section);
}

static void add_gap(struct section *section)
{
	add_words(section, "(gap)");
	for (size_t i = 1; i < section->width; i++)
		add_words(section, "%s", "");
}

static void add_branches(struct section *section, const struct snapshot *snapshot)
{
	add_words(section, "from");
	add_words(section, "to");
	add_figure(section, "cycles");
	add_words(section, "predicted");
	end_headings(section);
	if (snapshot->branches.flags & PMCPIN_SNAPSHOT_GAP)
		add_gap(section);
	for (unsigned int i = 0; i < snapshot->branches.nr; i++) {
		const struct pmcpin_branch *branch = &snapshot->branches.entries[i];

		add_place(section, snapshot->from[i]);
		add_place(section, snapshot->to[i]);
		add_figure(section, "%s", branch->cycles ? with_commas(branch->cycles).text : "-");
		if (branch->flags & PMCPIN_BRANCH_MISPREDICTED)
			add_words(section, "MISSED");
		else
			add_words(section, branch->flags & PMCPIN_BRANCH_PREDICTED ? "yes" : "-");
		if (branch->flags & PMCPIN_BRANCH_AFTER_GAP)
			add_gap(section);
	}
}

static void print_snapshot(const struct printer *printer, const struct snapshot *snapshot)
{
	const struct samples *samples = &printer->analysis->samples;
	const struct pmcpin_branches *branches = &snapshot->branches;
	bool several = samples->nr_sources > 1;
	struct section section = {};

	section.title = format_text("Last branches of line %s%s%" PRIu64 " (tag %" PRIu64
				    ", %s), newest first, filter %s",
				    several ? source_of(samples, snapshot->row)->name : "",
				    several ? ":" : "", value_at(&samples->lines, snapshot->row),
				    snapshot->keys[KEY_TAG],
				    kind_name(printer->analysis, snapshot->row), snapshot->filter);
	if (branches->flags & PMCPIN_SNAPSHOT_FROZEN)
		append(&section.text, " ", "They end where the program froze them.");
	if (branches->nr || branches->flags & PMCPIN_SNAPSHOT_GAP)
		add_branches(&section, snapshot);
	else
		append(&section.text, " ", "None was recorded.");
	if (section.nr_cells > (branches->nr + 1) * section.width)
		append(&section.text, " ",
		       "Branches are missing at a gap, and those below it may be older than the sample.");
	emit(printer, &section);
}

void print_branches(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	struct rows shown = analysis->branches.shown;

	if (analysis->branches.nr_common)
		print_common(printer);
	for (uint32_t i = 0; i < shown.nr; i++)
		print_snapshot(printer,
			       snapshot_of(&analysis->samples.snapshots, row_at(shown, i)));
}

void report_as_brstack(FILE *file, const struct analysis *analysis)
{
	const struct snapshots *snapshots = &analysis->samples.snapshots;
	char text[PMCPIN_BRSTACK_SIZE];

	for (size_t i = 0; i < snapshots->nr; i++) {
		const struct pmcpin_branches *branches = &snapshots->list[i].branches;

		pmcpin_branches_format(text, sizeof(text), branches->entries, branches->nr);
		fprintf(file, "%s\n", text);
	}
}
