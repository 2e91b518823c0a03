// SPDX-License-Identifier: MIT
/* Lists of any length, for any CPU. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "file.h"
#include "names.h"

/* The names and the path from one call that added events. */
struct pmcpin_strings {
	struct pmcpin_strings *next;
	char text[];
};

static int create(struct pmcpin_list **list, const struct pmcpin_cpu *cpu, size_t room,
		  uint32_t type, uint64_t flags, struct pmcpin_error *why)
{
	struct pmcpin_entry *entries = malloc(room * sizeof(*entries));

	*list = entries ? malloc(sizeof(**list)) : NULL;
	if (!*list) {
		free(entries);
		return fail_no_memory(why);
	}
	**list = (struct pmcpin_list){ .cpu = *cpu,
				       .entries = entries,
				       .type = type,
				       .flags = flags };
	return 0;
}

int pmcpin_list_new_for(struct pmcpin_list **list, const struct pmcpin_cpu *cpu, uint32_t type,
			uint64_t flags, struct pmcpin_error *why)
{
	*list = NULL;
	if (type && type != PMCPIN_EVERY_TYPE && !pmcpin_core_of(&cpu->info, type))
		return pmcpin_fail_no_type(why, -1, type);
	return create(list, cpu, PMCPIN_MAX_EVENTS, type, flags, why);
}

int pmcpin_list_new(struct pmcpin_list **list, const struct pmcpin_cpu *cpu,
		    struct pmcpin_error *why)
{
	return pmcpin_list_new_for(list, cpu, 0, cpu->named ? PMCPIN_NO_RDPMC : 0, why);
}

/* Add an event unless this CPU cannot count it, as when a hypervisor hides a fixed counter. */
static void add_known(struct pmcpin_list *list, const struct pmcpin_cpu *cpu, const char *name)
{
	struct pmcpin_parse_state state = { .cpu = cpu, .entry = &list->entries[list->nr] };

	*state.entry = (struct pmcpin_entry){
		.event = { .name = name, .flags = PMCPIN_COUNT_USER, .pin = PMCPIN_NO_ECX },
	};
	state.entry->event.type = cpu->info.cores[0].type;
	if (pmcpin_look_up(&state, name) > 0 && !pmcpin_complete_event(&state))
		list->nr++;
}

static void add_all_known(struct pmcpin_list *list, const struct pmcpin_cpu *cpu)
{
	const struct pmcpin_row *row = NULL;
	const char *name;

	for (unsigned int i = 0; (name = pmcpin_generic_name(i)); i += 2)
		add_known(list, cpu, name);
	/* perf's cache events and names in sysfs are the rows with a hyphen. */
	while ((row = pmcpin_row_next(cpu->table, row)))
		if (strchr(pmcpin_row_name(row), '-'))
			add_known(list, cpu, pmcpin_row_name(row));
	for (unsigned int i = 0; (name = pmcpin_topdown_name(i)); i++)
		add_known(list, cpu, name);
	while ((row = pmcpin_row_next(cpu->table, row)))
		if (!strchr(pmcpin_row_name(row), '-'))
			add_known(list, cpu, pmcpin_row_name(row));
}

int pmcpin_list_known(struct pmcpin_list **list, const struct pmcpin_cpu *cpu,
		      struct pmcpin_error *why)
{
	const struct pmcpin_info *info = &cpu->info;
	struct pmcpin_cpu views[PMCPIN_MAX_CORE_TYPES];
	const struct pmcpin_row *row = NULL;
	size_t room = PMCPIN_MAX_EVENTS, nr = 0;
	int err;

	for (unsigned int i = 0; !i || i < info->nr_core_types; i++) {
		if (info->caller_type && info->caller_type != info->cores[i].type)
			continue;
		pmcpin_cpu_of_type(&views[nr], cpu, info->cores[i].type);
		while ((row = pmcpin_row_next(views[nr].table, row)))
			room++;
		nr++;
	}
	err = create(list, cpu, room, 0, cpu->named ? PMCPIN_NO_RDPMC : 0, why);
	for (size_t i = 0; *list && i < nr; i++)
		add_all_known(*list, &views[i]);
	return err;
}

void pmcpin_list_free(struct pmcpin_list *list)
{
	if (!list)
		return;
	while (list->strings) {
		struct pmcpin_strings *strings = list->strings;

		list->strings = strings->next;
		free(strings);
	}
	free(list->entries);
	free(list);
}

int pmcpin_locate_in_file(struct pmcpin_error *why, int err, const char *path, unsigned int line)
{
	char sentence[sizeof(why->text)], number[16] = "";
	size_t length = strlen(path), room;

	if (!why)
		return err;
	memcpy(sentence, why->text, sizeof(sentence));
	if (line)
		snprintf(number, sizeof(number), ":%u", line);

	/* A long path loses its start, rather than the sentence its cure. */
	room = strlen(sentence) + strlen(number) + sizeof("...: ") + 1;
	room = room < sizeof(sentence) ? sizeof(sentence) - room : 0;
	return pmcpin_fail(why, -err, why->reason, why->index, "%s%s%s: %s",
			   length > room ? "..." : "", path + (length > room ? length - room : 0),
			   number, sentence);
}

