/* SPDX-License-Identifier: MIT */
/* What in a node's settings stands in the way of counting, or adds noise. */
#ifndef ADVICE_H
#define ADVICE_H

#include <pmcpin.h>

#include "util/cpus.h"

/**
 * struct advice - the finding about one topic
 * @topic: its name
 * @status: "ok", "advice" or "unknown"; NULL if the topic is not for this node
 * @found: what is so
 * @fix: what to do about it, or NULL
 */
struct advice {
	const char *topic;
	const char *status;
	char *found;
	char *fix;
};

/* The CPUs that are set aside for measuring; else the last core, as a proposal. */
struct cpus default_quiet_cpus(void);

/* Two of the findings. @info is the module's answer, or NULL. The caller frees their texts. */
struct advice watchdog_advice(const struct pmcpin_info *info);
struct advice host_advice(const struct pmcpin_info *info);

/*
 * Calls @show for each topic in turn. @quiet has the CPUs on which the user will measure.
 * @info is the module's answer, or NULL.
 */
void advise(const struct cpus *quiet, const struct pmcpin_info *info,
	    void (*show)(const struct advice *advice, void *data), void *data);

#endif /* ADVICE_H */
