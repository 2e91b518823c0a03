// SPDX-License-Identifier: MIT
/* The syntax of a list: EVENT[@COUNTER], with commas between, and perf's {...}:uk around. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "names.h"

static const char control_in_label[] = "has a control character in its label; remove it";
static const char extra_text[] =
	"has extra text; write NAME[:u|:k|:uk][@pmcN|@fixedN], with commas between";

static const char numbered[] =
	"'%.*s' may be another event on each type of core; name the type, as in cpu_core/r%llx/";

struct parser {
	struct pmcpin_output *out;
	struct pmcpin_error *why;
	const char *in;
	const char *start;	 /* of the present event */
	bool line;		 /* of a file, where a label takes the rest */
	bool grouped;		 /* inside braces */
	const char *group_modes; /* what follows them, from the colon */
	size_t group_length;
};

static int malformed(const struct parser *p, const char *fault)
{
	const char *end = p->in + strcspn(p->in, ",");
	int index = (int)p->out->nr, length = shown(end - p->start);

	if (p->line)
		return pmcpin_fail(p->why, EINVAL, PMCPIN_REASON_SYNTAX, index, "'%.*s' %s", length,
				   p->start, fault);
	return pmcpin_fail(p->why, EINVAL, PMCPIN_REASON_SYNTAX, index, "the %s event, '%.*s', %s",
			   pmcpin_ordinal(index).text, length, p->start, fault);
}

static void skip_spaces(struct parser *p)
{
	while (is_space(*p->in))
		p->in++;
}

/* Consume a separator, with the spaces around it. */
static bool accept(struct parser *p, char separator)
{
	skip_spaces(p);
	if (*p->in != separator)
		return false;
	p->in++;
	skip_spaces(p);
	return true;
}

static size_t word_length(const char *text)
{
	return strcspn(text, ",@{}" SPACES);
}

static bool is_joint(char c, bool in_terms)
{
	return c == ':' || c == '=' || c == '/' || (in_terms && c == ',');
}

/* Copy an event up to its "@", less the spaces around its joints. Returns the end of the copy. */
static char *copy_event(struct parser *p, char *to)
{
	const char *first = to;
	bool in_terms = false;

	for (;;) {
		size_t length = strcspn(p->in, ",@{}/'\"" SPACES);
		const char *next;

		to = mempcpy(to, p->in, length);
		p->in += length;
		if (is_space(*p->in)) {
			next = p->in + strspn(p->in, SPACES);
			if (to == first ||
			    !(is_joint(to[-1], in_terms) || is_joint(*next, in_terms)))
				return to;
			p->in = next;
		} else if (*p->in == '\'' || *p->in == '"') {
			next = (in_terms ? strchr(p->in + 1, *p->in) : NULL) ?: p->in;
			to = mempcpy(to, p->in, next + 1 - p->in);
			p->in = next + 1;
		} else if (*p->in == '/' || (in_terms && *p->in == ',')) {
			in_terms ^= *p->in == '/';
			*to++ = *p->in++;
		} else {
			return to;
		}
	}
}

static void take_label(struct parser *p, struct pmcpin_draft *draft)
{
	size_t length = strcspn(p->in, p->grouped ? ",}" : p->line ? "" : ",");

	/* In a file, a comma right after the encoding still starts another event. */
	if (*p->in == ',')
		return;
	draft->label = length ? p->in : NULL;
	p->in += length;
	while (length && is_space(draft->label[length - 1]))
		length--;
	draft->label_length = length;
}

static int read_event(struct pmcpin_draft *draft, size_t length, bool nanobench)
{
	struct pmcpin_event *event = &draft->entry->event;
	char text[MAX_EVENT_TEXT];
	const char *colon = memchr(event->name, ':', length);
	size_t bare = colon ? (size_t)(colon - event->name) : length;

	/* The commonest case is also the one whose cost is promised. */
	event->flags = colon ? pmcpin_modes(colon + 1, length - bare - 1) : 0;
	if ((!colon || event->flags) &&
	    pmcpin_generic(event->name, bare, &draft->cpu->info, &event->config) && event->config) {
		event->traits = PMCPIN_EVENT_GENERIC;
		return 0;
	}

	if (length >= sizeof(text))
		return pmcpin_fail(draft->why, EINVAL, PMCPIN_REASON_UNKNOWN_EVENT, draft->index,
				   "'%.*s' is over %zu bytes long; put commas between events",
				   MAX_SHOWN, event->name, sizeof(text) - 1);
	memcpy(text, event->name, length + 1);
	event->flags = 0;
	if (nanobench)
		return pmcpin_read_nanobench(draft, text);
	return strchr(text, '/') ? pmcpin_read_terms(draft, text) : pmcpin_read_colons(draft, text);
}

