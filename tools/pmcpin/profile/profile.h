/* SPDX-License-Identifier: MIT */
/* What pmcpin report makes of a file of pmcpin record. Nothing is ever freed. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include <stdio.h>

#include "util/problems.h"
#include "symbols/symbolizer.h"
#include "format.h"

/* The bits of a source that say where the data was, on any CPU that we know. */
#define NR_SOURCES 32

/* The samples at a place, or in its function or its line. */
struct spot {
	const struct place *place;
	uint64_t samples;
};

struct latency {
	uint64_t samples, sum, max;
};

/* The samples at one address of one process. */
struct datum {
	uint64_t address;
	uint32_t pid, execs;
	uint64_t samples;
	struct latency latency;
	uint32_t sources;      /* a bit for each that was seen */
	struct binary *binary; /* NULL unless all the samples agree on it */
	uint64_t offset;
	const char *variable; /* or NULL; only for those that are shown */
	uint64_t in_variable;
};

/* Pointers to struct spot or struct datum; once ranked, the hottest first. */
struct tally {
	void **all;
	size_t nr;
	struct lh_table *index;
};

struct sampled_event {
	const char *name, *core_type; /* the second only on a hybrid */
	uint64_t period, samples, lost, skidded, total;
	bool has_total, has_latency;
	bool approximate;  /* the total is */
	uint64_t unplaced; /* samples whose instruction is in no known object */
	struct tally places, functions, lines, data;
	struct latency by_source[NR_SOURCES];
	const struct encoding *encoding;
};

struct profile {
	char *name;
	struct json_object *start, *end; /* NULL if the file ends before them */
	struct sampled_event events[PMCPIN_MAX_COUNTERS];
	unsigned int nr_events;
	size_t nr_shown; /* the rows of each table */
	struct symbolizer symbolizer;
	struct problems problems; /* why samples are missing or wrong */
	struct problems notes;	  /* why names are */
};

/* reader.c. A @path of "-" is standard input. Neither takes anything from another pipe. */
bool is_profile(const char *path);
void load_profile(struct profile *profile, const char *path);

/* tally.c */
void count_sample(struct sampled_event *event, const struct pmcpin_pebs_record *record,
		  const struct place *place, struct binary *data, uint64_t data_offset);
void rank_event(struct profile *profile, struct sampled_event *event);

static inline size_t rows_shown(const struct profile *profile, const struct tally *tally)
{
	return tally->nr < profile->nr_shown ? tally->nr : profile->nr_shown;
}

/* sources.c */
const struct encoding *encoding_of(struct json_object *start, const char *core_type);
/* A number below %NR_SOURCES. */
unsigned int source_code(const struct encoding *encoding, uint64_t source);
/* Such as "L2"; or the number, where we do not know what it means. The caller frees it. */
char *source_name(const struct encoding *encoding, unsigned int code);

/* as_text.c and as_json.c */
void profile_as_text(FILE *file, const struct profile *profile);
void profile_as_json(FILE *file, const struct profile *profile);

#endif /* PROFILE_PROFILE_H */
