// SPDX-License-Identifier: MIT
/* What the options gate. A name may hold any character, so the columns tell where it ends. */
#include <math.h>

#include "tails.h"

#define MAX_NAMED 30
#define DIGITS	  "0123456789"

/* Digits with perhaps a point and an exponent. Returns what follows them, or NULL. */
static const char *read_decimal(const char *text, wide_real *number)
{
	size_t length = strspn(text, DIGITS ".") ? strspn(text, DIGITS ".eE+-") : 0;
	char *end;

	*number = strtold(text, &end);
	return length && end == text + length && isfinite(*number) ? end : NULL;
}

const struct column *either_column(const struct tails *tails, const char *name)
{
	return find_column(&tails->sides[OLD].dataset, name) ?:
		       find_column(&tails->sides[NEW].dataset, name);
}

static __attribute__((noreturn)) void refuse_column(const struct tails *tails, const char *name)
{
	AUTO_FREE char *bare = must(strndup(name, strcspn(name, ":@")));
	char *names = NULL;

	if (!either_column(tails, bare))
		refuse_unasked_metric(bare);
	for (struct column *column = NULL; next_column(&tails->sides[OLD].dataset, &column);) {
		if (column->role == MEASURE)
			append(&names, ", ", "%s", column->name);
	}
	die("'%s' names no column of either side; give one of: %s", printable(name),
	    printable(names ?: "(none)"));
}

void check_column(const struct tails *tails, const char *name)
{
	if (!either_column(tails, name))
		refuse_column(tails, name);
}

static void check_group(const struct tails *tails, const char *name)
{
	const struct column *split = tails->sides[OLD].split;
	char *names = NULL;
	struct rows rows;

	if (find_group(&tails->sides[OLD], name, &rows) ||
	    find_group(&tails->sides[NEW], name, &rows))
		return;
	if (tails->pool)
		usage_error("--pool leaves no %s to name", tails->group_word);
	for (size_t i = 0; split && i < split->nr_texts && i < MAX_NAMED; i++)
		append(&names, ", ", "%.80s", split->texts[i]);
	die("neither side has the %s '%s'; %s%s", tails->group_word, printable(name),
	    names ? "give one such as: " : "leave it out", printable(names ?: ""));
}

/* [pN][@GROUP] */
static bool read_scope(struct rule *rule, const char *text)
{
	wide_real per_cent = 0, share;

	if (*text == 'p' || *text == 'P') {
		text = read_decimal(text + 1, &per_cent);
		if (!text || (*text && *text != '@'))
			return false;
		share = per_cent * (MILLION / 100.0);
		if (share < 0.5 || share > MILLION - 0.5 ||
		    fabsl(share - roundl(share)) > 1.0 / MILLION)
			usage_error("a percentile is from p0.0001 to p99.9999, unlike that of '%s'",
				    printable(rule->text));
		rule->share = (uint32_t)roundl(share);
	}
	rule->group = *text == '@' ? text + 1 : NULL;
	return !*text || rule->group;
}

/* The longest name of a column that leaves a scope, or else no column. */
static void read_target(const struct tails *tails, struct rule *rule, const char *target)
{
	const char *before_colon = NULL;

	for (size_t length = strlen(target); length; length--) {
		AUTO_FREE char *name = must(strndup(target, length));
		const struct column *column = either_column(tails, name);
		const char *rest = target + length;

		if (!column || (*rest == ':' ? !rest[1] : *rest && *rest != '@'))
			continue;
		if (read_scope(rule, rest + (*rest == ':'))) {
			rule->column = column->name;
			return;
		}
		/* Any other rest, as of cycles:k:p99, may be part of a column's name. */
		if (*rest == ':' && !before_colon && !strchr(rest + 1, ':') &&
		    rest[1 + strspn(rest + 1, "uk")])
			before_colon = column->name;
	}
	if (read_scope(rule, target))
		return;
	if (before_colon)
		usage_error("'%s' has no percentile after its column; write one as in %s:p99.9=5%%",
			    printable(rule->text), printable(before_colon));
	refuse_column(tails, target);
}

static struct rule read_rule(const struct tails *tails, char *text)
{
	struct rule rule = { .text = must(strdup(text)) };
	char *equals = strrchr(text, '=');
	const char *end = read_decimal(equals ? equals + 1 : text, &rule.amount);

	if (!end || equals == text || (*end && strcmp(end, "%") != 0))
		usage_error("a tolerance looks like 5%%, cycles=200 or cycles:p99.9=5%%, not '%s'",
			    printable(text));
	rule.relative = *end;
	if (equals) {
		*equals = '\0';
		read_target(tails, &rule, text);
	}
	if (rule.group)
		check_group(tails, rule.group);
	return rule;
}

