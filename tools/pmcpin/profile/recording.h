/* SPDX-License-Identifier: MIT */
/* One run of pmcpin record: its set, how it follows the command's mappings, and its file. */
#ifndef PROFILE_RECORDING_H
#define PROFILE_RECORDING_H

#include "follow.h"
#include "launch/launch.h"
#include "writer.h"

enum follow_method {
	FOLLOW_AUTO,
	FOLLOW_PERF,
	FOLLOW_PTRACE,
	FOLLOW_NONE
};

extern const char *const follow_method_names[];

struct recording {
	/* The caller starts with zeros, and fills these in from the options. */
	struct launch launch;
	uint32_t given_periods[PMCPIN_MAX_EVENTS], nr_given_periods;
	struct pmcpin_sampling sampling; /* its capacity */
	enum follow_method method;
	struct writer writer; /* its output */

	struct pmcpin_cpu *cpu;
	struct pmcpin_list *list;
	bool covers_all_core_types;
	struct pmcpin_set *set;
	/* These arrays are in the order of the set. */
	unsigned int subset[PMCPIN_MAX_EVENTS], nr_events;
	uint32_t periods[PMCPIN_MAX_EVENTS];
	uint64_t lost[PMCPIN_MAX_EVENTS];
	const char *perf_error, *perf_fix; /* why perf cannot follow the command, or NULL */
	struct sideband sideband;
	struct spaces spaces;
	struct problems problems;
};

/* Open the set, then start the file, then finish it. A failure complains, and may die. */
bool open_recording(struct recording *recording);
bool begin_recording(struct recording *recording);
bool end_recording(struct recording *recording, int status);

#endif /* PROFILE_RECORDING_H */
