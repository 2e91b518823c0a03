// SPDX-License-Identifier: MIT
/* One event's samples as folded stacks, for flamegraph.pl: "object;outer;inlined samples". */
#include <inttypes.h>

#include "profile.h"

#define UNKNOWN "[unknown]"

/* A flame graph joins frames by their text, so this counts the functions that have each label. */
struct namesakes {
	struct groups functions, labels;
};

static uint64_t count_namesakes(struct namesakes *seen, const struct place *place)
{
	uint64_t keys[] = { (uintptr_t)place->binary, place->origin.number };
	uint32_t nr = seen->functions.table.nr, row;
	bool is_new = add_to_group(&seen->functions, keys, 0) == nr;

	keys[1] = text_value(key_column(&seen->labels, 1), function_label(place) ?: UNKNOWN);
	row = add_to_group(&seen->labels, keys, is_new);
	return value_at(size_column(&seen->labels), row);
}

/* A semicolon would end the frame, and a number after its last space would pass for a weight. */
static void put_frame(FILE *file, const char *raw, char end)
{
	AUTO_FREE char *text = printable(raw);

	for (const char *c = text; *c; c++) {
		if (*c == ';' || (*c == ' ' && !c[1 + strspn(c + 1, "0123456789.")]))
			fprintf(file, "\\x%02x", *c);
		else
			fputc(*c, file);
	}
	fputc(end, file);
}

/* NOLINTNEXTLINE(misc-no-recursion): to MAX_NESTING */
static void put_functions(FILE *file, struct namesakes *seen, const struct place *place, char end)
{
	AUTO_FREE char *text = format_text("%s", function_label(place) ?: UNKNOWN);
	const struct origin *origin = &place->origin;
	bool is_unique = count_namesakes(seen, place) == 1;

	if (place->inlined_into)
		put_functions(file, seen, place->inlined_into, ';');
	if (!is_unique && origin->file)
		append(&text, " ", "(%s:%u)", basename(origin->file), origin->line);
	else if (!is_unique && origin->offset)
		append(&text, " ", "(+0x%" PRIx64 ")", origin->offset);
	put_frame(file, text, end);
}

static void put_stacks(FILE *file, struct namesakes *seen, const struct sampled_event *event)
{
	for (uint32_t i = 0; i < event->stacks.shown.nr; i++) {
		const struct hot_row *stack = &event->stacks.rows[event->stacks.shown.list[i]];
		const struct binary *binary = stack->place->binary;

		if (event->core_type)
			put_frame(file, event->core_type, ';');
		put_frame(file, binary ? basename(binary->path) : UNKNOWN, ';');
		put_functions(file, seen, stack->place, ' ');
		fprintf(file, "%" PRIu64 "\n", stack->samples);
	}
}

/* Whether it is sampled, and no earlier one is with its name; if @by_type, on its type of core. */
static bool is_first(const struct profile *profile, const struct sampled_event *event, bool by_type)
{
	for (const struct sampled_event *other = profile->events; other < event; other++) {
		if (other->period && !strcasecmp(other->name, event->name) &&
		    (!by_type || !strcmp(other->core_type ?: "", event->core_type ?: "")))
			return false;
	}
	return event->period;
}

static const char *choose_event(const struct profile *profile, const char *name)
{
	AUTO_FREE char *names = NULL;
	const char *found = NULL;
	unsigned int nr = 0;

	for (unsigned int i = 0; i < profile->nr_events; i++) {
		const struct sampled_event *event = &profile->events[i];

		if (!is_first(profile, event, false))
			continue;
		append(&names, ", ", "%s", event->name);
		if (!name || !strcasecmp(name, event->name)) {
			found = event->name;
			nr++;
		}
	}
	if (nr > 1)
		die("%s has samples of several events; give --event one of: %s", profile->name,
		    printable(names));
	if (!found)
		die("'%s' was not sampled; give --event one of: %s", printable(name ?: ""),
		    printable(names ?: "(none)"));
	return found;
}

void profile_as_folded(FILE *file, const struct profile *profile, const char *event)
{
	const char *name = choose_event(profile, event);
	const struct sampled_event *chosen[PMCPIN_MAX_COUNTERS];
	struct namesakes seen;
	unsigned int nr = 0;

	for (const struct sampled_event *e = profile->events;
	     e < profile->events + profile->nr_events; e++) {
		if (e->samples && !strcasecmp(e->name, name) && is_first(profile, e, true))
			chosen[nr++] = e;
	}
	if (!nr)
		die("%s has no samples of %s; record for longer, or with a shorter period",
		    profile->name, printable(name));
	init_groups(&seen.functions, 2);
	init_groups(&seen.labels, 2);
	for (unsigned int i = 0; i < nr; i++) {
		for (uint32_t row = 0; row < chosen[i]->stacks.shown.nr; row++) {
			const struct place *place = chosen[i]->stacks.rows[row].place;

			for (; place; place = place->inlined_into)
				count_namesakes(&seen, place);
		}
	}
	for (unsigned int i = 0; i < nr; i++)
		put_stacks(file, &seen, chosen[i]);
	free_groups(&seen.functions);
	free_groups(&seen.labels);
}
