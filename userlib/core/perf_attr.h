/* SPDX-License-Identifier: MIT */
/* One event, as perf_event knows it. */
#ifndef PMCPIN_CORE_PERF_ATTR_H
#define PMCPIN_CORE_PERF_ATTR_H

#include <linux/perf_event.h>

#include "error.h"

bool pmcpin_perf_is_hybrid(void);
uint32_t pmcpin_perf_type(const struct pmcpin_counter *counter); /* of core, or 0 */

/* The event's selector, which a fixed counter only implies. */
uint64_t pmcpin_perf_config(const struct pmcpin_counter *counter);

int pmcpin_perf_check(const struct pmcpin_group *group, int index, struct pmcpin_error *why);
bool pmcpin_perf_encode(struct perf_event_attr *attr, const struct pmcpin_counter *counter);

/* Refuse a caller that may run on a CPU of the module's cpus=, where perf cannot count. */
int pmcpin_perf_check_cpus(struct pmcpin_error *why);

/* The caller has run on another type of core than its events' @type. */
int pmcpin_perf_fail_type(uint32_t type, struct pmcpin_error *why);

/* Explain perf_event_open()'s positive @err. Returns a negative errno. */
int pmcpin_perf_refuse(int err, const struct pmcpin_group *group, int index,
		       struct pmcpin_error *why);

#endif /* PMCPIN_CORE_PERF_ATTR_H */