int pmcpin_fail_empty_file(struct pmcpin_error *why, const char *path)
{
	pmcpin_fail(why, EINVAL, PMCPIN_REASON_NR_COUNTERS, -1,
		    "the file has no event; put one on each line");
	return pmcpin_locate_in_file(why, -EINVAL, path, 0);
}

/* One call that adds events. */
struct adding {
	struct pmcpin_output out; /* first, so that review() finds the rest */
	const struct pmcpin_list *list;
	struct pmcpin_error *why;
	const char *file;
	unsigned int line;
};

/* Refuse the newest event, from entry first on with its copies, if it fails even by itself. */
static int check_alone(const struct adding *adding, unsigned int first)
{
	const struct pmcpin_list *list = adding->list;
	const struct pmcpin_entry *entries = &list->entries[first];
	struct pmcpin_group group = { .nr = adding->out.nr - first };

	if (list->sampled && pmcpin_refuse_period(entries, 0, adding->why))
		return -EINVAL;
	for (unsigned int i = 0; i < group.nr && !list->sampled; i++)
		if (pmcpin_needs_sampling(&list->cpu, &entries[i]))
			return pmcpin_fail_reason(adding->why, EOPNOTSUPP, PMCPIN_REASON_NEEDS_PEBS,
						  0, entries->event.name);
	if (entries->event.pin == PMCPIN_METRICS)
		return 0;
	return pmcpin_group_place(&group, entries, &list->cpu.info, list->flags, adding->why);
}

static int review(struct pmcpin_output *out, unsigned int first, struct pmcpin_bad_event *event,
		  size_t length)
{
	const struct adding *adding = (const struct adding *)out;
	struct pmcpin_error *why = adding->why;
	char *text;

	event->err = event->err ?: check_alone(adding, first);
	if (!event->err || why->reason == PMCPIN_REASON_LIST_TOO_LONG)
		return event->err;
	while (length && is_space(event->text[length - 1]))
		length--;
	text = strndup(event->text, length);
	if (!text)
		return fail_no_memory(why);
	for (const char *c = text + length; c-- > text;) {
		if (*c == ':' || *c == '/') {
			event->flags |= pmcpin_modifiers(c + 1, strlen(c + 1)) & MODES;
			break;
		}
	}
	why->index = (int)first;
	if (adding->file)
		pmcpin_locate_in_file(why, event->err, adding->file, adding->line);
	event->text = text;
	event->file = adding->file;
	event->line = adding->line;
	event->why = why;
	adding->list->report(event, adding->list->context);
	free(text);
	out->nr = first;
	out->nr_skipped++;
	return 0;
}

static int add_lines(struct adding *adding, const char *path, char *text)
{
	struct pmcpin_output *out = &adding->out;
	struct pmcpin_error *why = adding->why;
	const unsigned int before = out->nr + out->nr_skipped;
	const char *line;

	adding->file = out->names;
	out->names = stpcpy(out->names, path) + 1;
	for (adding->line = 1; (line = pmcpin_next_line(&text)); adding->line++) {
		unsigned int first = out->nr;
		int err = *line ? pmcpin_parse(out, line, true, why) : 0;

		if (err)
			return pmcpin_locate_in_file(why, err, path, adding->line);
		for (; first < out->nr; first++) {
			out->entries[first].event.file = adding->file;
			out->entries[first].event.line = adding->line;
		}
	}
	return out->nr + out->nr_skipped > before ? 0 : pmcpin_fail_empty_file(why, path);
}

/* Add a string or, if lines is the same text, a file, which is cut up. */
static int add(struct pmcpin_list *list, const char *text, const char *path, char *lines,
	       struct pmcpin_error *why)
{
	size_t names = room_for_names(strlen(text)) * (list->type == PMCPIN_EVERY_TYPE ? 2 : 1);
	size_t room = names + strlen(path) + 1;
	struct pmcpin_strings *strings = malloc(sizeof(*strings) + room);
	struct pmcpin_error error;
	struct adding adding = {
		.out = { .cpu = &list->cpu,
			 .entries = list->entries,
			 .nr = list->nr,
			 .max = PMCPIN_MAX_EVENTS,
			 .type = list->type,
			 .review = list->report ? review : NULL,
			 .nr_skipped = list->nr_skipped },
		.list = list,
		.why = &error,
	};
	int err;

	if (!strings)
		return fail_no_memory(why);
	adding.out.names = strings->text;
	err = lines ? add_lines(&adding, path, lines) :
		      pmcpin_parse(&adding.out, text, false, &error);
	if (err) {
		if (why)
			*why = error;
		free(strings);
		return err;
	}
	strings->next = list->strings;
	list->strings = strings;
	list->nr = adding.out.nr;
	list->nr_skipped = adding.out.nr_skipped;
	return 0;
}

