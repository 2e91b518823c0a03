// SPDX-License-Identifier: MIT
/* The three ways to write one event: with colons, with perf's terms, and as nanoBench does. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "names.h"

#define BUS_CYCLES_CONFIG 0x13c
#define REF_CYCLES_CONFIG 0x300

/* libpfm4 would read another PMU's event, whose encoding means something else here. */
static int check_libpfm_pmu(struct pmcpin_parse_state *state, const char *pmu)
{
	if (is_word(pmu, "perf") || is_word(pmu, "ix86arch") ||
	    pmcpin_libpfm_is_pmu(state->cpu, pmu))
		return 0;
	return pmcpin_fail(state->why, EOPNOTSUPP, PMCPIN_REASON_NO_EVENT, state->index,
			   "'%.*s' is not for this CPU's core PMU; leave out '%.*s::'", MAX_SHOWN,
			   state->entry->event.name, MAX_SHOWN, pmu);
}

static bool is_setting(const char *word)
{
	return pmcpin_is_field(word, IN_COLONS) || pmcpin_modifiers(word, strlen(word)) ||
	       pmcpin_counter_named(word, strlen(word)) != PMCPIN_NO_ECX;
}

/* Some unit masks look like settings, as in L2_LINES_IN:I and CPU_CLK_UNHALTED:C01. */
static bool is_unit_mask(const struct pmcpin_parse_state *state, const char *event,
			 const char *word, bool first)
{
	struct pmcpin_entry entry = *state->entry;
	struct pmcpin_parse_state trial = { .cpu = state->cpu, .entry = &entry };
	char name[2 * MAX_EVENT_TEXT];

	if (strchr(word, '=') || pmcpin_modes(word, strlen(word)) ||
	    pmcpin_counter_named(word, strlen(word)) != PMCPIN_NO_ECX ||
	    (!first && (!strcmp(word, "i") || !strcmp(word, "e"))))
		return false;
	snprintf(name, sizeof(name), "%s.%s", event, word);
	if (pmcpin_row_find(state->cpu->table, name))
		return true;
	return !pmcpin_look_up(&trial, event) && !pmcpin_refuse_foreign(&trial, event) &&
	       !pmcpin_libpfm_encode(state->cpu, name, &entry.event, NULL);
}

static int apply_setting(struct pmcpin_parse_state *state, const char *word, char *letter)
{
	uint32_t ecx = pmcpin_counter_named(word, strlen(word));

	if (ecx != PMCPIN_NO_ECX)
		return pmcpin_set_pin(state, ecx);
	if (is_word(word, "i") || is_word(word, "e"))
		*letter = (char)(*letter == 'I' ? 'I' : *word);
	else if (pmcpin_modifiers(word, strlen(word)))
		return pmcpin_set_modifiers(state, word, strlen(word));
	return pmcpin_set_field(state, word, IN_COLONS);
}

/*
 * I and e are perf's modifiers, and also libpfm4's invert and edge, which need a counter mask.
 * A table's mask does not tell which is meant, unless the name is libpfm4's EVENT:UMASK.
 */
static int check_letter(struct pmcpin_parse_state *state, const char *name, char letter)
{
	static const char unclear[] =
		"has the modifier %c, which could be meant for perf; leave it out, or to %s";
	bool masked = state->entry->event.config & SELECT_CMASK, invert = lower(letter) == 'i';

	if (masked && (state->own_mask || (letter != 'I' && strchr(name, ':'))))
		return 0;
	if (masked)
		return pmcpin_reject(state, unclear, letter,
				     invert ? "invert write :i=1" : "count edges write :e=1");
	if (letter == 'I' || letter == 'e')
		return pmcpin_set_modifiers(state, &letter, 1);
	return pmcpin_reject(state, "has :%c, which needs a counter mask; add one, as in :c=1:%c",
			     letter, letter);
}

