// SPDX-License-Identifier: MIT
/* What diff decides. The arithmetic is in integers, so that a count exactly at its limit passes. */
#include <ctype.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "util/text.h"
#include "comparison.h"

#define DECIMALS	 6
#define HUNDRED_PER_CENT 100000000	   /* with those decimals */
#define ROUNDING	 (4 * DBL_EPSILON) /* of a metric */

static bool append_digit(uint64_t *number, int digit)
{
	return !__builtin_mul_overflow(*number, 10, number) &&
	       !__builtin_add_overflow(*number, digit - '0', number);
}

/* Read a number up to @end, and multiply it by ten for each of the decimals that it may have. */
static bool parse_decimal(const char *text, const char *end, int decimals, uint64_t *number)
{
	bool fraction = false, digits = false;

	*number = 0;
	for (; text < end; text++) {
		if (*text == '.' && !fraction && decimals) {
			fraction = true;
			continue;
		}
		decimals -= fraction;
		if (!isdigit((unsigned char)*text) || decimals < 0 || !append_digit(number, *text))
			return false;
		digits = true;
	}
	while (decimals--) {
		if (!append_digit(number, '0'))
			return false;
	}
	return digits;
}

void refuse_joined_tolerances(const char *text)
{
	const char *first = strchr(text, '='), *comma = first ? strchr(first, ',') : NULL;

	if (strstr(text, "%,") || (comma && strchr(comma, '=') && !strchr(text, '/')))
		usage_error("'%s' is several tolerances; give each its own -t", printable(text));
}

void refuse_undirected(const struct column *metric)
{
	die("perf does not say which way '%s' is better; name it with --higher or --lower",
	    printable(metric->name));
}

static bool parse_real(const char *text, double *real)
{
	char *end;

	*real = strtod(text, &end);
	return strspn(text, "0123456789.") && !text[strspn(text, "0123456789.e+-")] && !*end &&
	       isfinite(*real);
}

struct tolerance parse_tolerance(char *text)
{
	char *equals = strrchr(text, '='), *amount = equals ? equals + 1 : text;
	char *end = strchr(amount, '\0');
	struct tolerance tolerance = { .relative = end > amount && end[-1] == '%' };

	tolerance.fractional = equals && !tolerance.relative && strpbrk(amount, ".e");
	if (equals == text ||
	    !(tolerance.fractional ?
		      parse_real(amount, &tolerance.real) :
		      parse_decimal(amount, end - tolerance.relative,
				    tolerance.relative ? DECIMALS : 0, &tolerance.amount)))
		usage_error("a tolerance looks like 0.5%%, 2000 or cycles=3%%, not '%s'", text);
	if (equals) {
		*equals = '\0';
		tolerance.event = text;
	}
	return tolerance;
}

static bool is_for(const struct tolerance *tolerance, const char *event)
{
	return tolerance->event && !strcasecmp(tolerance->event, event);
}

/*
 * The relative or the absolute tolerance of an event, or zeros. Its own replace the default ones,
 * and of two of a kind the later holds.
 */
static struct tolerance tolerance_of(const struct comparison *comparison, const char *event,
				     bool relative)
{
	const struct tolerance *tolerances = comparison->tolerances;
	unsigned int nr = comparison->nr_tolerances;
	struct tolerance found = {};
	bool has_own = false;

	for (unsigned int i = 0; i < nr; i++)
		has_own |= is_for(&tolerances[i], event);
	for (unsigned int i = 0; i < nr; i++) {
		if (tolerances[i].relative == relative &&
		    (has_own ? is_for(&tolerances[i], event) : !tolerances[i].event))
			found = tolerances[i];
	}
	return found;
}

/* The change that is allowed from @old: the wider of the two. */
static uint64_t allowance(const struct comparison *comparison, const char *event, uint64_t old)
{
	unsigned __int128 relative = tolerance_of(comparison, event, true).amount;
	struct tolerance absolute = tolerance_of(comparison, event, false);

	if (absolute.fractional)
		usage_error("a tolerance looks like 0.5%% or 2000 for a count, such as '%s'",
			    event);
	relative = relative * old / HUNDRED_PER_CENT;
	if (relative > UINT64_MAX)
		return UINT64_MAX;
	return relative > absolute.amount ? (uint64_t)relative : absolute.amount;
}

