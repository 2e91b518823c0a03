/* SPDX-License-Identifier: MIT */
/* The search for the nearest spelling. The command uses it for metrics. */
#ifndef PMCPIN_EVENTS_NEAREST_H
#define PMCPIN_EVENTS_NEAREST_H

/* @name stays empty while nothing is near. */
struct pmcpin_nearest {
	const char *typed;
	unsigned int distance;
	char name[96];
};

void pmcpin_try_spelling(struct pmcpin_nearest *nearest, const char *name);

#endif /* PMCPIN_EVENTS_NEAREST_H */
