/* SPDX-License-Identifier: MIT */
/* The events that a set counts together, each on its counter. */
#ifndef PMCPIN_CORE_GROUP_H
#define PMCPIN_CORE_GROUP_H

#include "counters.h"

#define RAW_NAME_SIZE sizeof("rffffffffffffffff:uk")

/* One allocation, for free(). */
struct pmcpin_group {
	unsigned int nr;
	bool raw; /* it was given as encodings */
	struct pmcpin_counter counters[PMCPIN_MAX_COUNTERS];
	union {
		const char *names[PMCPIN_MAX_COUNTERS]; /* they point into text */
		char raw_names[PMCPIN_MAX_COUNTERS][RAW_NAME_SIZE];
	};
	char text[];
};

/* As pmcpin_name(). A raw change has to be cheap, so its events are named only when asked for. */
const char *pmcpin_group_name(const struct pmcpin_group *group, unsigned int index);

#endif /* PMCPIN_CORE_GROUP_H */
