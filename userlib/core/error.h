/* SPDX-License-Identifier: MIT */
/* Reporting a failure. Each pmcpin_fail*() fills in @why, and returns a negative errno. */
#ifndef PMCPIN_CORE_ERROR_H
#define PMCPIN_CORE_ERROR_H

#include "counters.h"
#include "sizes.h"

#define SPACES " \t\n\v\f\r"

/* How much of the user's text a sentence quotes, so that the cure always fits. */
#define MAX_SHOWN 60

static inline int shown(size_t length)
{
	return length < MAX_SHOWN ? (int)length : MAX_SHOWN;
}

struct pmcpin_words pmcpin_ordinal(unsigned int index); /* "1st" for 0 */

int pmcpin_fail(struct pmcpin_error *why, int err, int reason, int index, const char *format, ...)
	__attribute__((format(printf, 5, 6), cold));

int pmcpin_fail_system(struct pmcpin_error *why, int err, const char *action);

/* Returns 0 if the totals can be trusted. */
int pmcpin_check_totals(struct pmcpin_error *why, const struct pmcpin_totals *totals);

#endif /* PMCPIN_CORE_ERROR_H */
