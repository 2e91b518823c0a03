// SPDX-License-Identifier: MIT
/* The samples of each side, and whether they can be compared at all. */
#include <json-c/linkhash.h>
#include <sys/param.h>

#include "report/analysis.h"
#include "tails.h"

/* The TSC's rate is measured, so two files from one node differ a little. */
#define RATE_TOLERANCE 100

#define NR_WARM_UP_KEYS 3 /* the process, the thread and the region */

#define ALIKE "measure both alike"

static bool is_warm_up(struct groups *seen, const struct column *const *by, uint32_t row,
		       uint32_t warm_up)
{
	uint64_t keys[MAX_KEYS] = {};

	for (unsigned int i = 0; i < NR_WARM_UP_KEYS; i++)
		keys[i] = by[i] ? value_at(by[i], row) : 0;
	row = add_to_group(seen, keys, 1);
	return value_at(size_column(seen), row) <= warm_up;
}

/* This counts the row if it is not. */
static bool is_clean(struct side *side, uint32_t row)
{
	bool known = true;

	for (struct column *column = NULL; next_column(&side->dataset, &column);) {
		if (column->role != DISTURBANCE)
			continue;
		if (value_at(column, row)) {
			side->nr_disturbed++;
			return false;
		}
		known &= has_value(column, row);
	}
	side->nr_unknown += !known;
	return known;
}

/* The labels, as text. Numbers that serve as labels are no measure. */
static const struct column *find_labels(struct tails *tails, const struct side *side)
{
	struct column *column = find_column(&side->dataset, tails->group_by ?: "label"), *labels;

	if (!column && tails->group_by)
		die("%s has no column '%s'; give --group one that both files have", side->name,
		    printable(tails->group_by));
	column = column ?: find_column(&side->dataset, "region");
	if (!column)
		return NULL;
	if (strcasecmp(column->name, "label") != 0)
		tails->group_word = printable(column->name);
	if (column->role == TEXT)
		return column;
	column->role = column->role == MEASURE ? IDENTITY : column->role;
	labels = must(calloc(1, sizeof(*labels)));
	for (uint32_t row = 0; row < column->nr; row++) {
		struct value_text text = value_text(column, value_at(column, row), false);

		append_value(labels, has_value(column, row) ? text_value(labels, text.text) : 0);
		if (!has_value(column, row))
			set_empty(labels, row);
	}
	return labels;
}

/* What report --csv makes of a trace has regions too. */
static void choose_rows(struct tails *tails, struct side *side)
{
	const struct dataset *dataset = &side->dataset;
	const struct column *region = find_column(dataset, "region"), *split;
	const struct column *by[] = { find_column(dataset, "process"),
				      find_column(dataset, "thread"), NULL };
	bool has_regions =
		region && region->role == TEXT && find_column(dataset, SELF_PREFIX "tsc_ticks");
	struct groups seen;

	if (has_regions) {
		if (tails->group_by && find_column(dataset, tails->group_by) != region)
			usage_error("--group does not apply to traces, which go by region");
		tails->group_word = "region";
		tails->nested = true;
		by[2] = region;
	} else {
		by[0] = NULL;
	}
	split = has_regions ? region : find_labels(tails, side);
	if (split && !tails->pool) {
		side->split = split;
		side->by_text = must(calloc(split->nr_texts + 1, sizeof(*side->by_text)));
	}
	init_groups(&seen, NR_WARM_UP_KEYS);
	for (uint32_t row = 0; row < dataset->nr; row++) {
		if (tails->warm_up && is_warm_up(&seen, by, row, tails->warm_up)) {
			side->nr_warm_up++;
			continue;
		}
		if (tails->clean && !is_clean(side, row))
			continue;
		if (tails->warm_up || tails->clean)
			*APPEND(side->kept.list, side->kept.nr) = row;
		else
			side->kept.nr++;
		if (split && side->by_text && has_value(split, row)) {
			struct rows *rows = &side->by_text[value_at(split, row)];

			*APPEND(rows->list, rows->nr) = row;
		}
	}
	free_groups(&seen);
}

