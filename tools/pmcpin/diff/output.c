// SPDX-License-Identifier: MIT
/* A comparison of percentiles as text, as a page and as JSON. */
#include <math.h>

#include "report/formats.h"
#include "tails.h"

#define MAX_CHARTS	8
#define MAX_REGRESSIONS 10 /* that get a sentence */

static const struct shift *end_of(const struct pairing *pairing)
{
	return pairing->shifts + pairing->nr_shifts;
}

static bool decides(const struct shift *shift)
{
	return shift->gated && !shift->thin;
}

/* NULL if it is not gated. */
static const char *verdict_of(const struct shift *shift)
{
	if (shift->thin)
		return "too-thin";
	if (!shift->gated)
		return NULL;
	return shift->unproven ? "unproven" : verdict_names[shift->verdict];
}

static bool has_fractions(const struct pairing *pairing)
{
	return pairing->sides[OLD].column->has_fractions ||
	       pairing->sides[NEW].column->has_fractions;
}

/* Infinite for a rise from zero. */
static double per_cent(const struct pairing *pairing, const struct shift *shift)
{
	wide_real old = number_of_value(pairing->sides[OLD].column, shift->values[OLD]);

	return shift->change ? (double)(100 * shift->change / old) : 0;
}

/* Of the two-sided interval by which each gated percentile is judged. */
static double gate_confidence(const struct tails *tails)
{
	return 1 - 4 * risk_of_bound(tails->nr_gated);
}

static struct short_text amount_text(const struct pairing *pairing, wide_real amount, bool sign)
{
	wide_real size = fabsl(amount);
	struct short_text text;

	snprintf(text.text, sizeof(text.text), "%s%.30s",
		 amount < 0 ? "-" :
		 sign	    ? "+" :
			      "",
		 has_fractions(pairing) || size >= 0x1p64 ? rounded_real((double)size).text :
							    with_commas((uint64_t)size).text);
	return text;
}

static void add_value(struct table *table, const struct column *column, uint64_t value)
{
	if (column->has_fractions && !column->on_steps)
		table_cell(table, "%s", rounded_real(real_of(column, value)).text);
	else
		table_cell(table, "%s", value_text(column, value, true).text);
}

static void add_shift(struct table *table, const struct pairing *pairing, const struct shift *shift)
{
	const struct column *column = pairing->sides[OLD].column;

	if (shift == pairing->shifts)
		table_cell(table, "%s%s", column->name,
			   column->higher_is_better ? " (higher is better)" : "");
	else
		table_cells(table, STRINGS(""));
	table_cells(table, STRINGS(percentile_name(shift->share).text));
	for (int i = 0; i < NR_SIDES; i++)
		add_value(table, pairing->sides[i].column, shift->values[i]);
	table_cell(table, "%s", amount_text(pairing, shift->change, true).text);
	if (isfinite(per_cent(pairing, shift)))
		table_cell(table, "%+.1f%%", per_cent(pairing, shift));
	else
		table_cells(table, STRINGS(""));
	if (shift->thin)
		table_cells(table, STRINGS(""));
	else
		table_cell(table, "%s to %s", amount_text(pairing, shift->low, true).text,
			   amount_text(pairing, shift->high, true).text);
	table_cells(table,
		    STRINGS(decides(shift) ? amount_text(pairing, shift->allowed, false).text : "",
			    shift->thin	      ? "too thin" :
			    verdict_of(shift) ?:
						""));
}

static void print_groups(const struct printer *printer, const struct tails *tails)
{
	struct table table = {};

	for (size_t n = 0; n < tails->nr_pairings; n++) {
		const struct pairing *pairing = &tails->pairings[n];
		char *title;

		if (!table.nr_cells && pairing->sides[OLD].summary.count) {
			table_headings(&table, LEFT, STRINGS("column", ""));
			table_headings(&table, RIGHT,
				       STRINGS("old", "new", "change", "", "95% interval",
					       "allowed"));
			table_heading(&table, LEFT, "verdict");
		}
		for (const struct shift *shift = pairing->shifts; shift < end_of(pairing);
		     shift++) {
			if (pairing->sides[OLD].summary.count)
				add_shift(&table, pairing, shift);
		}
		if (n + 1 < tails->nr_pairings && pairing[1].group == pairing->group)
			continue;
		title = pairing->group ?
				format_text("The %s %s", tails->group_word, pairing->group) :
				format_text("All samples");
		append(&title, ": ", "%s old, %s new",
		       with_commas(pairing->sides[OLD].rows.nr).text,
		       with_commas(pairing->sides[NEW].rows.nr).text);
		print_section(printer, title, NULL, &table);
	}
}

