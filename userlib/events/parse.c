// SPDX-License-Identifier: MIT
/* The syntax of a list: EVENT[@COUNTER], with commas between, and perf's {...}:uk around. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "names.h"

struct parser {
	struct pmcpin_output *out;
	struct pmcpin_error *why;
	const char *in;
	const char *start;	 /* of the present event */
	bool line;		 /* of a file, where a label takes the rest */
	bool grouped;		 /* inside braces */
	const char *group_modes; /* what follows them, from the colon */
	size_t group_length;
	unsigned int group_first; /* their first entry */
};

static int malformed(const struct parser *p, const char *fault)
{
	const char *end = p->in + strcspn(p->in, ",");
	int index = (int)p->out->nr, length = shown(end - p->start);

	if (p->line)
		return pmcpin_fail(p->why, EINVAL, PMCPIN_REASON_SYNTAX, index, "'%.*s' %s", length,
				   p->start, fault);
	return pmcpin_fail(p->why, EINVAL, PMCPIN_REASON_SYNTAX, index, "the %s event, '%.*s', %s",
			   pmcpin_ordinal(index + p->out->nr_skipped).text, length, p->start,
			   fault);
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

static bool is_separator(char c, bool in_terms)
{
	return c == ':' || c == '=' || c == '/' || (in_terms && c == ',');
}

/* Copy an event up to its "@", without spaces around its separators. Returns the copy's end. */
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
			    !(is_separator(to[-1], in_terms) || is_separator(*next, in_terms)))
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

static void take_label(struct parser *p, struct pmcpin_parse_state *state)
{
	size_t length = strcspn(p->in, p->grouped ? ",}" : p->line ? "" : ",");

	/* In a file, a comma right after the encoding still starts another event. */
	if (*p->in == ',')
		return;
	state->label = length ? p->in : NULL;
	p->in += length;
	while (length && is_space(state->label[length - 1]))
		length--;
	state->label_length = length;
}

static int read_event(struct pmcpin_parse_state *state, size_t length, bool nanobench)
{
	struct pmcpin_event *event = &state->entry->event;
	char text[MAX_EVENT_TEXT];
	const char *colon = memchr(event->name, ':', length);
	size_t bare = colon ? (size_t)(colon - event->name) : length;

	/* A generic name is the commonest case, and the one that cost_test limits. */
	event->flags = colon ? pmcpin_modes(colon + 1, length - bare - 1) : 0;
	if ((!colon || event->flags) &&
	    pmcpin_generic(event->name, bare, &state->cpu->info, &event->config) && event->config) {
		event->traits = PMCPIN_EVENT_GENERIC;
		return 0;
	}

	if (length >= sizeof(text))
		return pmcpin_fail(state->why, EINVAL, PMCPIN_REASON_UNKNOWN_EVENT, state->index,
				   "'%.*s' is over %zu bytes long; put commas between events",
				   MAX_SHOWN, event->name, sizeof(text) - 1);
	memcpy(text, event->name, length + 1);
	event->flags = 0;
	if (nanobench)
		return pmcpin_read_nanobench(state, text);
	return strchr(text, '/') ? pmcpin_read_terms(state, text) : pmcpin_read_colons(state, text);
}

/* Add the group's modifiers, check the event, and only then give it the default mode. */
static int finish_event(const struct parser *p, struct pmcpin_parse_state *state)
{
	uint32_t *flags = &state->entry->event.flags;
	int err = 0;

	if (p->group_length)
		err = pmcpin_set_modifiers(state, p->group_modes + 1, p->group_length - 1);
	if (!err && !p->out->lenient)
		err = pmcpin_complete_event(state);
	*flags = *flags ?: PMCPIN_COUNT_USER;
	if (!err && *flags & state->modes_off)
		return pmcpin_reject(state,
				     "switches off a mode that it counts; write :u, :k or :uk");
	return err;
}