/* Share the offcore registers out in turn, so that as many values as there are registers fit. */
static void choose_register(const struct pmcpin_output *out, struct pmcpin_entry *entry)
{
	const struct pmcpin_register *choice;
	unsigned int fewest = ~0U;

	for (unsigned int i = 0; (choice = pmcpin_table_register(out->cpu->table, i)); i++) {
		struct pmcpin_entry trial = { .event.aux = entry->event.aux, .msr = choice->msr };
		unsigned int rivals = 0;

		for (unsigned int j = 0; j < out->nr; j++)
			if (out->entries[j].event.type == out->cpu->info.cores[0].type)
				rivals += aux_conflict(&trial, &out->entries[j]);
		if (is_offcore(choice->msr) && rivals < fewest) {
			fewest = rivals;
			entry->msr = choice->msr;
			entry->event.config &= ~(SELECT_CODE | SELECT_UMASK);
			entry->event.config |= choice->selector;
		}
	}
}

static int set_modes(const struct parser *p, struct pmcpin_draft *draft)
{
	uint32_t *flags = &draft->entry->event.flags;

	if (p->group_length)
		*flags |= pmcpin_modes(p->group_modes + 1, p->group_length - 1);
	*flags = *flags ?: PMCPIN_COUNT_USER;
	if (*flags & draft->modes_off)
		return pmcpin_reject(draft,
				     "switches off a mode that it counts; write :u, :k or :uk");
	return 0;
}

/* Put the event's lasting name in place of its text, which ends at end. */
static int name_event(struct parser *p, struct pmcpin_draft *draft, char *end, bool own_modes)
{
	char *name = p->out->names;

	if (draft->label) {
		for (size_t i = 0; i < draft->label_length; i++)
			if ((unsigned char)draft->label[i] < ' ' && draft->label[i] != '\t')
				return pmcpin_reject(draft, control_in_label);
		end = (char *)memmove(name, draft->label, draft->label_length) +
		      draft->label_length;
	} else if (p->group_length && !own_modes) {
		end = mempcpy(end, p->group_modes, p->group_length);
	}
	*end = '\0';
	p->out->names = end + 1;
	return 0;
}

static int parse_event(struct parser *p)
{
	struct pmcpin_output *out = p->out;
	struct pmcpin_entry *entry = &out->entries[out->nr];
	struct pmcpin_draft draft = { .cpu = out->cpu, .entry = entry, .why = p->why };
	char *end = copy_event(p, out->names);
	bool nanobench, own_modes;
	int err;

	draft.index = (int)out->nr;
	*entry = (struct pmcpin_entry){ .event = { .name = out->names, .pin = PMCPIN_NO_ECX } };
	*end = '\0';
	if (end == out->names)
		return malformed(p, "has no name; give one, or remove a stray comma");
	if (accept(p, '@')) {
		size_t length = word_length(p->in);

		entry->event.pin = pmcpin_counter_named(p->in, length);
		if (entry->event.pin == PMCPIN_NO_ECX)
			return malformed(p,
					 "has a bad counter; write @pmcN or @fixedN, as in @pmc0");
		p->in += length;
		skip_spaces(p);
	}
	nanobench = pmcpin_is_nanobench(out->names);
	if (nanobench)
		take_label(p, &draft);
	if (*p->in && *p->in != ',' && !(p->grouped && *p->in == '}'))
		return malformed(p, extra_text);

	err = read_event(&draft, end - out->names, nanobench);
	own_modes = entry->event.flags;
	err = err ?: set_modes(p, &draft) ?: pmcpin_finish(&draft);
	if (err)
		return err;
	if (draft.movable && is_offcore(entry->msr))
		choose_register(out, entry);
	return name_event(p, &draft, end, own_modes);
}