bool find_group(const struct side *side, const char *name, struct rows *rows)
{
	void *index;

	*rows = name ? (struct rows){} : side->kept;
	if (!name)
		return true;
	if (!side->split || !side->split->nr_texts ||
	    !lh_table_lookup_ex(side->split->text_indices, name, &index))
		return false;
	*rows = side->by_text[(uintptr_t)index];
	return true;
}

/* Any other finding, and so any of a later recorder, means that samples or counts are missing. */
static bool loses_nothing(const char *cause)
{
	static const char *const causes[] = { "unchecked", "unaudited", "on-disk",
					      "torn",	   "partial",	"copy" };

	for (size_t i = 0; cause && i < ARRAY_SIZE(causes); i++) {
		if (!strcmp(cause, causes[i]))
			return true;
	}
	return false;
}

static void check_losses(struct tails *tails, const struct side *side)
{
	static const char cure[] = "record all of the run, or give --partial to compare the rest";
	const struct dataset *dataset = &side->dataset;
	const struct source *source = dataset->sources;
	const char *keep = source->keep ?: "all";

	if (source->dropped && strcmp(keep, "all") != 0 && strcmp(keep, "latest") != 0) {
		add_problem(&tails->problems, "biased", "record with PMCPIN_KEEP_ALL",
			    "%s dropped samples (keeping '%s'), so its percentiles are biased",
			    side->name, keep);
		return;
	}
	if (tails->partial)
		return;
	if (!tails->of_traces && source->described && source->nr_saved != source->nr)
		add_problem(&tails->problems, "partial", cure,
			    "%s has other samples than it was saved with", side->name);
	for (unsigned int i = 0; i < dataset->nr_findings; i++) {
		const struct finding *finding = &dataset->findings[i];

		if (!loses_nothing(finding->cause))
			add_problem(&tails->problems, "partial", cure,
				    "the percentiles of %s may be biased, as %.*s", side->name,
				    (int)strcspn(finding->text, ";"), finding->text);
	}
}

static void load_side(struct tails *tails, struct side *side, char **path)
{
	struct dataset *dataset = &side->dataset;
	const struct column *entries;

	dataset->decimal_mark = tails->decimal_mark;
	if (tails->of_traces)
		load_trace(&side->trace, dataset, *path);
	else
		load_recordings(dataset, path, 1);
	if (tails->of_traces)
		add_trace_metrics(dataset, *path, &tails->metrics, false);
	else
		add_metrics(dataset, &tails->metrics);
	side->name = tails->of_traces ? side->trace.folder.name : dataset->sources->name;
	for (unsigned int i = 0; i < dataset->nr_notes; i++)
		add_problem(&tails->notes, "file", NULL, "%s", dataset->notes[i]);
	check_losses(tails, side);
	choose_rows(tails, side);

	entries = find_column(dataset, "kernel_entries");
	if (tails->clean && (!entries || side->nr_unknown) && !(entries && side->kept.nr))
		add_problem(&tails->problems, "unknown",
			    "record with the module, or leave out --clean",
			    "%s does not say which samples are clean", side->name);
	else if (!side->kept.nr)
		add_problem(&tails->problems, "empty", "record more, or leave out fewer",
			    "%s has no samples to compare", side->name);
}

static void compare_machines(struct tails *tails)
{
	static const struct {
		const char *name;
		enum fact fact;
	} facts[] = {
		{ "CPU", CPU_NAME },	      { "CPU signature", CPU_SIGNATURE },
		{ "hypervisor", HYPERVISOR }, { "kernel", KERNEL_RELEASE },
		{ "host", HOST_NAME },
	};
	const struct side *old = &tails->sides[OLD], *new = &tails->sides[NEW];

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++) {
		const char *was = old->dataset.sources->machine.facts[facts[i].fact];
		const char *is = new->dataset.sources->machine.facts[facts[i].fact];
		bool must_agree = facts[i].fact == CPU_NAME;

		if (!was || !is || !strcmp(was, is))
			continue;
		/* The last digit is the stepping. */
		if (facts[i].fact == CPU_SIGNATURE)
			must_agree = strtoull(was, NULL, 16) / 16 != strtoull(is, NULL, 16) / 16;
		add_problem(must_agree ? &tails->problems : &tails->notes, "differs",
			    must_agree ? ALIKE : NULL, "the %s is %s in %s, but %s in %s",
			    facts[i].name, was, old->name, is, new->name);
	}
}