void read_rules(struct tails *tails)
{
	for (unsigned int i = 0; i < tails->nr_columns; i++)
		check_column(tails, tails->columns[i]);
	for (unsigned int i = 0; i < tails->nr_groups; i++)
		check_group(tails, tails->groups[i]);
	for (unsigned int nr = 0; nr < tails->nr_tolerances;) {
		struct rule rule = read_rule(tails, tails->tolerances[nr]);

		*APPEND(tails->rules, nr) = rule;
		tails->names_percentiles |= rule.share;
	}
}

void check_rules_used(struct tails *tails)
{
	for (unsigned int i = 0; i < tails->nr_tolerances; i++) {
		const struct rule *rule = &tails->rules[i];
		bool plain = !rule->column && !rule->group && !rule->share;
		struct problems *list = plain ? &tails->notes : &tails->problems;

		if (rule->used)
			continue;
		if (tails->names_percentiles && !rule->share)
			add_problem(list, "unused", "give it a percentile too",
				    "-t %s decides nothing, as another -t names a percentile",
				    rule->text);
		else
			add_problem(list, "unused", "name its column too, or leave it out",
				    "-t %s decides nothing, as %s", rule->text,
				    "no column is left that it suits");
	}
}

/* Case matters only where it tells two columns apart. */
static bool is_same_column(const struct tails *tails, const char *a, const char *b)
{
	return a && either_column(tails, a) == either_column(tails, b);
}

bool names_column(const struct tails *tails, const char *name)
{
	bool named = false;

	for (unsigned int i = 0; i < tails->nr_columns; i++)
		named |= is_same_column(tails, tails->columns[i], name);
	for (unsigned int i = 0; i < tails->nr_tolerances; i++)
		named |= is_same_column(tails, tails->rules[i].column, name);
	return named;
}

bool names_group(const struct tails *tails, const char *name)
{
	bool named = false;

	for (unsigned int i = 0; name && i < tails->nr_groups; i++)
		named |= !strcmp(tails->groups[i], name);
	for (unsigned int i = 0; name && i < tails->nr_tolerances; i++)
		named |= tails->rules[i].group && !strcmp(tails->rules[i].group, name);
	return named;
}

static bool has_own_percentile(const struct tails *tails, const char *column)
{
	bool has = false;

	for (unsigned int i = 0; i < tails->nr_tolerances; i++)
		has |= tails->rules[i].share &&
		       is_same_column(tails, tails->rules[i].column, column);
	return has;
}

/* How much a rule names of this percentile, or -1 if it does not apply. */
static int precision_of(const struct tails *tails, const struct rule *rule, const char *group,
			const struct column *column, uint32_t share)
{
	if ((tails->names_percentiles && rule->share != share) ||
	    (rule->column && !is_same_column(tails, rule->column, column->name)) ||
	    (rule->group && (!group || strcmp(rule->group, group) != 0)))
		return -1;
	/* An amount that suits counts would let any ratio pass. */
	if (column->derived && !rule->column && !rule->relative)
		return -1;
	if (!column->higher_is_better || rule->share <= MILLION / 2)
		return 2 * !!rule->column + !!rule->group;
	if (rule->column || !has_own_percentile(tails, column->name))
		die("higher is better for '%s', so %s is its good tail; gate %s:%s",
		    printable(column->name), percentile_name(share).text, printable(column->name),
		    percentile_name(MILLION - share).text);
	return -1;
}

/* The rules that name most replace the others. Of two of a kind, the later holds. */
void apply_rules(const struct tails *tails, const char *group, const char *column,
		 struct shift *shift)
{
	const struct column *found = either_column(tails, column);
	struct rule *end = tails->rules + tails->nr_tolerances;
	int best = -1;

	for (const struct rule *rule = tails->rules; rule < end; rule++) {
		int precision = precision_of(tails, rule, group, found, shift->share);

		best = precision > best ? precision : best;
	}
	for (struct rule *rule = tails->rules; best >= 0 && rule < end; rule++) {
		if (precision_of(tails, rule, group, found, shift->share) != best)
			continue;
		rule->used = true;
		*(rule->relative ? &shift->per_cent : &shift->absolute) = rule->amount;
	}
	shift->gated = !tails->names_percentiles || best >= 0;
	shift->required = tails->names_percentiles ?
				  shift->gated :
				  shift->share == MILLION / 2 && names_group(tails, group);
}
