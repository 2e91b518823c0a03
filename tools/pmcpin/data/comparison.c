// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <inttypes.h>
#include <string.h>

#include "util/cli.h"
#include "comparison.h"

static void compare_facts(struct comparison *comparison)
{
	const struct saved *old = &comparison->old, *new = &comparison->new;

	for (size_t i = 0; i < NR_FACTS; i++) {
		const struct saved_fact *fact = &old->facts[i];

		if (!strcmp(fact->text, new->facts[i].text))
			continue;
		add_problem(fact->must_agree ? &comparison->obstacles : &comparison->notes,
			    "differs", fact->must_agree ? "measure both alike" : NULL,
			    "the %s is %s in %s, but %s in %s", fact->name, fact->text, old->path,
			    new->facts[i].text, new->path);
	}
}

/* A command that fails early counts less, which must not pass for an improvement. */
static void check_status(struct comparison *comparison)
{
	uint64_t status = comparison->old.status;
	bool normal = status == comparison->status;
	char cure[80];

	sprintf(cure, "mend it, or give --status=%" PRIu64 " if that is normal", status);
	/* Statuses that differ are an obstacle already. */
	if (status && status == comparison->new.status)
		add_problem(normal ? &comparison->notes : &comparison->obstacles, "status",
			    normal ? NULL : cure,
			    "the command exited with status %" PRIu64 " in both %s and %s", status,
			    comparison->old.path, comparison->new.path);
}

/* A name may occur more than once. This skips that many, and returns NULL if there is no other. */
static const struct saved_count *find(const struct saved *saved, const char *name, size_t skip)
{
	for (size_t i = 0; i < saved->nr_counts; i++) {
		if (!strcasecmp(saved->counts[i].name, name) && !skip--)
			return &saved->counts[i];
	}
	return NULL;
}

/* The count in @other that corresponds to one in @saved, or NULL after adding an obstacle. */
static const struct saved_count *partner(struct comparison *comparison, const struct saved *saved,
					 size_t index, const struct saved *other)
{
	const char *name = saved->counts[index].name;
	const struct saved_count *found;
	size_t earlier = 0;

	for (size_t i = 0; i < index; i++)
		earlier += !strcasecmp(saved->counts[i].name, name);
	found = find(other, name, earlier);
	if (found && found->counted)
		return found;
	add_problem(&comparison->obstacles, "missing",
		    "count the same events, or choose some with -e", "%s has no count of '%s'",
		    other->path, name);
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

/* A misspelled name must not open the gate. */
static void check_name(const struct comparison *comparison, const char *name)
{
	if (name && !find(&comparison->old, name, 0) && !find(&comparison->new, name, 0))
		die("neither result has the event '%s'; spell it as they do, such as '%s'", name,
		    comparison->old.counts[0].name);
}

static void compare_counts(struct comparison *comparison, const struct saved_count *old,
			   const struct saved_count *new)
{
	struct change change = { .name = old->name, .old = old->value, .new = new->value };

	if (strcmp(old->encoding, new->encoding) != 0)
		add_problem(&comparison->obstacles, "encoding", "measure both alike",
			    "'%s' is encoded as (%s) in %s, but as (%s) in %s", old->name,
			    old->encoding, comparison->old.path, new->encoding,
			    comparison->new.path);

	change.allowed =
		allowance(comparison->tolerances, comparison->nr_tolerances, old->name, old->value);
	if (change.new > change.old && change.new - change.old > change.allowed)
		change.verdict = REGRESSED;
	if (change.new < change.old && change.old - change.new > change.allowed)
		change.verdict = IMPROVED;
	if (change.verdict > comparison->verdict)
		comparison->verdict = change.verdict;
	comparison->changes[comparison->nr_changes++] = change;
}

static void compare_events(struct comparison *comparison)
{
	const struct saved *old = &comparison->old, *new = &comparison->new;

	for (unsigned int i = 0; i < comparison->nr_chosen; i++)
		check_name(comparison, comparison->chosen[i]);
	for (unsigned int i = 0; i < comparison->nr_tolerances; i++)
		check_name(comparison, comparison->tolerances[i].event);

	comparison->changes = must(calloc(old->nr_counts, sizeof(*comparison->changes)));
	for (size_t i = 0; i < old->nr_counts; i++) {
		const struct saved_count *found;

		if (!is_chosen(comparison, old->counts[i].name))
			continue;
		found = partner(comparison, old, i, new);
		if (found)
			compare_counts(comparison, &old->counts[i], found);
	}
	for (size_t i = 0; i < new->nr_counts; i++) {
		if (is_chosen(comparison, new->counts[i].name))
			partner(comparison, new, i, old);
	}
}

void compare(struct comparison *comparison)
{
	if (comparison->old.flaw)
		add_problem(&comparison->obstacles, "unusable", NULL, "%s", comparison->old.flaw);
	if (comparison->new.flaw)
		add_problem(&comparison->obstacles, "unusable", NULL, "%s", comparison->new.flaw);
	if (!comparison->obstacles.nr) {
		compare_facts(comparison);
		check_status(comparison);
		compare_events(comparison);
	}
	if (comparison->obstacles.nr) {
		comparison->verdict = NOT_COMPARABLE;
		comparison->nr_changes = 0;
	}
}
