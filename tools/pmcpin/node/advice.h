/* SPDX-License-Identifier: MIT */
/* What in a node's settings stands in the way of counting, or adds noise. */
#ifndef ADVICE_H
#define ADVICE_H

#include "holders.h"
#include "util/cpus.h"

/* What the topics need to know. The CPUs matter only within advise(). */
struct survey {
	const struct pmcpin_info *info; /* the module's answer, or NULL */
	struct holders holders;
	struct cpus measured;
	struct cpus housekeeping; /* the other CPUs; if there is none, the first measured one */
	struct cpus to_isolate;	  /* the measured CPUs without those */
};

/* The finding about one topic. The fix may be NULL. */
struct advice {
	const char *topic;
	const char *status; /* "ok", "advice" or "unknown"; NULL if the topic does not apply */
	char *found, *fix;
};

void free_advice(struct advice *advice);

/* The held CPUs, unless all are; else the isolated and nohz_full ones; else the last core. */
struct cpus default_measuring_cpus(void);

/* The two topics that pmcpin info shows too. */
struct advice check_watchdog(const struct survey *survey);
struct advice check_host(const struct survey *survey);

/* Calls @show for each topic that applies to measuring on @cpus. @info is as in a survey. */
void advise(const struct cpus *cpus, const struct pmcpin_info *info,
	    void (*show)(const struct advice *advice, void *data), void *data);

#endif /* ADVICE_H */
