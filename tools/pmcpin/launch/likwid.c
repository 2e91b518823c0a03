// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <string.h>

#include "likwid.h"
#include "userlib/events/file.h"
#include "util/text.h"

#define BLANKS	" \t"
#define DIGITS	"0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

struct reader {
	struct event_options *options;
	const struct pmcpin_cpu *cpu;
	uint32_t core_type;
	const char *path;
	unsigned int line;
	char *events;
	struct counter {
		const char *name; /* such as PMC0, without its options */
		char *event;	  /* NULL if it is left out */
	} *counters;
	unsigned int nr_counters;
};

static bool starts_with_word(const char *line, const char *word)
{
	return !strncasecmp(line, word, strlen(word)) && strchr(BLANKS "\n#,", line[strlen(word)]);
}

bool is_likwid_group(const char *text)
{
	for (; text; text = strchr(text, '\n')) {
		text += strspn(text, BLANKS "\n");
		if (starts_with_word(text, "EVENTSET"))
			return true;
	}
	return false;
}

static __attribute__((noreturn)) void fail(const struct reader *reader, const char *text,
					   const char *fault)
{
	die("%s:%u: '%.80s' %s", printable(reader->path), reader->line, printable(text), fault);
}

/* A group may have one uncore event on dozens of counters. This takes over @reason. */
static void skip(const struct reader *reader, const char *name, char *reason)
{
	AUTO_FREE char *text = format_text("%s:%u: %s", reader->path, reader->line, reason);
	struct refusals *refusals = &reader->options->refusals;

	free(reason);
	for (unsigned int i = 0; i < refusals->nr; i++) {
		if (!strcmp(refusals->list[i].name, name))
			return;
	}
	*APPEND(refusals->list, refusals->nr) =
		(struct refusal){ must(strdup(name)), printable(text), true };
}

static const struct counter *find_counter(const struct reader *reader, const char *name,
					  size_t length)
{
	for (unsigned int i = 0; i < reader->nr_counters; i++) {
		const struct counter *counter = &reader->counters[i];

		if (strlen(counter->name) == length && !strncasecmp(counter->name, name, length))
			return counter;
	}
	return NULL;
}

/* The N of PMCN or FIXCN, or NULL. */
static const char *number_of(const char *counter, const char *prefix)
{
	if (strncasecmp(counter, prefix, strlen(prefix)) != 0)
		return NULL;
	counter += strlen(prefix);
	return *counter && !counter[strspn(counter, DIGITS)] ? counter : NULL;
}

static bool is_known(const struct reader *reader, const char *event, struct pmcpin_error *why)
{
	struct pmcpin_list *list;
	bool known;

	if (!reader->cpu)
		return true;
	known = !pmcpin_list_new_for(&list, reader->cpu, reader->core_type, PMCPIN_NO_RDPMC, why) &&
		!pmcpin_list_add(list, event, why);
	pmcpin_list_free(list);
	return known;
}

/* COUNTER[:OPTION]... EVENT. Where there are formulas, nobody needs to know the general counter. */
static void read_event(struct reader *reader, char *line)
{
	char *name = line + strcspn(line, BLANKS), *settings = line, *counter;
	AUTO_FREE char *pinned = NULL;
	struct pmcpin_error why;
	char *event;

	name += strspn(name, BLANKS);
	if (!*name || name[strcspn(name, BLANKS ",{}\"@")])
		fail(reader, line, "is not a counter and an event; write PMC0 EVENT");
	line[strcspn(line, BLANKS)] = '\0';
	counter = strsep(&settings, ":");
	if (find_counter(reader, counter, strlen(counter)))
		fail(reader, counter, "has two events; give each its own counter");
	event = format_text("%s%s%s", name, settings ? ":" : "", settings ?: "");
	append(&pinned, "", "%s", event);
	if (number_of(counter, "FIXC"))
		append(&pinned, "@", "fixed%s", number_of(counter, "FIXC"));
	else if (number_of(counter, "PMC") && !reader->options->with_metrics)
		append(&pinned, "@", "%s", counter);

	*APPEND(reader->counters, reader->nr_counters) = (struct counter){ counter, NULL };
	if (!number_of(counter, "FIXC") && !number_of(counter, "PMC")) {
		skip(reader, event,
		     format_text("%s is none of a core's own counters; use LIKWID for it",
				 counter));
	} else if (!is_known(reader, pinned, &why)) {
		skip(reader, event, format_text("%s", why.text));
	} else {
		append(&reader->events, "\n", "%s", pinned);
		reader->counters[reader->nr_counters - 1].event = event;
		return;
	}
	free(event);
}