/* The modifier comes after a group, but its events need it first. */
static int open_group(struct parser *p)
{
	const char *close = strchr(p->in, '}');

	if (!close)
		return malformed(p, "starts a group that does not end; add the }");
	p->grouped = true;
	p->group_modes = close + 1;
	p->group_length = close[1] == ':' ? word_length(close + 1) : 0;
	if (p->group_length && !pmcpin_modes(close + 2, p->group_length - 1))
		return malformed(p, "starts a group with a bad modifier; write :u, :k or :uk");
	return 0;
}

static int close_group(struct parser *p)
{
	if (p->in + 1 != p->group_modes)
		return malformed(p, "has a } in its label; remove it");
	p->in += 1 + p->group_length;
	p->grouped = false;
	p->group_length = 0;
	skip_spaces(p);
	return *p->in && *p->in != ',' ? malformed(p, "has text after its group; add a comma") : 0;
}

static int too_many(const struct parser *p)
{
	if (p->out->max == PMCPIN_MAX_COUNTERS)
		return pmcpin_fail_nr_counters(p->why);
	return pmcpin_fail(p->why, E2BIG, PMCPIN_REASON_LIST_TOO_LONG, -1,
			   "there are more than %u events; give fewer at a time", p->out->max);
}

/* The type of core that an event starts with, as perf or libpfm4 writes it; or 0. */
static uint32_t type_named(const struct pmcpin_cpu *cpu, const char *text)
{
	const char *name;

	for (uint32_t type = PMCPIN_CPU_CORE; (name = pmcpin_core_type_name(type)); type++) {
		size_t length = starts_with(text, name);
		struct pmcpin_cpu view;

		if (length && text[length + strspn(text + length, SPACES)] == '/')
			return type;
		if (!pmcpin_view(&view, cpu, type) || !view.table)
			continue;
		length = starts_with(text, view.table->libpfm);
		if (length && starts_with(text + length, "::"))
			return type;
	}
	return 0;
}

static int parse_on_type(struct parser *p, uint32_t type)
{
	struct pmcpin_output *out = p->out;
	const struct pmcpin_cpu *cpu = out->cpu;
	struct pmcpin_cpu view;
	int err;

	if (out->nr >= out->max)
		return too_many(p);
	if (!pmcpin_view(&view, cpu, type))
		return pmcpin_fail_no_type(p->why, (int)out->nr, type);
	out->cpu = &view;
	err = parse_event(p);
	out->cpu = cpu;
	out->entries[out->nr].event.type = type;
	return err;
}

/* Whether an event means the same on every type. Of numbers, only the generic events' do. */
static bool is_portable(const struct pmcpin_cpu *cpu, const struct pmcpin_entry *entry)
{
	uint64_t code = entry->event.config & (SELECT_CODE | SELECT_UMASK | SELECT_UMASK2), config;
	const char *name;

	for (unsigned int i = 0; entry->numbered && (name = pmcpin_generic_name(i)); i += 2)
		if (pmcpin_generic(name, strlen(name), &cpu->info, &config) && config &&
		    config == code)
			return true;
	return !entry->numbered;
}

static bool is_lacking(int reason)
{
	return reason == PMCPIN_REASON_NO_EVENT || reason == PMCPIN_REASON_UNKNOWN_EVENT ||
	       reason == PMCPIN_REASON_NO_LIBPFM;
}

