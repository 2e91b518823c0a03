/* SPDX-License-Identifier: MIT */
/* Putting failures into words. Each pmcpin_fail*() fills in why, and returns a negative errno. */
#ifndef PMCPIN_ERROR_H
#define PMCPIN_ERROR_H

#include "events/events.h"

#pragma GCC visibility push(hidden)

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
int pmcpin_fail_nr_counters(struct pmcpin_error *why);

/* These are about the event with a name and an index. */
int pmcpin_fail_no_counter(struct pmcpin_error *why, int index, const char *name, uint32_t ecx,
			   const struct pmcpin_core_info *core);
int pmcpin_fail_wrong_counter(struct pmcpin_error *why, int index, const char *name, uint32_t ecx,
			      uint64_t legal);
int pmcpin_fail_twice(struct pmcpin_error *why, int index, const char *first, const char *name,
		      uint32_t ecx);
int pmcpin_fail_bits(struct pmcpin_error *why, int index, const char *name, uint64_t config,
		     uint64_t allowed);
int pmcpin_fail_would_fault(struct pmcpin_error *why, int index, const char *name, uint32_t ecx);
int pmcpin_fail_no_type(struct pmcpin_error *why, int index, uint32_t type);
/* For the module's reasons whose sentence needs no more than the name. */
int pmcpin_fail_reason(struct pmcpin_error *why, int err, int reason, int index, const char *name);

/* Whether the index of a refusal is a CPU. */
static inline bool is_about_cpu(int reason)
{
	return reason == PMCPIN_REASON_NO_CPU || reason == PMCPIN_REASON_CPU_TYPE ||
	       reason == PMCPIN_REASON_CPU_BUSY;
}

/* Put "path:line: " before a failure's sentence, less the line if that is 0. Returns err. */
int pmcpin_locate(struct pmcpin_error *why, int err, const char *path, unsigned int line);

/* The device did not open. */
int pmcpin_fail_open(struct pmcpin_error *why, int err, bool has_pmu, bool module_loaded);

/* A request that the module refused, and what is known of the machine. */
struct pmcpin_refusal {
	int err;
	const struct pmcpin_request *request;
	const struct pmcpin_batch *batch;
	const struct pmcpin_core_info *core;
	bool watchdog;
};

int pmcpin_fail_refused(struct pmcpin_error *why, const struct pmcpin_refusal *refusal);

/* Returns 0 if the totals can be trusted. */
int pmcpin_check_totals(struct pmcpin_error *why, const struct pmcpin_totals *totals);

#pragma GCC visibility pop

#endif /* PMCPIN_ERROR_H */
