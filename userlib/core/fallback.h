/* SPDX-License-Identifier: MIT */
/* Sets without the module: those of the back ends perf and none. */
#ifndef PMCPIN_CORE_FALLBACK_H
#define PMCPIN_CORE_FALLBACK_H

#include "perf_event.h"
#include "set.h"

/* Events as a caller gave them. It is the first member of a structure that has them. */
struct pmcpin_source {
	/* Open them with the module. */
	int (*open)(const struct pmcpin_source *source, struct pmcpin_set **set, uint64_t flags,
		    struct pmcpin_error *why);
	/*
	 * Fill in the zeroed @groups, even in part. Unless they are @counted, only their number
	 * and their names matter, and only what is wrong on any machine is refused.
	 */
	int (*describe)(const struct pmcpin_source *source, struct pmcpin_groups *groups,
			bool counted, struct pmcpin_error *why);
};

/* Open a set with %PMCPIN_OPTIONAL, or by one @backend if that is not NULL. */
int pmcpin_open_optional(struct pmcpin_set **set, const struct pmcpin_source *source,
			 const char *backend, uint64_t flags, struct pmcpin_error *why);

/* The same for pmcpin_open_list(), in events/. It is for the command. */
int pmcpin_open_list_by(struct pmcpin_set **set, const struct pmcpin_list *list,
			const unsigned int *subset, size_t n, const char *backend, uint64_t flags,
			struct pmcpin_error *why);

/* For a set that is_fallback(). The command may give a @pid, and all others give 0. */
int pmcpin_fallback_attach(struct pmcpin_set *set, pid_t pid, struct pmcpin_error *why);
int pmcpin_fallback_change(struct pmcpin_set *set, const struct pmcpin_source *source,
			   struct pmcpin_error *why);
int pmcpin_fallback_close(struct pmcpin_set *set);

#endif /* PMCPIN_CORE_FALLBACK_H */
