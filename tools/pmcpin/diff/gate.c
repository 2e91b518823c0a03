// SPDX-License-Identifier: MIT
/* The change of each percentile, and what it decides. */
#include <ctype.h>
#include <float.h>
#include <math.h>

#include "tails.h"

#define MAX_PROBLEMS 10 /* a mistake may concern every label */

/* So that a change exactly at its limit passes, although 0.1 has no exact binary form. */
#define COUNT_ROUNDING	  (4 * LDBL_EPSILON)
#define FRACTION_ROUNDING (4 * DBL_EPSILON)

static char *whose(const struct tails *tails, const char *group)
{
	return group ? format_text(" for the %s '%s'", tails->group_word, group) :
		       format_text("%s", "");
}

/* This frees @cause. It is trouble only for what is gated. */
static void leave_out(struct tails *tails, bool gated, const char *code, const char *cure,
		      char *cause)
{
	struct problems *list = gated ? &tails->problems : &tails->notes;
	unsigned int nr = 0;
	bool is_new = true;

	for (unsigned int i = 0; i < list->nr; i++) {
		nr += !strcmp(list->list[i].code, code);
		is_new &= strncmp(list->list[i].text, cause, strlen(cause)) != 0;
	}
	if (is_new && nr < MAX_PROBLEMS)
		add_problem(list, code, NULL, "%s%s%s", cause,
			    gated ? "; " : ", so that is left out", gated ? cure : "");
	free(cause);
}

static int by_share(const void *a, const void *b)
{
	return compare_numbers(((const struct shift *)a)->share, ((const struct shift *)b)->share);
}

/* The usual percentiles of the bad tail, and the others that are gated. Returns whether any is. */
static bool add_shifts(const struct tails *tails, struct pairing *pairing, const char *column)
{
	bool any = false, mirrored = either_column(tails, column)->higher_is_better;

	for (unsigned int i = 0; i < NR_PERCENTILES + tails->nr_tolerances; i++) {
		bool usual = i < NR_PERCENTILES, is_new = true;
		struct shift shift = { .share = usual ? percentile_shares[i] :
							tails->rules[i - NR_PERCENTILES].share };

		if (usual && mirrored)
			shift.share = MILLION - shift.share;
		for (unsigned int j = 0; j < pairing->nr_shifts; j++)
			is_new &= pairing->shifts[j].share != shift.share;
		if (!shift.share || !is_new)
			continue;
		apply_rules(tails, pairing->group, column, &shift);
		any |= shift.gated;
		if (usual || shift.gated)
			*APPEND(pairing->shifts, pairing->nr_shifts) = shift;
	}
	if (pairing->shifts)
		qsort(pairing->shifts, pairing->nr_shifts, sizeof(*pairing->shifts), by_share);
	return any;
}

/* Its first cell, such as 9250ns, has made it text. */
static bool has_unit(const struct side *side, const struct column *column)
{
	const char *text, *unit;

	if (!column || column->role != TEXT || !column->nr_texts || column == side->split ||
	    !strcasecmp(column->name, "label") || !strcasecmp(column->name, "region"))
		return false;
	text = column->texts[0];
	unit = text + strspn(text, "0123456789., ");
	return isdigit((unsigned char)*text) && *unit && !strpbrk(unit, "0123456789");
}

/* Whether the cells of a column are other numbers than they seem. */
static bool is_misread(struct tails *tails, const char *name, bool gated)
{
	for (int i = 0; i < NR_SIDES; i++) {
		const struct side *side = &tails->sides[i];
		const struct column *own = find_column(&side->dataset, name);
		const struct column *other = find_column(&tails->sides[!i].dataset, name);

		if (has_unit(side, own)) {
			leave_out(tails, gated, "unit",
				  "save bare numbers in one unit, or choose other columns with -e",
				  format_text("'%.40s' under '%s' in %s has a unit", own->texts[0],
					      name, side->name));
			return true;
		}
		if (own && own->maybe_grouped && other && !other->has_fractions) {
			leave_out(tails, gated, "grouped",
				  "ungroup them, or give --decimal=. for fractions",
				  format_text("'%s' has whole numbers in %s, but in %s %s", name,
					      tails->sides[!i].name, side->name,
					      "only such as 1.234, which may be thousands"));
			return true;
		}
	}
	return false;
}