/* Put the event's final name in place of its text, which ends at end. */
static int name_event(struct parser *p, struct pmcpin_parse_state *state, char *end, bool own_modes)
{
	static const char control_in_label[] = "has a control character in its label; remove it";
	char *name = p->out->names;

	if (state->label) {
		for (size_t i = 0; i < state->label_length; i++)
			if ((unsigned char)state->label[i] < ' ' && state->label[i] != '\t')
				return pmcpin_reject(state, control_in_label);
		end = (char *)memmove(name, state->label, state->label_length) +
		      state->label_length;
	} else if (p->group_length && !own_modes &&
		   pmcpin_modifiers(p->group_modes + 1, p->group_length - 1) & MODES) {
		for (const char *c = p->group_modes; c < p->group_modes + p->group_length; c++)
			if (*c == ':' || pmcpin_modes(c, 1))
				*end++ = *c;
	}
	*end = '\0';
	p->out->names = end + 1;
	return 0;
}

static int parse_event(struct parser *p)
{
	static const char extra_text[] =
		"has extra text; write NAME[:u|:k|:uk][@pmcN|@fixedN], with commas between";
	struct pmcpin_output *out = p->out;
	struct pmcpin_entry *entry = &out->entries[out->nr];
	struct pmcpin_parse_state state = { .cpu = out->cpu, .entry = entry, .why = p->why };
	char *end = copy_event(p, out->names);
	bool nanobench, own_modes;
	int err;

	state.index = (int)out->nr;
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
		take_label(p, &state);
	if (*p->in && *p->in != ',' && !(p->grouped && *p->in == '}'))
		return malformed(p, extra_text);

	err = read_event(&state, end - out->names, nanobench);
	own_modes = entry->event.flags;
	err = err ?: finish_event(p, &state);
	if (err && (!out->lenient || p->why->reason == PMCPIN_REASON_SYNTAX))
		return err;
	if (entry->msr && !out->lenient)
		pmcpin_share_registers(out, &state);
	return name_event(p, &state, end, own_modes);
}

/* The modifier comes after a group, but its events need it first. */
static int open_group(struct parser *p)
{
	const char *close = strchr(p->in, '}');

	if (!close)
		return malformed(p, "starts a group that does not end; add the }");
	p->grouped = true;
	p->group_first = p->out->nr;
	p->group_modes = close + 1;
	p->group_length = close[1] == ':' ? word_length(close + 1) : 0;
	return 0;
}

/* After an event in braces, which is from entry first on and is taken back if they are wrong. */
static int end_in_group(struct parser *p, unsigned int first)
{
	const char *fault = "has text after its group; add a comma";

	for (unsigned int i = first; i < p->out->nr; i++)
		p->out->entries[i].braces = p->group_first + 1;
	if (*p->in == ',')
		return 0;
	if (!*p->in) {
		fault = "is in a group that does not end; add the }";
	} else if (p->in + 1 != p->group_modes) {
		fault = "has a } in its label; remove it";
	} else {
		p->in += 1 + p->group_length;
		p->grouped = false;
		p->group_length = 0;
		skip_spaces(p);
		if (!*p->in || *p->in == ',')
			return 0;
	}
	p->out->nr = first;
	return malformed(p, fault);
}

static int too_many(const struct parser *p)
{
	if (p->out->max == PMCPIN_MAX_COUNTERS)
		return pmcpin_fail_nr_counters(p->why);
	return pmcpin_fail(p->why, E2BIG, PMCPIN_REASON_LIST_TOO_LONG, -1,
			   "there are more than %u events; give fewer at a time", p->out->max);
}