static void print_sides(const struct printer *printer, const struct tails *tails)
{
	for (int i = 0; i < NR_SIDES; i++) {
		const struct side *side = &tails->sides[i];
		const struct source *source = side->dataset.sources;
		char *text =
			format_text("%s: %s, %s sample%s", i == OLD ? "Old" : "New", side->name,
				    with_commas(side->dataset.nr).text, plural(side->dataset.nr));

		append_node(&text, source);
		if (source->recorded_by)
			append(&text, ", ", "back end %s", source->recorded_by);
		if (tails->warm_up)
			append(&text, "; ", "%s left out as warm-up",
			       with_commas(side->nr_warm_up).text);
		if (tails->clean)
			append(&text, "; ", "%s left out as disturbed",
			       with_commas(side->nr_disturbed).text);
		if (side->nr_unknown)
			append(&text, ", and ", "%s as unknown",
			       with_commas(side->nr_unknown).text);
		print_section(printer, NULL, text, NULL);
	}
}

static void print_remarks(const struct printer *printer, const char *kind,
			  const struct problems *remarks)
{
	for (unsigned int i = 0; i < remarks->nr; i++)
		say(printer, "%s: %s.", kind, remarks->list[i].text);
}

static char *subject_of(const struct pairing *pairing)
{
	char *text = format_text("%s", pairing->sides[OLD].column->name);

	if (pairing->group)
		append(&text, " in ", "%s", pairing->group);
	return text;
}

static void print_verdict(const struct printer *printer, const struct tails *tails)
{
	size_t nr_regressed = 0, nr_unproven = tails->nr_unproven, nr_thin = 0;
	bool falls = false;
	char *text = NULL;

	for (size_t n = 0; n < tails->nr_pairings; n++) {
		AUTO_FREE char *subject = subject_of(&tails->pairings[n]);
		const struct pairing *pairing = &tails->pairings[n];

		for (const struct shift *shift = pairing->shifts; shift < end_of(pairing);
		     shift++) {
			falls |= shift->unproven && shift->change < 0;
			nr_thin += shift->gated && shift->thin;
			if (shift->verdict == REGRESSED && nr_regressed++ < MAX_REGRESSIONS)
				say(printer,
				    "Regressed: %s of %s %s by at least %s, where the tolerance is %s.",
				    percentile_name(shift->share).text, subject,
				    shift->least < 0 ? "fell" : "rose",
				    amount_text(pairing,
						shift->least < 0 ? -shift->least : shift->least,
						false)
					    .text,
				    amount_text(pairing, shift->allowed, false).text);
		}
	}
	if (tails->verdict == NOT_COMPARABLE)
		return;
	append(&text, "", "The gate %s: %zu of %zu percentile%s regressed",
	       nr_regressed ? "fails" : "passes", nr_regressed, tails->nr_gated,
	       plural(tails->nr_gated));
	if (risk_of_bound(tails->nr_gated) < risk_of_bound(1))
		append(&text, ", ", "each judged by its %.*g%% interval",
		       4 + (int)log10((double)tails->nr_gated), 100 * gate_confidence(tails));
	if (nr_thin)
		append(&text, ". ", "%zu more %s too thin to judge", nr_thin,
		       nr_thin == 1 ? "is" : "are");
	if (nr_unproven)
		append(&text, ". ", "The samples do not prove %zu %s%s beyond the tolerance; %s",
		       nr_unproven, falls ? "change" : "rise", plural(nr_unproven),
		       "record more to settle that, or give --strict to fail on it");
	append(&text, "", ".");
	print_section(printer, NULL, text, NULL);
}

void tails_as_text(FILE *file, const void *data)
{
	const struct printer printer = { .file = file };
	const struct tails *tails = data;

	if (!tails->nr_pairings)
		return;
	print_sides(&printer, tails);
	print_remarks(&printer, "Note", &tails->notes);
	print_groups(&printer, tails);
	fputc('\n', file);
	print_verdict(&printer, tails);
}

void verdict_as_text(FILE *file, const void *data)
{
	print_verdict(&(struct printer){ .file = file }, data);
}

/* 2 if it regressed, and 1 if it is gated. */
static int interest_of(const struct pairing *pairing)
{
	int interest = 0;

	for (const struct shift *shift = pairing->shifts; shift < end_of(pairing); shift++)
		interest |= shift->verdict == REGRESSED ? 2 : shift->gated;
	return interest > 2 ? 2 : interest;
}

