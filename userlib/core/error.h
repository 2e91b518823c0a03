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

/* The rest are in refusal.c: what the module refuses, or the library in its place. */

/* "cause; cure" for an &enum pmcpin_reason that is not about one event or one CPU. */
const char *pmcpin_refusal_sentence(uint32_t reason);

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
int pmcpin_fail_aux(struct pmcpin_error *why, int index, const char *name, uint64_t aux);
int pmcpin_fail_would_fault(struct pmcpin_error *why, int index, const char *name, uint32_t ecx);
int pmcpin_fail_no_type(struct pmcpin_error *why, int index, uint32_t type);
/* For the module's reasons whose sentence needs no more than the name. */
int pmcpin_fail_reason(struct pmcpin_error *why, int err, int reason, int index, const char *name);

/* Why no CPU would do. */
enum pmcpin_lack {
	LACK_NONE,
	LACK_ONLINE,	/* all of cpus= are offline */
	LACK_IN_CPUSET, /* the caller's cpuset has no held one */
	LACK_UNCOUNTED, /* whole-CPU sets count all that it has */
};

#define NONE_ONLINE "no CPU of the module's cpus= is online; bring one of CPU %s online"

/* A request that the module refused, and what is known of the machine. */
struct pmcpin_refusal {
	int err;
	const struct pmcpin_request *request;
	const struct pmcpin_group *group;
	const struct pmcpin_core_info *core;
	bool watchdog;
	struct pmcpin_words cpus; /* for a refusal of a CPU, a list of those that would do */
	enum pmcpin_lack lack;	  /* with one, that list is of the held CPUs instead */
};

int pmcpin_fail_refused(struct pmcpin_error *why, const struct pmcpin_refusal *refusal);

#endif /* PMCPIN_CORE_ERROR_H */
