/* SPDX-License-Identifier: MIT */
/* The options -e and -f, which may be repeated and mixed. */
#ifndef EVENT_OPTIONS_H
#define EVENT_OPTIONS_H

#include <pmcpin.h>

#define EVENT_OPTIONS_HELP                                                               \
	"  -e, --event=EVENTS     NAME[:u|:k|:uk][@pmcN|@fixedN], with commas between\n" \
	"  -f, --file=FILE        read events from FILE, one on each line\n"

/* Starts as zeros. The events are read later, when the CPU is known. */
struct event_options {
	struct event_option {
		int letter;
		const char *argument;
	} *given;
	size_t nr;
};

/* Note an 'e' or an 'f'. */
void add_event_option(struct event_options *options, int letter, const char *argument);

/* In place of a type of core: the events are as pmcpin_open() takes them. */
#define FOR_BARE_READS 0

/*
 * Make one list of them, in their order, or die. This empties the options. @type is for the
 * events that name none, in a set without rdpmc: a PMCPIN_CPU_*, or %PMCPIN_EVERY_TYPE.
 */
struct pmcpin_list *read_events(struct event_options *options, const struct pmcpin_cpu *cpu,
				uint32_t type);

/* Fill @subset with the events of one of @runs, in a set's order. Returns their number. */
unsigned int select_run(const struct pmcpin_list *list, const unsigned int *runs, unsigned int run,
			unsigned int *subset);

#endif /* EVENT_OPTIONS_H */