/* The default amount is for counts, and would let any ratio pass. */
static void compare_metrics(struct comparison *comparison, const struct column *old,
			    const struct column *new)
{
	struct tolerance absolute = tolerance_of(comparison, old->name, false);
	double share = (double)tolerance_of(comparison, old->name, true).amount / HUNDRED_PER_CENT;
	struct metric_change change = { old->name, real_of(old, median_of(old)),
					real_of(new, median_of(new)),
					.higher_is_better = old->higher_is_better };
	double amount = absolute.fractional ? absolute.real : (double)absolute.amount;

	change.allowed = fmax(share * change.old, absolute.event ? amount : 0);
	if (fabs(change.new - change.old) > change.allowed + ROUNDING * change.old)
		change.verdict =
			(change.new > change.old) == old->higher_is_better ? IMPROVED : REGRESSED;
	if (change.verdict > comparison->verdict)
		comparison->verdict = change.verdict;
	*APPEND(comparison->metrics, comparison->nr_metrics) = change;
}

static void compare_sources(struct comparison *comparison)
{
	const struct source *old = comparison->old.sources, *new = comparison->new.sources;
	char *const *old_facts = old->machine.facts, *const *new_facts = new->machine.facts;
	const struct {
		const char *name, *old, *new;
		bool must_agree;
	} facts[] = {
		{ "CPU vendor", old_facts[CPU_VENDOR], new_facts[CPU_VENDOR], true },
		{ "CPU family", old_facts[CPU_FAMILY], new_facts[CPU_FAMILY], true },
		{ "CPU model", old_facts[CPU_MODEL], new_facts[CPU_MODEL], true },
		{ "CPU name", old_facts[CPU_NAME], new_facts[CPU_NAME], true },
		{ "CPU stepping", old_facts[CPU_STEPPING], new_facts[CPU_STEPPING], false },
		{ "microcode", old_facts[CPU_MICROCODE], new_facts[CPU_MICROCODE], false },
		{ "hypervisor", old_facts[HYPERVISOR], new_facts[HYPERVISOR], false },
		{ "kernel", old_facts[KERNEL_RELEASE], new_facts[KERNEL_RELEASE], false },
		{ "host", old_facts[HOST_NAME], new_facts[HOST_NAME], false },
		{ "back end", old->backend, new->backend, false },
		{ "type of core", old->core_types, new->core_types, true },
		{ "list of whole CPUs", old->cpus, new->cpus, true },
		{ "exit status", old->status, new->status, true },
		{ "command", old->command, new->command, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++) {
		const char *was = facts[i].old ?: "unknown", *is = facts[i].new ?: "unknown";

		if (strcmp(was, is) != 0)
			add_problem(facts[i].must_agree ? &comparison->problems :
							  &comparison->notes,
				    "differs", facts[i].must_agree ? "measure both alike" : NULL,
				    "the %s is %s in %s, but %s in %s", facts[i].name, was,
				    old->name, is, new->name);
	}
}

/* A command that fails early counts less, which must not pass for an improvement. */
static void check_status(struct comparison *comparison)
{
	const struct source *old = comparison->old.sources, *new = comparison->new.sources;
	const char *status = old->status ?: "0";
	bool normal = strtoull(status, NULL, 10) == comparison->status;
	char cure[80];

	snprintf(cure, sizeof(cure), "mend it, or give --status=%s if that is normal", status);
	/* Statuses that differ are a problem already. */
	if (strcmp(status, "0") != 0 && !strcmp(status, new->status ?: "0"))
		add_problem(normal ? &comparison->notes : &comparison->problems, "status",
			    normal ? NULL : cure,
			    "the command exited with status %s in both %s and %s", status,
			    old->name, new->name);
}

/* A name may occur more than once. This skips that many, and returns NULL if there is no other. */
static const struct column *find(const struct dataset *dataset, const char *name, size_t skip)
{
	for (struct column *column = NULL; next_column(dataset, &column);) {
		if (!strcasecmp(column->name, name) && !skip--)
			return column;
	}
	return NULL;
}

static bool is_chosen(const struct comparison *comparison, const char *name)
{
	for (unsigned int i = 0; i < comparison->nr_chosen; i++) {
		if (!strcasecmp(comparison->chosen[i], name))
			return true;
	}
	return !comparison->nr_chosen;
}

/* The column of @other that a chosen one of @own corresponds to. A missing one is a problem. */
static const struct column *counterpart(struct comparison *comparison, const struct dataset *own,
					const struct column *column, const struct dataset *other)
{
	const struct column *found;
	size_t earlier = 0;

	if (!is_chosen(comparison, column->name))
		return NULL;
	while (find(own, column->name, earlier) != column)
		earlier++;
	found = find(other, column->name, earlier);
	if (found && summarize(found).count)
		return found;
	add_problem(&comparison->problems, "missing",
		    "count the same events, or choose some with -e", "%s has no %s of '%s'",
		    other->sources->name, column->derived ? "value" : "count", column->name);
	return NULL;
}

/* A misspelled name must not open the gate. */
static void check_name(const struct comparison *comparison, const char *name)
{
	if (name && !find(&comparison->old, name, 0) && !find(&comparison->new, name, 0))
		die("neither result has the event '%s'; spell it as they do, such as '%s'%s", name,
		    comparison->old.columns[0]->name, ", or give a metric to -M too");
}

static void compare_columns(struct comparison *comparison, const struct column *old,
			    const struct column *new)
{
	struct change change = { .name = old->name, .old = median_of(old), .new = median_of(new) };

	if (strcmp(old->encoding, new->encoding) != 0)
		add_problem(&comparison->problems, "encoding", "measure both alike",
			    "'%s' is encoded as (%s) in %s, but as (%s) in %s", old->name,
			    old->encoding, comparison->old.sources->name, new->encoding,
			    comparison->new.sources->name);

	if (old->derived)
		return compare_metrics(comparison, old, new);
	change.unit = old->unit;
	change.allowed = allowance(comparison, old->name, change.old);
	if (change.new > change.old && change.new - change.old > change.allowed)
		change.verdict = REGRESSED;
	if (change.new < change.old && change.old - change.new > change.allowed)
		change.verdict = IMPROVED;
	if (!check_repeats(&comparison->notes, old, new, change.verdict, (double)change.allowed))
		change.unproven = comparison->needs_support;
	if (!change.unproven && change.verdict > comparison->verdict)
		comparison->verdict = change.verdict;
	*APPEND(comparison->changes, comparison->nr_changes) = change;
}

static void compare_events(struct comparison *comparison)
{
	const struct dataset *old = &comparison->old, *new = &comparison->new;

	for (unsigned int i = 0; i < comparison->nr_chosen; i++)
		check_name(comparison, comparison->chosen[i]);
	for (unsigned int i = 0; i < comparison->nr_tolerances; i++)
		check_name(comparison, comparison->tolerances[i].event);

	for (struct column *column = NULL; next_column(old, &column);) {
		const struct column *found = counterpart(comparison, old, column, new);

		if (found)
			compare_columns(comparison, column, found);
	}
	for (struct column *column = NULL; next_column(new, &column);)
		counterpart(comparison, new, column, old);
}

static void check_result(struct comparison *comparison, const struct dataset *result)
{
	if (result->sources->unusable)
		add_problem(&comparison->problems, "unusable", NULL, "%s",
			    result->sources->unusable);
	for (unsigned int i = 0; i < result->nr_notes; i++)
		add_problem(&comparison->notes, "skipped", NULL, "%s", result->notes[i]);
}

void compare(struct comparison *comparison)
{
	check_result(comparison, &comparison->old);
	check_result(comparison, &comparison->new);
	if (!comparison->problems.nr) {
		compare_sources(comparison);
		check_status(comparison);
		compare_events(comparison);
	}
	if (comparison->problems.nr) {
		comparison->verdict = NOT_COMPARABLE;
		comparison->nr_changes = 0;
		comparison->nr_metrics = 0;
	}
}
