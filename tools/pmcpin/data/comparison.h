/* SPDX-License-Identifier: MIT */
/* Two saved results, event by event. */
#ifndef COMPARISON_H
#define COMPARISON_H

#include "util/problems.h"
#include "saved.h"
#include "tolerance.h"

/* From best to worst. */
enum verdict {
	WITHIN,
	IMPROVED,
	REGRESSED,
	NOT_COMPARABLE
};

struct change {
	const char *name;
	uint64_t old, new, allowed;
	enum verdict verdict;
};

struct comparison {
	/* What is asked. */
	struct saved old, new;
	struct tolerance *tolerances;
	const char **chosen; /* the events to compare; all of them if there is none */
	uint64_t status;     /* an exit status that is no failure, beside 0 */
	unsigned int nr_tolerances, nr_chosen;

	/* What compare() finds. There are no changes if there are obstacles. */
	enum verdict verdict;
	struct problems obstacles, notes;
	struct change *changes;
	unsigned int nr_changes;
};

void compare(struct comparison *comparison);

#endif /* COMPARISON_H */
