// SPDX-License-Identifier: MIT
#include <string.h>

#include "events.h"
#include "node/core_types.h"
#include "util/json.h"
#include "util/text.h"

void add_event_option(struct event_options *options, int letter, const char *argument)
{
	*APPEND(options->given, options->nr) = (struct event_option){ letter, argument };
}

struct pmcpin_cpu *must_describe_cpu(const char *model)
{
	struct pmcpin_error why;
	struct pmcpin_cpu *cpu;

	if (pmcpin_cpu_new(&cpu, model, &why))
		die("%s", why.text);
	return cpu;
}

struct pmcpin_list *read_events(struct event_options *options, const struct pmcpin_cpu *cpu,
				uint32_t core_type)
{
	struct pmcpin_list *list;
	struct pmcpin_error why;
	int err = core_type == FOR_RDPMC ?
			  pmcpin_list_new(&list, cpu, &why) :
			  pmcpin_list_new_for(&list, cpu, core_type, PMCPIN_NO_RDPMC, &why);

	for (size_t i = 0; i < options->nr && !err; i++) {
		const struct event_option *option = &options->given[i];

		if (option->letter == 'f')
			err = pmcpin_list_add_file(list, option->argument, &why);
		else
			err = pmcpin_list_add(list, option->argument, &why);
	}
	if (err)
		die("%s", why.text);
	free(options->given);
	*options = (struct event_options){};
	return list;
}

unsigned int nr_given_events(const struct pmcpin_list *list, unsigned int nr)
{
	unsigned int nr_given = 0;

	while (nr--)
		nr_given += !pmcpin_list_event(list, nr)->copy;
	return nr_given;
}

/* As cpu_core/cycles/ does. A label hides the prefix, so an event with a label never does. */
static bool names_its_type(const struct pmcpin_event *event)
{
	const char *type = type_name(event->type);

	return !strncasecmp(event->name, type, strlen(type)) && event->name[strlen(type)] == '/';
}

uint32_t check_core_types(const struct pmcpin_list *list, uint32_t core_type, bool whole_cpus)
{
	static const char partial[] =
		"not every type of core has '%s'; name the type, as in %s/EVENT/, or %s";
	const struct pmcpin_event *event, *confined = NULL;
	uint32_t types = 0;

	for (unsigned int i = 0; i < pmcpin_list_count(list); i++) {
		event = pmcpin_list_event(list, i);
		types |= 1U << event->type;
		/* Nothing would tell whether the command ran where the event is missing. */
		if (event->traits & PMCPIN_EVENT_PARTIAL)
			die(partial, printable(event->name), type_name(event->type),
			    whole_cpus ? "choose CPUs of that type" :
					 "confine pmcpin to it with taskset");
		if (!confined && core_type && event->type == core_type && !names_its_type(event))
			confined = event;
	}
	/* The command may leave our core type, and the other events would hide that it had. */
	if (confined && !whole_cpus && __builtin_popcount(types) > 1)
		die("'%s' is for %s, where pmcpin is confined, and others are not; %s",
		    printable(confined->name), type_name(core_type),
		    "name its type, or let pmcpin run on every type");
	return types;
}

unsigned int select_run(const struct pmcpin_list *list, const unsigned int *runs, unsigned int run,
			unsigned int *subset)
{
	unsigned int nr = 0;

	for (uint32_t type = 0; type <= PMCPIN_MAX_CORE_TYPES; type++) {
		for (unsigned int i = 0; i < pmcpin_list_count(list); i++) {
			if (runs[i] == run && pmcpin_list_event(list, i)->type == type)
				subset[nr++] = i;
		}
	}
	return nr;
}

char *event_notes(const struct pmcpin_event *event)
{
	AUTO_FREE char *notes = NULL;

	if (event->type)
		append(&notes, ", ", "%s", type_name(event->type));
	if (event->traits & PMCPIN_EVENT_PAIR)
		append(&notes, ", ", "and the next counter");
	if (event->traits & PMCPIN_EVENT_UNCHECKED)
		append(&notes, ", ", "unchecked");
	if (event->traits & PMCPIN_EVENT_ALONE)
		append(&notes, ", ", "taken alone");
	if (event->traits & PMCPIN_EVENT_NO_SAMPLING)
		append(&notes, ", ", "cannot be sampled");
	if (event->traits & PMCPIN_EVENT_MUST_SAMPLE)
		append(&notes, ", ", "Intel says it must be sampled");
	return notes ? format_text("  (%s)", notes) : format_text("%s", "");
}

void put_event_notes(struct json_object *object, const struct pmcpin_event *event)
{
	put_bool(object, "unchecked", event->traits & PMCPIN_EVENT_UNCHECKED);
	put_bool(object, "pair", event->traits & PMCPIN_EVENT_PAIR);
	put_bool(object, "taken_alone", event->traits & PMCPIN_EVENT_ALONE);
	put_bool(object, "no_sampling", event->traits & PMCPIN_EVENT_NO_SAMPLING);
	put_bool(object, "must_sample", event->traits & PMCPIN_EVENT_MUST_SAMPLE);
	put_text(object, "type", type_name(event->type));
}