/* The core type that an event starts with, as perf or libpfm4 writes it; or 0. */
static uint32_t type_named(const struct pmcpin_cpu *cpu, const char *text)
{
	const char *name;

	for (uint32_t type = PMCPIN_CPU_CORE; (name = pmcpin_core_type_name(type)); type++) {
		size_t length = starts_with(text, name);
		struct pmcpin_cpu view;

		if (length && text[length + strspn(text + length, SPACES)] == '/')
			return type;
		if (!pmcpin_cpu_of_type(&view, cpu, type) || !view.table)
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

	if (out->nr + out->nr_skipped >= out->max)
		return too_many(p);
	if (!pmcpin_cpu_of_type(&view, cpu, type))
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

static bool is_missing(int reason)
{
	return reason == PMCPIN_REASON_NO_EVENT || reason == PMCPIN_REASON_UNKNOWN_EVENT ||
	       reason == PMCPIN_REASON_NO_LIBPFM;
}

static const char numbered[] =
	"'%.*s' may be another event on each type of core; name the type, as in cpu_core/r%llx/";

/* Add the event for each type that has it. Like parse_event(), it leaves the last one uncounted. */
static int parse_on_every_type(struct parser *p)
{
	struct pmcpin_output *out = p->out;
	const struct pmcpin_info *info = &out->cpu->info;
	const unsigned int first = out->nr;
	struct pmcpin_error failures[PMCPIN_MAX_CORE_TYPES] = { 0 };
	const struct parser start = *p;
	int errs[PMCPIN_MAX_CORE_TYPES] = { 0 };
	unsigned int reported = 0;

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
		if (errs[i] && !is_missing(failures[i].reason)) {
			reported = i;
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
		return pmcpin_fail(p->why, -errs[reported], failures[reported].reason,
				   failures[reported].index < 0 ? -1 : (int)first, "%s",
				   failures[reported].text);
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

	/* Parse it anyway: bad syntax is reported first, and the refusal needs the event's name. */
	err = parse_on_type(p, info->cores[0].type);
	if (err && (!p->why || p->why->reason == PMCPIN_REASON_SYNTAX))
		return -EINVAL;
	if (err && p->why->reason == PMCPIN_REASON_SOFTWARE)
		return err;
	return pmcpin_fail_reason(p->why, EINVAL, PMCPIN_REASON_WHICH_CORE_TYPE, (int)out->nr,
				  out->entries[out->nr].event.name);
}

/* Find the end of the event at start, however bad it is. Returns its length. */
static size_t skip_event(struct parser *p, const char *start)
{
	struct pmcpin_parse_state unused;

	p->in = start;
	*copy_event(p, p->out->names) = '\0';
	skip_spaces(p);
	if (pmcpin_is_nanobench(p->out->names))
		take_label(p, &unused);
	p->in += strcspn(p->in, p->grouped ? ",}" : ",");
	return p->in - start;
}

/* Hand the event at start to the reviewer. After a fault in the braces, it is all that is left. */
static __attribute__((noinline)) int review(struct parser *p, const char *start, unsigned int first,
					    int err, bool braces)
{
	struct pmcpin_bad_event event = { .text = start, .err = err };
	size_t length = p->in - start;

	if (p->group_length)
		event.flags = pmcpin_modifiers(p->group_modes + 1, p->group_length - 1) & MODES;
	if (braces)
		p->in = start + (length = strlen(start));
	else if (err)
		length = skip_event(p, start);
	return p->out->review(p->out, first, &event, length);
}

int pmcpin_parse(struct pmcpin_output *out, const char *text, bool line, struct pmcpin_error *why)
{
	struct parser p = { .out = out, .why = why, .in = text, .line = line };

	skip_spaces(&p);
	do {
		const unsigned int first = out->nr;
		const char *start;
		int err;

		p.start = p.in;
		if (out->nr + out->nr_skipped >= out->max)
			return too_many(&p);
		err = !p.grouped && accept(&p, '{') ? open_group(&p) : 0;
		if (err)
			return out->review ? review(&p, p.start, first, err, true) : err;
		start = p.in;
		err = is_hybrid(out->cpu) ? parse_hybrid_event(&p) : parse_event(&p);
		out->nr += !err;
		if (__builtin_expect(!!out->review, 0))
			err = review(&p, start, first, err, false);
		if (err)
			return err;
		err = p.grouped ? end_in_group(&p, first) : 0;
		if (err)
			return out->review ? review(&p, p.start, first, err, true) : err;
	} while (accept(&p, ','));
	return 0;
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
