/* SPDX-License-Identifier: MIT */
/* What in a node's settings stands in the way of counting, or adds noise. */
#ifndef ADVICE_H
#define ADVICE_H

#include <pmcpin.h>

#include "util/cpus.h"

/* The finding about one topic. The fix may be NULL. */
struct advice {
	const char *topic;
	const char *status; /* "ok", "advice" or "unknown"; NULL if the topic does not apply */
	char *found, *fix;
};

void free_advice(struct advice *advice);

/* The CPUs that are isolated or nohz_full; else the last core, as a proposal. */
struct cpus default_measuring_cpus(void);

/* Two of the findings. Here and below, @info is the module's answer, or NULL. */
struct advice watchdog_advice(const struct pmcpin_info *info);
struct advice host_advice(const struct pmcpin_info *info);

/* Calls @show for each topic that applies, to a user who will measure on @cpus. */
void advise(const struct cpus *cpus, const struct pmcpin_info *info,
	    void (*show)(const struct advice *advice, void *data), void *data);

#endif /* ADVICE_H */