static void note_empty_cells(struct tails *tails, const struct pairing *pairing, const char *scope)
{
	for (int i = 0; i < NR_SIDES; i++) {
		const struct samples *side = &pairing->sides[i];

		if (nr_empty(side) && (!pairing->group || tails->nested || tails->nr_groups))
			add_problem(&tails->notes, "empty-cells", NULL,
				    "%s has no value of '%s' in %s of %s samples%s",
				    tails->sides[i].name, side->column->name,
				    with_commas(nr_empty(side)).text,
				    with_commas(side->rows.nr).text, scope);
	}
}

/* Returns false if there is nothing to compare. */
static bool find_samples(struct tails *tails, struct pairing *pairing, const char *name, bool gated)
{
	AUTO_FREE char *scope = whose(tails, pairing->group);
	static const char for_regions[] = "run the same work, or choose with --region";
	static const char for_labels[] = "run the same work, choose with --label, or give --pool";
	struct samples *sides = pairing->sides;
	char *unlike;
	int blank;

	if (is_misread(tails, name, gated))
		return false;
	unlike = why_unlike(tails, name);
	if (unlike) {
		leave_out(tails, gated, "unlike", "measure both alike, or choose columns with -e",
			  unlike);
		return false;
	}
	for (int i = 0; i < NR_SIDES; i++) {
		if (!find_group(&tails->sides[i], pairing->group, &sides[i].rows)) {
			leave_out(tails, gated, "missing", tails->nested ? for_regions : for_labels,
				  format_text("%s has no %s '%s'", tails->sides[i].name,
					      tails->group_word, pairing->group));
			return false;
		}
		sides[i].column = find_column(&tails->sides[i].dataset, name);
		sides[i].summary = summarize_rows(sides[i].column, sides[i].rows);
	}
	blank = !!sides[OLD].summary.count;
	/* If all rows were left out of both, its percentiles are too thin. */
	if (sides[blank].summary.count || !(sides[OLD].rows.nr || sides[NEW].rows.nr)) {
		note_empty_cells(tails, pairing, scope);
		return true;
	}
	/* The back end none leaves every event empty in both. */
	leave_out(tails, gated && (sides[!blank].summary.count || names_column(tails, name)),
		  "missing", "measure it in both, or choose columns with -e",
		  format_text("%s has no value of '%s'%s", tails->sides[blank].name, name, scope));
	return false;
}

static void add_pairing(struct tails *tails, const char *group, const char *name)
{
	struct pairing pairing = { .group = group };
	bool gated = add_shifts(tails, &pairing, name);

	if (!find_samples(tails, &pairing, name, gated)) {
		free(pairing.shifts);
		return;
	}
	if (gated && pairing.sides[OLD].column->undirected)
		refuse_undirected(pairing.sides[OLD].column);
	for (struct shift *shift = pairing.shifts; shift < pairing.shifts + pairing.nr_shifts;
	     shift++) {
		for (int i = 0; i < NR_SIDES; i++)
			shift->thin |= is_thin(pairing.sides[i].summary.count, shift->share);
		tails->nr_gated += shift->gated && !shift->thin;
	}
	*APPEND(tails->pairings, tails->nr_pairings) = pairing;
}

static void add_group(struct tails *tails, const char *group)
{
	if (tails->nr_groups && !names_group(tails, group))
		return;
	for (int i = 0; i < NR_SIDES; i++) {
		const struct dataset *dataset = &tails->sides[i].dataset;

		for (struct column *column = NULL; next_column(dataset, &column);) {
			const struct column *old =
				find_column(&tails->sides[OLD].dataset, column->name);
			bool usual =
				!tails->nr_columns && !is_self(dataset, column) &&
				(column->role == MEASURE || has_unit(&tails->sides[i], column));

			if (i == NEW && old &&
			    (old->role != TEXT || names_column(tails, old->name)))
				continue;
			if (usual || names_column(tails, column->name))
				add_pairing(tails, group, column->name);
		}
	}
}