/* A name that is unknown only because of its last word has a bad setting. */
static int explain_last_word(struct pmcpin_parse_state *state, char *name, int err)
{
	char *colon = strrchr(name, ':');
	struct pmcpin_parse_state trial = *state;

	if (!colon)
		return err;
	*colon++ = '\0';
	trial.why = NULL;
	if (starts_with(colon, "request=") || starts_with(colon, "response="))
		return pmcpin_reject(state,
				     "is Intel's form; join its values: offcore_response.A.B");
	if (strchr(colon, '='))
		return pmcpin_set_field(state, colon, IN_COLONS);
	if (starts_with(colon, "pmc") || starts_with(colon, "fix"))
		return pmcpin_reject(state,
				     "has a bad counter; write :PMCn or :FIXCn, as in :PMC0");
	if (is_word(colon, "retire_latency"))
		return pmcpin_set_modifiers(state, "R", 1);
	if (is_word(colon, "percore"))
		return pmcpin_reject(state, "adds up a core's threads; leave out :percore");
	if (pmcpin_look_up(&trial, name) && trial.entry->event.traits & PMCPIN_EVENT_GENERIC)
		return pmcpin_set_modifiers(state, colon, strlen(colon));
	return err;
}

/* [PMU::]NAME[:WORD]..., where a word is a setting or else a further part of the name. */
int pmcpin_read_colons(struct pmcpin_parse_state *state, char *text)
{
	char name[MAX_EVENT_TEXT], *end, *pmu_end = strstr(text, "::"), *word, letter = 0;
	const char *settings[MAX_EVENT_TEXT / 2], *pmu = "", *event;
	struct pmcpin_event *result = &state->entry->event;
	size_t nr = 0;
	int err;

	if (pmu_end && pmu_end > text && pmu_end[2] && strchr(text, ':') == pmu_end) {
		*pmu_end = '\0';
		pmu = text;
		err = check_libpfm_pmu(state, pmu);
		if (err)
			return err;
		text = pmu_end + 2;
	}

	event = strsep(&text, ":");
	if (!*event)
		return pmcpin_reject(state, "has no name; give one before the colon");
	/* In this PMU alone, libpfm4 means the bus clock by it. */
	if (is_word(pmu, "ix86arch") && is_word(event, "unhalted_reference_cycles"))
		event = "bus-cycles";
	end = stpcpy(name, event);
	for (bool first = true; (word = strsep(&text, ":")); first = false) {
		if (!*word)
			return pmcpin_set_modifiers(state, word, 0);
		if (is_setting(word) && !is_unit_mask(state, event, word, first))
			settings[nr++] = word;
		else
			end = stpcpy(stpcpy(end, ":"), word);
	}

	err = pmcpin_resolve(state, name);
	if (err)
		return explain_last_word(state, name, err);
	for (size_t i = 0; !err && i < nr; i++)
		err = apply_setting(state, settings[i], &letter);
	if (!err && letter)
		err = check_letter(state, name, letter);
	/* Some Atoms have an event of this name for the general counters, too. */
	if (result->pin == PMCPIN_FIXED(2) && is_word(name, "cpu_clk_unhalted_ref") &&
	    result->config == BUS_CYCLES_CONFIG)
		result->config = REF_CYCLES_CONFIG;
	return err;
}

/* Cut off the next term. A comma in quotes does not end it. */
static char *next_term(char **text)
{
	char *term = *text, *c;

	if (!term)
		return NULL;
	for (c = term; *c && *c != ','; c++)
		if (*c == '\'' || *c == '"')
			c = strchr(c + 1, *c) ?: c;
	*text = *c ? c + 1 : NULL;
	*c = '\0';
	return term;
}

static int take_label(struct pmcpin_parse_state *state, const char *text, const char *value)
{
	size_t length = strlen(value);

	if (length >= 2 && (*value == '\'' || *value == '"') && value[length - 1] == *value) {
		value++;
		length -= 2;
	}
	if (!length)
		return pmcpin_reject(state, "has an empty name=; give a label, or leave it out");
	state->label = state->entry->event.name + (value - text);
	state->label_length = length;
	return 0;
}

static bool is_core_pmu(const char *name)
{
	return is_word(name, "cpu") || is_word(name, "cpu_core") || is_word(name, "cpu_atom") ||
	       is_word(name, "cpu_lowpower");
}

