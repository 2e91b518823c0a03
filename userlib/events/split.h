/* SPDX-License-Identifier: MIT */
/* What pmcpin stat needs to split a list in its own way. */
#ifndef PMCPIN_EVENTS_SPLIT_H
#define PMCPIN_EVENTS_SPLIT_H

#include <pmcpin.h>
#include <stdbool.h>

/* The same number for all events of one pair of braces, and 0 for an event outside any. */
unsigned int pmcpin_list_braces(const struct pmcpin_list *list, unsigned int index);

/* Whether a hypervisor, or perf's watchdog, lets these events count at once on these counters. */
bool pmcpin_list_is_backed(const struct pmcpin_list *list, const unsigned int *members,
			   unsigned int nr, const uint32_t *ecx);

#endif /* PMCPIN_EVENTS_SPLIT_H */
