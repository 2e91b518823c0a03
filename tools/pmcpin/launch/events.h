/* SPDX-License-Identifier: MIT */
/* The list of events that the options -e and -f give. They may be repeated and mixed. */
#ifndef LAUNCH_EVENTS_H
#define LAUNCH_EVENTS_H

#include <pmcpin.h>
#include <stdbool.h>

#define EVENT_OPTIONS_HELP                                                               \
	"  -e, --event=EVENTS     NAME[:u|:k|:uk][@pmcN|@fixedN], with commas between\n" \
	"  -f, --file=FILE        read events from FILE, one on each line\n"

/* Starts as zeros. The events are parsed later, when the CPU is known. */
struct event_options {
	struct event_option {
		int letter; /* 'e' or 'f' */
		const char *argument;
	} *given;
	size_t nr;
};

void add_event_option(struct event_options *options, int letter, const char *argument);

/* pmcpin_cpu_new() that dies on failure. @model is NULL for this machine. */
struct pmcpin_cpu *must_describe_cpu(const char *model);

/* In place of a core type: the events are for a set that is read with rdpmc. */
#define FOR_RDPMC 0

/*
 * Parse the events into one list, or die. This empties @options. @core_type is for the events
 * that name none: a PMCPIN_CPU_*, %PMCPIN_EVERY_TYPE or %FOR_RDPMC.
 */
struct pmcpin_list *read_events(struct event_options *options, const struct pmcpin_cpu *cpu,
				uint32_t core_type);

/* How many of the first @nr events the user gave. A hybrid CPU adds a copy for each core type. */
unsigned int nr_given_events(const struct pmcpin_list *list, unsigned int nr);

/*
 * Returns a mask with bit n set if an event is for core type n. Dies if an event could miss a part
 * of the work unnoticed. @core_type is as it was for read_events().
 */
uint32_t check_core_types(const struct pmcpin_list *list, uint32_t core_type, bool whole_cpus);

/* Fill @subset with the events of one of @runs, in a set's order. Returns their number. */
unsigned int select_run(const struct pmcpin_list *list, const unsigned int *runs, unsigned int run,
			unsigned int *subset);

struct json_object;

/* What list and encode add to an event: such as "  (cpu_atom, unchecked)", or "". Free it. */
char *event_notes(const struct pmcpin_event *event);
void put_event_notes(struct json_object *object, const struct pmcpin_event *event);

#endif /* LAUNCH_EVENTS_H */