void pmcpin_list_skip_bad(struct pmcpin_list *list, uint32_t flags,
			  void (*report)(const struct pmcpin_bad_event *event, void *context),
			  void *context)
{
	list->report = report;
	list->context = context;
	list->sampled = flags & PMCPIN_LIST_SAMPLED;
}

int pmcpin_list_add(struct pmcpin_list *list, const char *events, struct pmcpin_error *why)
{
	int length = pmcpin_check_string(events, why);

	return length < 0 ? length : add(list, events, "", NULL, why);
}

int pmcpin_list_add_text(struct pmcpin_list *list, const char *path, char *text,
			 struct pmcpin_error *why)
{
	return add(list, text, path, text, why);
}

int pmcpin_list_add_file(struct pmcpin_list *list, const char *path, struct pmcpin_error *why)
{
	int err;
	char *text = pmcpin_read_text(path, &err, why);

	if (!text)
		return pmcpin_locate_in_file(why, err, path, 0);
	err = add(list, text, path, text, why);
	free(text);
	return err;
}

unsigned int pmcpin_list_count(const struct pmcpin_list *list)
{
	return list->nr;
}

const struct pmcpin_event *pmcpin_list_event(const struct pmcpin_list *list, unsigned int index)
{
	return index < list->nr ? &list->entries[index].event : NULL;
}

int pmcpin_list_describe(const struct pmcpin_list *list, unsigned int index, char *text,
			 size_t size)
{
	struct pmcpin_cpu view;

	if (size)
		*text = '\0';
	if (index >= list->nr ||
	    !pmcpin_cpu_of_type(&view, &list->cpu, list->entries[index].event.type))
		return -ENOENT;
	return pmcpin_libpfm_describe(&view, &list->entries[index].event, text, size);
}

int pmcpin_list_check_cpu(const struct pmcpin_list *list, const struct pmcpin_cpu *cpu,
			  struct pmcpin_error *why)
{
	static const char other_cpu[] =
		"the events were read for %s, which this CPU is not; name no model";

	for (unsigned int i = 0; i < list->nr; i++) {
		uint32_t type = list->entries[i].event.type;
		const char *theirs = pmcpin_cpu_table_of(&list->cpu, type);

		/* A table has one copy of its name. */
		if (theirs != pmcpin_cpu_table_of(cpu, is_hybrid(cpu) ? type : 0))
			return pmcpin_fail(why, EINVAL, PMCPIN_REASON_OTHER_CPU, -1, other_cpu,
					   theirs ?: "another model");
	}
	return 0;
}

/* Whether the index of a refusal is a CPU. */
static bool is_about_cpu(int reason)
{
	return reason == PMCPIN_REASON_NO_CPU || reason == PMCPIN_REASON_CPU_TYPE ||
	       reason == PMCPIN_REASON_CPU_BUSY || reason == PMCPIN_REASON_THREAD_SETS ||
	       reason == PMCPIN_REASON_CPU_SETS || reason == PMCPIN_REASON_NOT_HELD ||
	       reason == PMCPIN_REASON_CPU_NOT_HELD;
}

int pmcpin_list_locate_error(const struct pmcpin_list *list, const unsigned int *subset, int err,
			     struct pmcpin_error *why)
{
	const struct pmcpin_event *event;

	if (!err || !why || why->index < 0 || is_about_cpu(why->reason))
		return err;
	if (subset)
		why->index = (int)subset[why->index];
	event = &list->entries[why->index].event;
	return event->file ? pmcpin_locate_in_file(why, err, event->file, event->line) : err;
}

int pmcpin_list_select(const struct pmcpin_list *list, const unsigned int *subset, size_t n,
		       struct pmcpin_entry *entries, struct pmcpin_error *why)
{
	n = subset ? n : list->nr;
	if (!n)
		return pmcpin_fail_nr_counters(why);
	if (n > PMCPIN_MAX_COUNTERS)
		return pmcpin_fail(why, ENOSPC, PMCPIN_REASON_NO_ROOM, -1,
				   "%zu events do not fit on %s; count fewer events at once", n,
				   pmcpin_counter_names(present_counters(list->cpu.info.cores))
					   .text);
	for (size_t i = 0; i < n; i++) {
		if (subset && subset[i] >= list->nr)
			return pmcpin_fail(why, EINVAL, PMCPIN_REASON_MALFORMED, -1,
					   "the list has no event %u; give indices below %u",
					   subset[i], list->nr);
		entries[i] = list->entries[subset ? subset[i] : i];
	}
	return (int)n;
}

int pmcpin_list_place(const struct pmcpin_list *list, const unsigned int *subset, size_t n,
		      uint32_t *ecx, struct pmcpin_error *why)
{
	struct pmcpin_entry entries[PMCPIN_MAX_COUNTERS];
	int nr = pmcpin_list_select(list, subset, n, entries, why), err;
	struct pmcpin_group group = { .nr = nr };

	if (nr < 0)
		return nr;
	err = pmcpin_group_place(&group, entries, &list->cpu.info, list->flags, why);
	for (int i = 0; !err && i < nr; i++)
		ecx[i] = group.counters[i].ecx;
	return pmcpin_list_locate_error(list, subset, err, why);
}
