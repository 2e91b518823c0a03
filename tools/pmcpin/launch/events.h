/* SPDX-License-Identifier: MIT */
/* The list of events that the options -e and -f give. They may be repeated and mixed. */
#ifndef LAUNCH_EVENTS_H
#define LAUNCH_EVENTS_H

#include <limits.h>
#include <pmcpin.h>
#include <stdbool.h>
#include <stdio.h>

#include "metrics/metrics.h"

#define EVENT_OPTIONS_HELP                                                               \
	"  -e, --event=EVENTS     NAME[:u|:k|:uk][@pmcN|@fixedN], with commas between\n" \
	"  -f, --file=FILE        read events from FILE, one on each line, or a LIKWID group\n"

#define SKIP_HELP                    \
	"      --skip-unsupported\n" \
	"                         leave out the events that cannot be counted, and list them\n"

/* In place of the name of a counter. */
#define SOFTWARE "software"

/* In place of an event's run. */
#define LEFT_OUT UINT_MAX

struct refusals {
	struct refusal {
		char *name, *text;
		bool optional; /* it is from -d or a LIKWID group */
	} *list;
	unsigned int nr;
};

/**
 * struct event_options - what is asked for; it is parsed later, when the CPU is known
 * @given: the options
 * @nr: their number
 * @metrics: -M; their events come after those of -e and -f
 * @for_stat: take software events, and leave check_refusals() to the caller
 * @with_metrics: take those of a LIKWID group too
 * @sampled: the events are for record
 * @skip: --skip-unsupported
 * @whole_cpus: --cpus
 * @all_user: --all-user
 * @no_migrations: perf is to count them, and may not
 * @refusals: the events that are left out
 * @optional: the place in the list from which on the events are those of -d
 * @software: the software events, each with the place in the list that it comes before
 * @nr_software: their number
 *
 * It starts as zeros.
 */
struct event_options {
	struct event_option {
		int letter; /* 'e', 'f', or after all those 'd' */
		const char *argument;
	} *given;
	size_t nr;
	struct metrics metrics;
	bool for_stat, with_metrics, sampled, skip, whole_cpus, all_user, no_migrations;

	struct refusals refusals;
	unsigned int optional;
	struct software_event {
		struct pmcpin_event event;
		unsigned int figures, place;
	} *software;
	unsigned int nr_software;
};

void add_event_option(struct event_options *options, int letter, const char *argument);

/* The text of a file for -f, for free(); or this dies. */
char *read_event_file(const char *path);

/* pmcpin_cpu_new() that dies on failure. @model is NULL for this machine. */
struct pmcpin_cpu *must_describe_cpu(const char *model);

/* In place of a core type: the events are for a set that is read with rdpmc. */
#define FOR_RDPMC 0

/*
 * Parse the events into one list, or die. @core_type is for the events that name none:
 * a PMCPIN_CPU_*, %PMCPIN_EVERY_TYPE or %FOR_RDPMC.
 */
struct pmcpin_list *read_events(struct event_options *options, const struct pmcpin_cpu *cpu,
				uint32_t core_type);

/* How many of the first @nr events the user gave. A hybrid CPU adds a copy for each core type. */
unsigned int nr_given_events(const struct pmcpin_list *list, unsigned int nr);

/* Refuse an event of the list, with its copies for other types of core. */
void leave_out(struct event_options *options, const struct pmcpin_list *list, unsigned int *runs,
	       unsigned int index, const char *reason);

/* Unless the refusals may be skipped and @some_left, name each of them and die. */
void check_refusals(const struct event_options *options, bool some_left);

/*
 * Returns a mask with bit n set if an event is for core type n. It leaves out an event that could
 * miss a part of the work unnoticed, or dies. @core_type is as it was for read_events().
 */
uint32_t check_core_types(struct event_options *options, const struct pmcpin_list *list,
			  unsigned int *runs, uint32_t core_type);

/* Close the gaps that were left among @runs, and return their number. */
unsigned int renumber_runs(const struct pmcpin_list *list, unsigned int *runs);

/* Fill @subset with the events of one of @runs, in a set's order. Returns their number. */
unsigned int select_run(const struct pmcpin_list *list, const unsigned int *runs, unsigned int run,
			unsigned int *subset);

struct json_object;

/* What list and encode add to an event: such as "  (cpu_atom, unchecked)", or "". Free it. */
char *event_notes(const struct pmcpin_event *event);
void put_event_notes(struct json_object *object, const struct pmcpin_event *event);

/* List what was left out: a line for each event, or the member "skipped". */
void print_skipped(FILE *file, const struct refusals *skipped);
void put_skipped(struct json_object *document, const struct refusals *skipped);

#endif /* LAUNCH_EVENTS_H */
