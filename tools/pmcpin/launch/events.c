// SPDX-License-Identifier: MIT
#include <string.h>

#include "events.h"
#include "likwid.h"
#include "node/core_types.h"
#include "operands.h"
#include "usage.h"
#include "userlib/events/file.h"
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

static void refuse(struct event_options *options, const char *name, unsigned int place,
		   const char *text)
{
	*APPEND(options->refusals.list, options->refusals.nr) =
		(struct refusal){ must(strdup(name)), printable(text), place >= options->optional };
}

/* Why a software event cannot be counted, or NULL. A time has no modes, as in perf. */
static const char *software_fault(const struct event_options *options, unsigned int figures,
				  const char *suffix, uint32_t modes)
{
	if (suffix[strspn(suffix, " :ukUKpPDWSXb")])
		return "is a software event, which has no settings; write its name alone";
	if (options->whole_cpus && figures != FIGURE(TIME_ELAPSED))
		return "is counted for a command's threads, not for CPUs; leave it out, or --cpus";
	if (options->no_migrations && figures == FIGURE(MIGRATIONS))
		return "needs kernel mode under perf; set kernel.perf_event_paranoid to 1";
	if (unit_of(figures))
		return NULL;
	if (options->all_user)
		return "has one count for both modes; leave it out, or --all-user";
	modes |= strpbrk(suffix, "uU") ? PMCPIN_COUNT_USER : 0;
	modes |= strpbrk(suffix, "kK") ? PMCPIN_COUNT_KERNEL : 0;
	if (modes != PMCPIN_COUNT_USER && modes != PMCPIN_COUNT_KERNEL)
		return NULL;
	if (strpbrk(suffix, "ukUK"))
		return "has one count for both modes; write its name alone";
	return "has one count for both modes; take it out of the group, which counts only one";
}

static void take_bad_event(const struct pmcpin_bad_event *bad, void *context)
{
	struct event_options *options = context;
	size_t length = strcspn(bad->text, ":/@ ");
	unsigned int figures =
		options->for_stat && !options->sampled ? software_figures(bad->text, length) : 0;
	const char *fault = software_fault(options, figures, bad->text + length, bad->flags);

	if (!figures && options->with_metrics && !bad->file && is_builtin(bad->text)) {
		AUTO_FREE char *text = format_text("'%s' is a metric, not an event; write -M %s",
						   bad->text, bad->text);

		refuse(options, bad->text, bad->why->index, text);
	} else if (!figures) {
		refuse(options, bad->text, bad->why->index, bad->why->text);
	} else if (fault) {
		AUTO_FREE char *text =
			bad->file ? format_text("%s:%u:", bad->file, bad->line) : NULL;

		append(&text, " ", "'%s' %s", bad->text, fault);
		refuse(options, bad->text, bad->why->index, text);
	} else {
		*APPEND(options->software, options->nr_software) = (struct software_event){
			.event = { .name = must(strdup(bad->text)),
				   .flags = PMCPIN_COUNT_USER | PMCPIN_COUNT_KERNEL },
			.figures = figures,
			.place = bad->why->index,
		};
	}
}

static bool has_event(const struct pmcpin_list *list, const char *name)
{
	for (unsigned int i = 0; i < pmcpin_list_count(list); i++) {
		if (!strcasecmp(pmcpin_list_event(list, i)->name, name))
			return true;
	}
	return false;
}

/* Those that are not there yet, if @once. */
static void add_events(struct pmcpin_list *list, const char *events, bool once)
{
	AUTO_FREE char *name = must(strndup(events, strcspn(events, "@")));
	struct pmcpin_error why;

	if (!(once && has_event(list, name)) && pmcpin_list_add(list, events, &why))
		die("%s", why.text);
}

char *read_event_file(const char *path)
{
	struct pmcpin_error why;
	int err;
	char *text = pmcpin_read_text(path, &err, &why);

	if (!text)
		die("%s: %s", printable(path), why.text);
	return text;
}

static void add_file(struct event_options *options, struct pmcpin_list *list, const char *path,
		     const struct pmcpin_cpu *cpu, uint32_t core_type)
{
	AUTO_FREE char *text = read_event_file(path);
	AUTO_FREE char *events = NULL;
	struct pmcpin_error why;

	if (is_likwid_group(text))
		events = read_likwid_group(options, path, text, cpu, core_type);
	else if (pmcpin_list_add_text(list, path, text, &why))
		die("%s", why.text);
	for (char *rest = events; rest;)
		add_events(list, strsep(&rest, "\n"), options->with_metrics);
}