static void compare_backends(struct tails *tails)
{
	const struct side *old = &tails->sides[OLD], *new = &tails->sides[NEW];
	const char *was = old->dataset.sources->recorded_by;
	const char *is = new->dataset.sources->recorded_by;

	if (!was != !is)
		add_problem(&tails->notes, "undescribed", NULL,
			    "%s has no description, so columns are matched by their names alone",
			    was ? new->name : old->name);
	/* A trace's ticks are less the markers' cost; why_unlike() sees to its counts. */
	if (was && is && !tails->of_traces && (strcmp(was, is) != 0 || !strcmp(was, "mixed")))
		add_problem(&tails->problems, "backend", "record both with one back end",
			    "the back end is %s in %s and %s in %s, and each adds its own cost",
			    was, old->name, is, new->name);
}

/* Two runs differ in their ids and timestamps, and that is no regression. */
static void set_identifiers_aside(struct tails *tails)
{
	for (int i = 0; i < NR_SIDES; i++) {
		for (struct column *column = NULL;
		     next_column(&tails->sides[i].dataset, &column);) {
			struct column *other = find_column(&tails->sides[!i].dataset, column->name);

			if (!is_identifier(column) || (other && !is_identifier(other)))
				continue;
			column->role = IDENTITY;
			if (other)
				other->role = IDENTITY;
			if (!tails->nr_columns)
				add_problem(&tails->notes, "identifier", NULL,
					    "'%s' seems to be an id or a timestamp, so %s",
					    column->name,
					    "it is compared only if -e or -t names it");
		}
	}
}

void load_sides(struct tails *tails, char **paths)
{
	tails->group_word = "label";
	for (int i = 0; i < NR_SIDES; i++)
		load_side(tails, &tails->sides[i], &paths[i]);
	set_identifiers_aside(tails);
	compare_machines(tails);
	compare_backends(tails);
}

static const struct column *total_of(const struct dataset *dataset, const struct column *column)
{
	return is_self(dataset, column) ? dataset->columns[column->index - 1] : column;
}

char *why_unlike(const struct tails *tails, const char *name)
{
	const struct side *old = &tails->sides[OLD], *new = &tails->sides[NEW];
	const struct column *was = find_column(&old->dataset, name);
	const struct column *is = find_column(&new->dataset, name);
	uint64_t old_hz = old->dataset.tsc_hz, new_hz = new->dataset.tsc_hz;

	if (!was || was->role == TEXT || !is || is->role == TEXT)
		return format_text("%s has no numbers under '%s'",
				   was && was->role != TEXT ? new->name : old->name, name);
	was = total_of(&old->dataset, was);
	is = total_of(&new->dataset, is);
	if ((was->tsc_hz || !strcasecmp(was->name, "tsc_ticks")) && old_hz && new_hz &&
	    MAX(old_hz, new_hz) - MIN(old_hz, new_hz) > old_hz / RATE_TOLERANCE)
		return format_text("'%s' is of a TSC at %.3f GHz in %s, but at %.3f GHz in %s",
				   name, (double)old_hz / 1e9, old->name, (double)new_hz / 1e9,
				   new->name);
	if (was->next || is->next)
		return format_text("the threads of %s count different things as '%s'",
				   was->next ? old->name : new->name, name);
	if (!was->encoding || !is->encoding)
		return NULL;
	if (strcmp(was->described_by->recorded_by, is->described_by->recorded_by) != 0)
		return format_text("'%s' is from the back end %s in %s, but from %s in %s", name,
				   was->described_by->recorded_by, old->name,
				   is->described_by->recorded_by, new->name);
	if (strcmp(was->encoding, is->encoding) != 0)
		return format_text("'%s' is encoded as (%s) in %s, but as (%s) in %s", name,
				   was->encoding, old->name, is->encoding, new->name);
	return NULL;
}