static void add_groups(struct tails *tails)
{
	struct rows rows;

	/* Regions nest, so all their passes together mean nothing. */
	if (!tails->nested || tails->pool)
		add_group(tails, NULL);
	for (int i = 0; i < NR_SIDES; i++) {
		const struct column *split = tails->sides[i].split;

		for (size_t text = 0; split && text < split->nr_texts; text++) {
			if (i == OLD || !find_group(&tails->sides[OLD], split->texts[text], &rows))
				add_group(tails, split->texts[text]);
		}
	}
}

static wide_real allowance(const struct shift *shift, wide_real old)
{
	return fmaxl(shift->absolute, old * shift->per_cent / 100);
}

/* A relative tolerance is of the true old value, so it is taken of that one's bound. */
static void judge(struct shift *shift, const struct estimate *old, const struct estimate *new,
		  wide_real rounding, bool higher_is_better)
{
	wide_real slack = rounding * old->high;
	wide_real rise = new->low - old->high, fall = old->low - new->high;

	shift->least = higher_is_better ? -fall : rise;
	if (!isfinite(shift->least) || !isfinite(slack))
		shift->thin = true;
	else if (rise > allowance(shift, old->high) + slack)
		shift->verdict = higher_is_better ? IMPROVED : REGRESSED;
	else if (fall > allowance(shift, old->low) + slack)
		shift->verdict = higher_is_better ? REGRESSED : IMPROVED;
	else
		shift->unproven = (higher_is_better ? -shift->change : shift->change) >
				  shift->allowed + slack;
}

static wide_real rounding_of(const struct pairing *pairing)
{
	return pairing->sides[OLD].column->has_fractions ||
			       pairing->sides[NEW].column->has_fractions ?
		       FRACTION_ROUNDING :
		       COUNT_ROUNDING;
}

/* Were the empty cells of one side above all of its values, and those of the other below. */
static bool would_regress(const struct tails *tails, const struct pairing *pairing,
			  const struct shift *shift, int higher_side)
{
	double risk = risk_of_bound(tails->nr_gated);
	struct estimate old, new;

	estimate_with_empty(&pairing->sides[OLD], higher_side == OLD, shift->share, risk, &old);
	estimate_with_empty(&pairing->sides[NEW], higher_side == NEW, shift->share, risk, &new);
	if (pairing->sides[OLD].column->higher_is_better)
		return old.low - new.high >
		       allowance(shift, old.low) + rounding_of(pairing) * old.low;
	return new.low - old.high > allowance(shift, old.high) + rounding_of(pairing) * old.high;
}

/* A sample that timed out has no value, and may have been the worst. */
static void check_empty_cells(struct tails *tails, const struct pairing *pairing,
			      const struct shift *shift)
{
	const struct samples *sides = pairing->sides;
	int more = nr_empty(&sides[NEW]) >= nr_empty(&sides[OLD]);
	bool regressed = shift->verdict == REGRESSED;
	AUTO_FREE char *scope = whose(tails, pairing->group);

	if (tails->partial || !nr_empty(&sides[more]) ||
	    regressed ==
		    would_regress(tails, pairing, shift,
				  regressed == sides[OLD].column->higher_is_better ? NEW : OLD))
		return;
	leave_out(tails, true, "empty-cells",
		  "fill them in, as with the timeout, or give --partial to compare the rest",
		  format_text("'%s'%s has %s empty cell%s in %s, enough to change its verdict",
			      sides[more].column->name, scope,
			      with_commas(nr_empty(&sides[more])).text,
			      plural(nr_empty(&sides[more])), tails->sides[more].name));
}

static void count_unproven(struct tails *tails, const struct pairing *pairing, uint32_t share)
{
	AUTO_FREE char *scope = whose(tails, pairing->group);

	tails->nr_unproven++;
	if (tails->strict)
		leave_out(tails, true, "unproven", "record more samples, or gate fewer percentiles",
			  format_text("%s of '%s'%s is beyond its tolerance, but that is unproven",
				      percentile_name(share).text, pairing->sides[OLD].column->name,
				      scope));
}

