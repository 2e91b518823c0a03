/* SPDX-License-Identifier: MIT */
/* What pmcpin report makes of a file of pmcpin record. Nothing is ever freed. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "data/statistics.h"
#include "util/problems.h"
#include "util/text.h"
#include "format.h"

/* The codes of PEBS for where a load found its data, on any CPU that we know. */
#define NR_SOURCES 32

/*
 * A row of a table: the samples of a function, a line, a stack, a data address or a data source.
 * A stack is a function with all those that it was inlined into.
 */
struct hot_row {
	uint64_t samples;
	const struct hot_row *next_stack; /* a function's first, or a stack's next smaller one */
	const struct place *place;	  /* of the first three; the rest is of the other two */
	uint64_t nr_latencies, latency_sum, latency_max;
	uint32_t sources; /* a bit for each data source that was seen */
	uint32_t pid, execs;
	uint64_t address, offset;
	struct binary *binary; /* NULL unless all the samples agree on it and on @offset */
	const char *variable;  /* or NULL; it is looked up only for a row that is shown */
	uint64_t in_variable;
};

/* Samples are not stored one by one, but added to their rows as they are read. */
struct hot_table {
	struct groups groups; /* one for each row, which ranks by the group's size */
	struct hot_row *rows;
	struct rows shown;
};

struct sampled_event {
	const char *name, *core_type; /* the second only on a hybrid */
	uint64_t period, samples, lost, skidded, total;
	bool has_total, has_latency;
	bool approximate; /* @total may be too low */
	struct groups by_place;
	struct hot_table functions, lines, stacks, data, sources;
	const struct encoding *encoding;
};

struct profile {
	char *name;
	struct machine machine;
	struct json_object *start, *end; /* NULL if the file ends before them */
	struct sampled_event events[PMCPIN_MAX_COUNTERS];
	unsigned int nr_events;
	uint32_t nr_shown; /* the rows of each table */
	uint64_t unplaced; /* samples whose instruction is in no known object */
	struct symbolizer symbolizer;
	struct problems problems; /* why samples are missing or wrong */
	struct problems notes;	  /* why names are missing */
};

/* reader.c. A @path of "-" is standard input. Neither takes anything from another pipe. */
bool is_profile(const char *path);
void load_profile(struct profile *profile, const char *path);

/* hot_spots.c: prepare an event, add each of its samples, and then fill in its tables. */
void init_event(struct sampled_event *event);
void count_sample(struct sampled_event *event, const struct pmcpin_pebs_record *record,
		  const struct place *place, struct binary *data, uint64_t data_offset);
void rank_event(struct profile *profile, struct sampled_event *event);

/* data_sources.c */
const struct encoding *encoding_of(const struct machine *machine, uint64_t pebs_format,
				   const char *core_type);
/* A number below %NR_SOURCES. */
unsigned int source_code(const struct encoding *encoding, uint64_t source);
/* Such as "L2"; or the number, where we do not know what it means. */
struct short_text source_name(const struct encoding *encoding, unsigned int code);

/* document.c, as_json.c and as_folded.c. @event is a name, or NULL for the only one. */
void print_profile(FILE *file, const struct profile *profile, bool html);
void profile_as_folded(FILE *file, const struct profile *profile, const char *event);
void profile_as_json(FILE *file, const struct profile *profile);

#endif /* PROFILE_PROFILE_H */