struct pmcpin_list *read_events(struct event_options *options, const struct pmcpin_cpu *cpu,
				uint32_t core_type)
{
	struct pmcpin_list *list;
	struct pmcpin_error why;
	int err = core_type == FOR_RDPMC ?
			  pmcpin_list_new(&list, cpu, &why) :
			  pmcpin_list_new_for(&list, cpu, core_type, PMCPIN_NO_RDPMC, &why);
	size_t i;

	if (err)
		die("%s", why.text);
	pmcpin_list_skip_bad(list, options->sampled ? PMCPIN_LIST_SAMPLED : 0, take_bad_event,
			     options);
	options->optional = UINT_MAX;
	for (i = 0; i < options->nr && options->given[i].letter != 'd'; i++) {
		if (options->given[i].letter == 'f')
			add_file(options, list, options->given[i].argument, cpu, core_type);
		else
			add_events(list, options->given[i].argument, false);
	}
	add_operands(options, list, cpu, core_type);
	if (i < options->nr)
		options->optional = pmcpin_list_count(list);
	while (i < options->nr)
		add_events(list, options->given[i++].argument, true);
	free(options->given);
	options->given = NULL;
	options->nr = 0;
	if (!options->for_stat) {
		check_refusals(options, true);
		print_skipped(stderr, &options->refusals);
	}
	return list;
}

void leave_out(struct event_options *options, const struct pmcpin_list *list, unsigned int *runs,
	       unsigned int index, const char *reason)
{
	const struct pmcpin_event *event = pmcpin_list_event(list, index);
	bool identified = event->file || strstr(reason, event->name);
	AUTO_FREE char *text = identified ? NULL : format_text("'%s':", event->name);

	append(&text, " ", "%s", reason);
	index -= event->copy;
	refuse(options, event->name, index, text);
	do
		runs[index++] = LEFT_OUT;
	while (index < pmcpin_list_count(list) && pmcpin_list_event(list, index)->copy);
}

void check_refusals(const struct event_options *options, bool some_left)
{
	const struct refusals *refusals = &options->refusals;
	const char *last = NULL;
	unsigned int nr = 0;

	for (unsigned int i = 0; i < refusals->nr && !(options->skip && some_left); i++) {
		if (refusals->list[i].optional)
			continue;
		if (nr++)
			complain("%s", last);
		last = refusals->list[i].text;
	}
	if (nr > 1 && some_left && options->for_stat) {
		complain("%s", last);
		die("%u events cannot be counted; mend them, or add --skip-unsupported", nr);
	}
	if (nr)
		die("%s", last);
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

uint32_t check_core_types(struct event_options *options, const struct pmcpin_list *list,
			  unsigned int *runs, uint32_t core_type)
{
	static const char partial[] =
		"not every type of core has '%s'; name the type, as in %s/EVENT/, or %s";
	const struct pmcpin_event *event, *confined = NULL;
	bool whole_cpus = options->whole_cpus;
	uint32_t types = 0;

	for (unsigned int i = 0; i < pmcpin_list_count(list); i++) {
		event = pmcpin_list_event(list, i);
		/* Nothing would tell whether the command ran where the event is missing. */
		if (event->traits & PMCPIN_EVENT_PARTIAL && runs[i] != LEFT_OUT) {
			AUTO_FREE char *text =
				format_text(partial, event->name, type_name(event->type),
					    whole_cpus ? "choose CPUs of that type" :
							 "confine pmcpin to it with taskset");

			leave_out(options, list, runs, i, text);
		}
		if (runs[i] == LEFT_OUT)
			continue;
		types |= 1U << event->type;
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

unsigned int renumber_runs(const struct pmcpin_list *list, unsigned int *runs)
{
	unsigned int numbers[PMCPIN_MAX_EVENTS] = {}, nr = 0;

	for (unsigned int i = 0; i < pmcpin_list_count(list); i++) {
		if (runs[i] != LEFT_OUT)
			numbers[runs[i]] = 1;
	}
	for (unsigned int run = 0; run < PMCPIN_MAX_EVENTS; run++)
		numbers[run] = numbers[run] ? nr++ : 0;
	for (unsigned int i = 0; i < pmcpin_list_count(list); i++) {
		if (runs[i] != LEFT_OUT)
			runs[i] = numbers[runs[i]];
	}
	return nr;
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

void print_skipped(FILE *file, const struct refusals *skipped)
{
	for (unsigned int i = 0; i < skipped->nr; i++) {
		AUTO_FREE char *name = printable(skipped->list[i].name);

		fprintf(file, "SKIPPED %s: %s\n", name, skipped->list[i].text);
	}
}

void put_skipped(struct json_object *document, const struct refusals *skipped)
{
	struct json_object *array = put_array(document, "skipped");

	for (unsigned int i = 0; i < skipped->nr; i++) {
		struct json_object *object = put_object(array, NULL);

		put_text(object, "name", skipped->list[i].name);
		put_text(object, "text", skipped->list[i].text);
	}
}