/* Add the event for each type that has it. Like parse_event(), it leaves the last one uncounted. */
static int parse_on_every_type(struct parser *p)
{
	struct pmcpin_output *out = p->out;
	const struct pmcpin_info *info = &out->cpu->info;
	const unsigned int first = out->nr;
	struct pmcpin_error failures[PMCPIN_MAX_CORE_TYPES] = { 0 };
	const struct parser start = *p;
	int errs[PMCPIN_MAX_CORE_TYPES] = { 0 };
	unsigned int blamed = 0;

	for (unsigned int i = 0; i < info->nr_core_types; i++) {
		struct pmcpin_entry *entry = &out->entries[out->nr];
		struct parser trial = start;
		char *names = out->names;

		trial.why = &failures[i];
		errs[i] = parse_on_type(&trial, info->cores[i].type);
		if (!errs[i] && info->nr_core_types > 1 && !is_portable(out->cpu, entry))
			errs[i] = pmcpin_fail(trial.why, EINVAL, PMCPIN_REASON_WHICH_CORE_TYPE, 0,
					      numbered, MAX_SHOWN, entry->event.name,
					      (unsigned long long)entry->event.config);
		if (errs[i] && !is_lacking(failures[i].reason)) {
			blamed = i;
			out->nr = first;
			break;
		}
		if (errs[i])
			continue;
		p->in = trial.in;
		entry->event.copy = out->nr++ - first;
		if (entry->event.copy) {
			entry->event.name = out->entries[first].event.name;
			out->names = names;
		}
	}

	if (out->nr == first)
		return pmcpin_fail(p->why, -errs[blamed], failures[blamed].reason,
				   failures[blamed].index < 0 ? -1 : (int)first, "%s",
				   failures[blamed].text);
	for (unsigned int i = first; out->nr - first < info->nr_core_types && i < out->nr; i++)
		out->entries[i].event.traits |= PMCPIN_EVENT_PARTIAL;
	out->nr--;
	return 0;
}

static __attribute__((noinline)) int parse_hybrid_event(struct parser *p)
{
	struct pmcpin_output *out = p->out;
	const struct pmcpin_info *info = &out->cpu->info;
	uint32_t type = type_named(out->cpu, p->in) ?: out->type ?: info->caller_type;
	int err;

	if (type == PMCPIN_EVERY_TYPE)
		return parse_on_every_type(p);
	if (type)
		return parse_on_type(p, type);

	/* Bad syntax is the greater mistake, and the sentence needs the event's name. */
	err = parse_on_type(p, info->cores[0].type);
	if (err && (!p->why || p->why->reason == PMCPIN_REASON_SYNTAX))
		return -EINVAL;
	return pmcpin_fail_reason(p->why, EINVAL, PMCPIN_REASON_WHICH_CORE_TYPE, (int)out->nr,
				  out->entries[out->nr].event.name);
}

int pmcpin_parse(struct pmcpin_output *out, const char *text, bool line, struct pmcpin_error *why)
{
	struct parser p = { .out = out, .why = why, .in = text, .line = line };

	skip_spaces(&p);
	do {
		int err = 0;

		p.start = p.in;
		if (out->nr >= out->max)
			return too_many(&p);
		if (!p.grouped && accept(&p, '{'))
			err = open_group(&p);
		err = err ?: is_hybrid(out->cpu) ? parse_hybrid_event(&p) : parse_event(&p);
		if (!err && p.grouped && *p.in == '}')
			err = close_group(&p);
		if (!err && p.grouped && !*p.in)
			err = malformed(&p, "is in a group that does not end; add the }");
		if (err)
			return err;
		out->nr++;
	} while (accept(&p, ','));
	return 0;
}

int pmcpin_group_parse(struct pmcpin_group **group, struct pmcpin_entry *entries,
		       const struct pmcpin_cpu *cpu, const char *text, size_t length,
		       struct pmcpin_error *why)
{
	struct pmcpin_output out = { .cpu = cpu, .entries = entries, .max = PMCPIN_MAX_COUNTERS };
	struct pmcpin_group *made = malloc(sizeof(*made) + room_for_names(length));
	int err;

	if (!made)
		return fail_no_memory(why);
	out.names = made->text;
	err = pmcpin_parse(&out, text, false, why);
	made->nr = out.nr;
	if (err)
		free(made);
	else
		*group = made;
	return err;
}

int pmcpin_check_string(const char *text, struct pmcpin_error *why)
{
	size_t length = text ? strnlen(text, PMCPIN_MAX_LIST + 1) : 0, blank = 0;

	if (length > PMCPIN_MAX_LIST)
		return pmcpin_fail(why, E2BIG, PMCPIN_REASON_LIST_TOO_LONG, -1,
				   "the list of events is longer than %d bytes; shorten it",
				   PMCPIN_MAX_LIST);
	while (blank < length && is_space(text[blank]))
		blank++;
	return blank == length ? pmcpin_fail_nr_counters(why) : (int)length;
}