void tails_as_html(FILE *file, const void *data)
{
	const struct printer printer = { file, .html = true };
	const struct tails *tails = data;
	AUTO_FREE char *title =
		format_text("%s and %s", tails->sides[OLD].name, tails->sides[NEW].name);
	unsigned int nr_charts = 0;

	begin_page_of(file, "diff", title);
	print_sides(&printer, tails);
	fputs("</header>\n<aside>\n", file);
	print_remarks(&printer, "Not comparable", &tails->problems);
	print_remarks(&printer, "Note", &tails->notes);
	fputs("</aside>\n", file);
	print_section(&printer, format_text("Verdict: %s", verdict_names[tails->verdict]), NULL,
		      NULL);
	print_verdict(&printer, tails);
	for (int interest = 2; interest >= 0; interest--) {
		for (size_t n = 0; n < tails->nr_pairings; n++) {
			const struct pairing *pairing = &tails->pairings[n];

			if (interest_of(pairing) == interest && pairing->sides[OLD].summary.count &&
			    nr_charts++ < MAX_CHARTS)
				draw_overlay(file, subject_of(pairing), &pairing->sides[OLD],
					     &pairing->sides[NEW]);
		}
	}
	print_groups(&printer, tails);
	fputs("</body>\n</html>\n", file);
}

static void put_amount(struct json_object *object, const char *key, bool known, wide_real amount)
{
	if (known && amount == roundl(amount) && fabsl(amount) < 0x1p63)
		json_object_object_add(object, key, must(json_object_new_int64((int64_t)amount)));
	else
		put_exact(object, key, known ? (double)amount : NAN);
}

static void put_shift(struct json_object *object, const struct pairing *pairing,
		      const struct shift *shift)
{
	bool known = pairing->sides[OLD].summary.count;

	put_text(object, "name", percentile_name(shift->share).text);
	for (int i = 0; i < NR_SIDES; i++)
		put_amount(object, i == OLD ? "old" : "new", known,
			   number_of_value(pairing->sides[i].column, shift->values[i]));
	put_amount(object, "change", known, shift->change);
	put_real(object, "percent", known ? per_cent(pairing, shift) : NAN, 6);
	put_amount(object, "low", !shift->thin, shift->low);
	put_amount(object, "high", !shift->thin, shift->high);
	put_bool(object, "gated", decides(shift) || shift->required);
	put_amount(object, "least", decides(shift), shift->least);
	put_amount(object, "allowed", decides(shift), shift->allowed);
	put_text(object, "verdict", verdict_of(shift));
}

void tails_as_json(FILE *file, const void *data)
{
	struct json_object *document = new_document(DIFF_VERSION), *object, *array, *columns = NULL;
	const struct tails *tails = data;

	put_text(document, "verdict", verdict_names[tails->verdict]);
	for (int i = 0; i < NR_SIDES; i++) {
		const struct side *side = &tails->sides[i];

		object = put_object(document, i == OLD ? "old" : "new");
		put_text(object, "name", side->name);
		put_number(object, "samples", side->dataset.nr);
		put_number(object, "warm_up", side->nr_warm_up);
		put_optional(object, "disturbed", tails->clean, side->nr_disturbed);
		put_optional(object, "unknown", tails->clean, side->nr_unknown);
	}
	put_number(document, "gated", tails->nr_gated);
	put_number(document, "unproven", tails->nr_unproven);
	put_real(document, "gate_confidence", gate_confidence(tails), 9);
	array = put_array(document, "groups");
	for (size_t n = 0; n < tails->nr_pairings; n++) {
		const struct pairing *pairing = &tails->pairings[n];
		struct json_object *shifts;

		if (!columns || pairing->group != pairing[-1].group) {
			object = put_object(array, NULL);
			put_text(object, "name", pairing->group);
			columns = put_array(object, "columns");
		}
		object = put_object(columns, NULL);
		put_text(object, "name", pairing->sides[OLD].column->name);
		put_text(object, "better",
			 pairing->sides[OLD].column->higher_is_better ? "higher" : "lower");
		put_number(object, "old_count", pairing->sides[OLD].summary.count);
		put_number(object, "new_count", pairing->sides[NEW].summary.count);
		shifts = put_array(object, "percentiles");
		for (const struct shift *shift = pairing->shifts; shift < end_of(pairing); shift++)
			put_shift(put_object(shifts, NULL), pairing, shift);
	}
	put_problems(document, "problems", &tails->problems);
	put_problems(document, "notes", &tails->notes);
	print_document(file, document);
}
