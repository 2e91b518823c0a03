/* SPDX-License-Identifier: MIT */
/* Named events, for a set that may do without the module. */
#ifndef PMCPIN_EVENTS_OPTIONAL_H
#define PMCPIN_EVENTS_OPTIONAL_H

#include "core/fallback.h"
#include "events.h"

/* A string, or some of a list. */
struct named_source {
	struct pmcpin_source source;
	const char *events;
	const struct pmcpin_list *list;
	const unsigned int *subset;
	size_t n;
};

/* Its &pmcpin_source.describe. */
int pmcpin_describe_named(const struct pmcpin_source *source, struct pmcpin_groups *groups,
			  bool counted, struct pmcpin_error *why);

#endif /* PMCPIN_EVENTS_OPTIONAL_H */