/* LIKWID takes the last word. One that spaces have cut off at an operator would be a wrong one. */
static char *formula_in(char *line)
{
	char *start = line + strlen(line), *before;

	do {
		while (start > line && isblank((unsigned char)start[-1]))
			start--;
		while (start > line && !isblank((unsigned char)start[-1]))
			start--;
		for (before = start; before > line && isblank((unsigned char)before[-1]);)
			before--;
	} while (before > line && (strchr("+-*/^(,", before[-1]) || strchr("+-*/^),", *start)));
	if (before > line)
		*before = '\0';
	return before > line ? start : NULL;
}

/* With events in place of counters. Returns NULL, or why it cannot be done. */
static char *translate(const struct reader *reader, const char *at, FILE *out)
{
	while (*at) {
		const struct counter *counter;
		char *end = (char *)at + 1;
		bool is_time;
		int length;

		if (isdigit((unsigned char)*at))
			strtod(at, &end);
		while (isalpha((unsigned char)*at) &&
		       (isalnum((unsigned char)*end) || (*end && strchr("_:=", *end))))
			end++;
		length = (int)(end - at);
		counter = find_counter(reader, at, strspn(at, LETTERS DIGITS));
		is_time = length == strlen("time") && !strncasecmp(at, "time", length);
		if (counter && !counter->event)
			return format_text("it needs %s, whose event is left out", counter->name);
		if (!counter && !is_time && isalpha((unsigned char)*at) && *end != '(')
			return format_text("it needs %.*s, which pmcpin lacks", length, at);
		if (counter)
			fprintf(out, "\"%s\"", counter->event);
		else if (is_time)
			fputs("(duration_time/1e9)", out);
		else
			fprintf(out, "%.*s", length, at);
		at = end;
	}
	return NULL;
}

static char *check_metric(const struct metrics *metrics, const char *name, const char *text)
{
	struct formula trial = {};
	char *fault;

	for (const struct metric *other = metrics->list; other < metrics->list + metrics->nr;
	     other++) {
		if (!other->hidden && !strcasecmp(other->name, name) &&
		    (other->builtin || strcmp(other->text, text) != 0))
			return format_text("another metric has this name");
	}
	fault = parse_formula(&trial, name, (struct definition){ .text = text }, NULL, NULL);
	free_formula(&trial);
	return fault;
}

static void read_metric(const struct reader *reader, char *line)
{
	struct metrics *metrics = &reader->options->metrics;
	char *formula = formula_in(line), *text = NULL, *fault;
	size_t size;
	FILE *out;

	if (!formula)
		fail(reader, line, "is not a name and a formula; write CPI FIXC1/FIXC0");
	out = must(open_memstream(&text, &size));
	fault = translate(reader, formula, out);
	if (fclose(out))
		must(NULL);
	fault = fault ?: check_metric(metrics, line, text);
	if (fault) {
		skip(reader, line, fault);
		free(text);
	} else {
		add_metric(metrics, must(strdup(line)), text)->closed = true;
	}
}

char *read_likwid_group(struct event_options *options, const char *path, char *text,
			const struct pmcpin_cpu *cpu, uint32_t core_type)
{
	struct reader reader = { options, cpu, core_type, .path = path };
	unsigned int first = options->refusals.nr, nr_entries = 0;
	bool in_events = false, in_metrics = false;

	for (char *line; (line = pmcpin_next_line(&text)) && !starts_with_word(line, "LONG");) {
		reader.line++;
		if (starts_with_word(line, "EVENTSET") || starts_with_word(line, "METRICS") ||
		    (!in_metrics && starts_with_word(line, "SHORT"))) {
			in_events = starts_with_word(line, "EVENTSET");
			in_metrics = starts_with_word(line, "METRICS");
		} else if (!*line || starts_with_word(line, "REQUIRE_NOHT")) {
			continue;
		} else if (nr_entries++ == PMCPIN_MAX_EVENTS) {
			fail(&reader, line, "is beyond 1024 events and metrics; split the group");
		} else if (in_events) {
			read_event(&reader, line);
		} else if (in_metrics && options->with_metrics) {
			read_metric(&reader, line);
		}
	}
	while (reader.nr_counters)
		free(reader.counters[--reader.nr_counters].event);
	free(reader.counters);
	if (!reader.events && first < options->refusals.nr)
		die("no event of the group can be counted, as in %s",
		    options->refusals.list[first].text);
	if (!reader.events)
		die("%s: the group has no event; put PMC0 EVENT under EVENTSET", printable(path));
	return reader.events;
}