/* A CPU that is not hybrid passes for a big core, as a hybrid with no others switched on does. */
static int check_core_type(struct pmcpin_parse_state *state, const char *pmu)
{
	static const char other_core[] =
		"'%.*s' is for another type of core; write cpu/, or name that type's model";
	uint32_t type = state->cpu->info.cores[0].type ?: PMCPIN_CPU_CORE;

	if (is_word(pmu, "cpu") || is_word(pmu, pmcpin_core_type_name(type) ?: "cpu"))
		return 0;
	return pmcpin_fail(state->why, EOPNOTSUPP, PMCPIN_REASON_NO_EVENT, state->index, other_core,
			   MAX_SHOWN, state->entry->event.name);
}

static bool names_event(const char *term)
{
	return !strchr(term, '=') && !pmcpin_is_field(term, IN_TERMS);
}

/* cpu/TERM,.../[u][k] or NAME/TERM,.../[u][k] */
int pmcpin_read_terms(struct pmcpin_parse_state *state, char *text)
{
	char *open = strchr(text, '/'), *close = strrchr(text, '/'), *terms = open + 1, *term;
	const char *name = NULL, *modes = close + 1 + (close[1] == ':');
	bool encoded = false;
	int err = 0;

	if (open == close)
		return pmcpin_reject(state, "lacks a slash; write cpu/event=0xc0,umask=0/");
	if (close[1] && !pmcpin_modifiers(modes, strlen(modes)))
		return pmcpin_reject(state, "has a bad modifier; write u, k or uk after the slash");
	if (close[1] && pmcpin_set_modifiers(state, modes, strlen(modes)))
		return -EINVAL;
	*open = '\0';
	*close = '\0';

	if (is_core_pmu(text))
		err = check_core_type(state, text);
	else
		name = text;
	while (!err && open + 1 < close && (term = next_term(&terms))) {
		if (!*term)
			return pmcpin_reject(state, "has an empty term; remove a stray comma");
		if (names_event(term) && !name)
			name = term;
		encoded |= starts_with(term, "event=") || starts_with(term, "config=");
	}
	if (err)
		return err;

	if (name == text && pmcpin_look_up(state, name) == 0 &&
	    (encoded || names_event(open + 1)) && open + 1 < close)
		return pmcpin_fail(state->why, EOPNOTSUPP, PMCPIN_REASON_NO_EVENT, state->index,
				   "'%.*s' is not for the core's own PMU; write cpu/, or use perf",
				   MAX_SHOWN, state->entry->event.name);
	if (name != text && encoded)
		name = NULL;
	if (name)
		err = pmcpin_resolve(state, name);
	else if (!encoded)
		return pmcpin_reject(state, "names no event; add a term such as event=0xc0");

	/* config= and config1= set a whole register, so they come before its fields. */
	for (term = open + 1; !err && term < close; term += strlen(term) + 1)
		if (starts_with(term, "config") && term != name)
			err = pmcpin_set_field(state, term, IN_TERMS);
	for (term = open + 1; !err && term < close; term += strlen(term) + 1) {
		if (starts_with(term, "name="))
			err = take_label(state, text, term + strlen("name="));
		else if (term != name && !starts_with(term, "config"))
			err = pmcpin_set_field(state, term, IN_TERMS);
	}
	return err;
}

bool pmcpin_is_nanobench(const char *text)
{
	size_t code = 0;

	text += starts_with(text, "0x");
	while (hex_digit(text[code]) < 16)
		code++;
	/* No event's name starts with three hexadecimal digits or fewer, and then a dot. */
	return code && code <= 3 && text[code] == '.';
}

/* CODE.UMASK[.SETTING]..., with both numbers in bare hexadecimal. */
int pmcpin_read_nanobench(struct pmcpin_parse_state *state, char *text)
{
	static const char *const keys[] = { "event=0x", "umask=0x" };
	char setting[MAX_EVENT_TEXT + 8], *colon = strchr(text, ':'), *word;
	int err = 0;

	if (colon) {
		*colon++ = '\0';
		err = pmcpin_set_modifiers(state, colon, strlen(colon));
	}
	for (size_t i = 0; !err && i < LENGTH(keys) && (word = strsep(&text, ".")); i++) {
		stpcpy(stpcpy(setting, keys[i]), word + starts_with(word, "0x"));
		err = pmcpin_set_field(state, setting, IN_TERMS);
	}
	while (!err && (word = strsep(&text, ".")))
		err = pmcpin_set_field(state, word, IN_NANOBENCH);
	return err;
}