/* Each percentile is estimated twice: for its own interval, and for that of the whole gate. */
static void estimate_shifts(const struct tails *tails, struct pairing *pairing)
{
	const struct column *was = pairing->sides[OLD].column, *is = pairing->sides[NEW].column;
	size_t nr = pairing->nr_shifts;
	struct estimate *old = must(calloc(4 * nr, sizeof(*old))), *new = old + 2 * nr;
	uint32_t *shares = must(calloc(2 * nr, sizeof(*shares)));
	double *risks = must(calloc(2 * nr, sizeof(*risks)));

	for (size_t i = 0; i < 2 * nr; i++) {
		shares[i] = pairing->shifts[i % nr].share;
		risks[i] = risk_of_bound(i < nr ? 1 : tails->nr_gated);
	}
	estimate_percentiles(&pairing->sides[OLD], shares, risks, 2 * nr, old);
	estimate_percentiles(&pairing->sides[NEW], shares, risks, 2 * nr, new);
	for (size_t i = 0; i < nr; i++) {
		struct shift *shift = &pairing->shifts[i];
		wide_real from = number_of_value(was, old[i].value);

		shift->values[OLD] = old[i].value;
		shift->values[NEW] = new[i].value;
		shift->change = number_of_value(is, new[i].value) - from;
		shift->low = new[i].low - old[i].high;
		shift->high = new[i].high - old[i].low;
		shift->allowed = allowance(shift, from);
		if (shift->gated && !shift->thin)
			judge(shift, &old[nr + i], &new[nr + i], rounding_of(pairing),
			      was->higher_is_better);
	}
	free(old);
	free(shares);
	free(risks);
}

static void refuse_thin(struct tails *tails, const struct pairing *pairing, uint32_t share)
{
	int fewer = pairing->sides[NEW].summary.count < pairing->sides[OLD].summary.count;
	uint32_t count = pairing->sides[fewer].summary.count;
	uint32_t beyond = share < MILLION / 2 ? share : MILLION - share;
	AUTO_FREE char *scope = whose(tails, pairing->group);
	AUTO_FREE char *cure =
		is_thin(count, share) ?
			format_text("record at least %s, or gate %sa percentile nearer the median",
				    with_commas((MIN_BEYOND * MILLION + beyond - 1) / beyond).text,
				    pairing->group ? "only others (COLUMN:pN@NAME) or " : "") :
			format_text("record more, or gate fewer percentiles");

	if (pairing->group && !tails->nested)
		append(&cure, ", ", "or compare all samples together with --pool");
	leave_out(tails, true, "thin", cure,
		  format_text("%s of '%s'%s is too thin, with %s sample%s in %s",
			      percentile_name(share).text, pairing->sides[OLD].column->name, scope,
			      with_commas(count).text, plural(count), tails->sides[fewer].name));
}

void compare_tails(struct tails *tails)
{
	bool decided = false;

	read_rules(tails);
	if (!tails->problems.nr)
		add_groups(tails);
	if (!tails->problems.nr && tails->nr_pairings)
		check_rules_used(tails);
	for (size_t i = 0; i < tails->nr_pairings; i++) {
		struct pairing *pairing = &tails->pairings[i];

		if (pairing->sides[OLD].summary.count)
			estimate_shifts(tails, pairing);
		for (unsigned int j = 0; j < pairing->nr_shifts; j++) {
			const struct shift *shift = &pairing->shifts[j];

			if (shift->thin && shift->required)
				refuse_thin(tails, pairing, shift->share);
			if (shift->gated && !shift->thin)
				check_empty_cells(tails, pairing, shift);
			if (shift->unproven)
				count_unproven(tails, pairing, shift->share);
			decided |= shift->gated && !shift->thin;
			if (shift->verdict > tails->verdict)
				tails->verdict = shift->verdict;
		}
	}
	if (!decided && !tails->problems.nr && tails->nr_pairings)
		refuse_thin(tails, tails->pairings, MILLION / 2);
	else if (!decided && !tails->problems.nr)
		add_problem(&tails->problems, "empty", "record a time or a count in both",
			    "there is no column to compare");
	if (tails->problems.nr)
		tails->verdict = NOT_COMPARABLE;
}
