// SPDX-License-Identifier: MIT
/* The parts of an event: numbers, modes, counters, and each tool's words for PERFEVTSEL fields. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "names.h"

#define MAX_COUNTER_NUMBER 9999

enum target {
	CONFIG,	 /* the bits are a field of the selector */
	AUX,	 /* they are a field of the auxiliary register */
	MODE,	 /* they are PMCPIN_COUNT_* */
	PIN,	 /* the value is a counter, as Intel's files number them */
	ONLY,	 /* any other value than the bits would change the count */
	PERIOD,	 /* it is harmless unless the set samples */
	IGNORED, /* it matters to sampling only, or is implied */
};

#define EVERYWHERE (IN_TERMS | IN_COLONS | IN_NANOBENCH)
#define ALL_BITS   UINT64_MAX

static const struct field {
	char word[20];
	uint8_t notations;
	uint8_t target;
	uint16_t msr;
	uint64_t bits;
	bool hexadecimal; /* even without 0x, as LIKWID reads it */
} fields[] = {
	/* perf. After a colon, EDGE would hide a unit mask of libpfm4's. */
	{ "event", IN_TERMS, CONFIG, 0, SELECT_CODE | SELECT_CODE2, false },
	{ "umask", IN_TERMS, CONFIG, 0, SELECT_UMASK | SELECT_UMASK2, false },
	{ "cmask", EVERYWHERE, CONFIG, 0, SELECT_CMASK, false },
	{ "edge", IN_TERMS | IN_NANOBENCH, CONFIG, 0, SELECT_EDGE, false },
	{ "inv", IN_TERMS | IN_NANOBENCH, CONFIG, 0, SELECT_INV, false },
	{ "any", IN_TERMS, CONFIG, 0, SELECT_ANY, false },
	{ "pc", IN_TERMS, CONFIG, 0, SELECT_PC, false },
	{ "eq", IN_TERMS, CONFIG, 0, SELECT_EQ, false },
	{ "in_tx", IN_TERMS, CONFIG, 0, SELECT_IN_TX, false },
	{ "in_tx_cp", IN_TERMS, CONFIG, 0, SELECT_IN_TX_CP, false },
	{ "config", IN_TERMS, CONFIG, 0, ALL_BITS, false },
	{ "config1", IN_TERMS, AUX, 0, ALL_BITS, false },
	{ "offcore_rsp", IN_TERMS, AUX, MSR_OFFCORE_RSP_0, ALL_BITS, false },
	{ "ldlat", IN_TERMS | IN_COLONS, AUX, MSR_LOAD_LATENCY, 0xffff, false },
	{ "frontend", IN_TERMS, AUX, MSR_FRONTEND, 0xffffff, false },
	{ "period", IN_TERMS | IN_COLONS, PERIOD, 0, ALL_BITS, false },
	{ "freq", IN_TERMS | IN_COLONS, PERIOD, 0, ALL_BITS, false },
	/* libpfm4 */
	{ "c", IN_COLONS, CONFIG, 0, SELECT_CMASK, false },
	{ "e", IN_COLONS, CONFIG, 0, SELECT_EDGE, false },
	{ "i", IN_COLONS, CONFIG, 0, SELECT_INV, false },
	{ "t", IN_COLONS, CONFIG, 0, SELECT_ANY, false },
	{ "intx", IN_COLONS, CONFIG, 0, SELECT_IN_TX, false },
	{ "intxcp", IN_COLONS, CONFIG, 0, SELECT_IN_TX_CP, false },
	{ "u", IN_COLONS, MODE, 0, PMCPIN_COUNT_USER, false },
	{ "k", IN_COLONS, MODE, 0, PMCPIN_COUNT_KERNEL, false },
	{ "fe_thres", IN_COLONS, AUX, MSR_FRONTEND, 0xfff00, false },
	{ "h", IN_COLONS, ONLY, 0, 0, false },
	{ "g", IN_COLONS, ONLY, 0, 0, false },
	{ "mh", IN_COLONS, ONLY, 0, 1, false },
	{ "mg", IN_COLONS, IGNORED, 0, 1, false },
	{ "excl", IN_COLONS, IGNORED, 0, 1, false },
	{ "pinned", IN_COLONS, IGNORED, 0, 1, false },
	{ "hw_smpl", IN_COLONS, IGNORED, 0, 1, false },
	{ "precise", IN_COLONS, IGNORED, 0, 3, false },
	/* Intel's metrics files */
	{ "c", IN_SUFFIXES, CONFIG, 0, SELECT_CMASK, false },
	{ "e", IN_SUFFIXES, CONFIG, 0, SELECT_EDGE, false },
	{ "i", IN_SUFFIXES, CONFIG, 0, SELECT_INV, false },
	{ "eq", IN_SUFFIXES, CONFIG, 0, SELECT_EQ, false },
	{ "u0x", IN_SUFFIXES, CONFIG, 0, SELECT_UMASK | SELECT_UMASK2, true },
	{ "ocr_msr_val", IN_COLONS, AUX, MSR_OFFCORE_RSP_0, ALL_BITS, false },
	{ "sup", IN_COLONS, MODE, 0, PMCPIN_COUNT_KERNEL, false },
	{ "user", IN_COLONS, MODE, 0, PMCPIN_COUNT_USER, false },
	{ "perf_metrics", IN_COLONS, IGNORED, 0, 1, false },
	/* LIKWID, whose KERNEL adds to user mode */
	{ "threshold", IN_COLONS, CONFIG, 0, SELECT_CMASK, true },
	{ "edgedetect", IN_COLONS, CONFIG, 0, SELECT_EDGE, false },
	{ "invert", IN_COLONS, CONFIG, 0, SELECT_INV, false },
	{ "anythread", IN_COLONS, CONFIG, 0, SELECT_ANY, false },
	{ "kernel", IN_COLONS, MODE, 0, PMCPIN_COUNT_USER | PMCPIN_COUNT_KERNEL, false },
	{ "match0", IN_COLONS, AUX, MSR_OFFCORE_RSP_0, 0xffff, true },
	{ "match1", IN_COLONS, AUX, MSR_OFFCORE_RSP_0, ALL_BITS << 16, true },
	/* nanoBench */
	{ "cmsk", IN_NANOBENCH, CONFIG, 0, SELECT_CMASK, false },
	{ "edg", IN_NANOBENCH, CONFIG, 0, SELECT_EDGE, false },
	{ "anyt", IN_NANOBENCH, CONFIG, 0, SELECT_ANY, false },
	{ "ctr", IN_NANOBENCH, PIN, 0, 0xff, false },
	{ "takenalone", IN_NANOBENCH, IGNORED, 0, 1, false },
	{ "msr_3f6h", IN_NANOBENCH, AUX, MSR_LOAD_LATENCY, ALL_BITS, false },
	{ "msr_pf", IN_NANOBENCH, AUX, MSR_FRONTEND, ALL_BITS, false },
	{ "msr_rsp0", IN_NANOBENCH, AUX, MSR_OFFCORE_RSP_0, ALL_BITS, false },
	{ "msr_rsp1", IN_NANOBENCH, AUX, MSR_OFFCORE_RSP_1, ALL_BITS, false },
};

_Static_assert(LENGTH(fields) <= 64, "pmcpin_parse_state.fields_set is too narrow");

int pmcpin_reject(const struct pmcpin_parse_state *state, const char *format, ...)
{
	char rest[sizeof(state->why->text)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(rest, sizeof(rest), format, arguments);
	va_end(arguments);
	return pmcpin_fail(state->why, EINVAL, PMCPIN_REASON_SYNTAX, state->index, "'%.*s' %s",
			   MAX_SHOWN, state->entry->event.name, rest);
}

bool pmcpin_number(const char *text, unsigned int base, uint64_t *value)
{
	if (starts_with(text, "0x")) {
		text += 2;
		base = 16;
	}
	*value = 0;
	do {
		if (hex_digit(*text) >= base || __builtin_mul_overflow(*value, base, value) ||
		    __builtin_add_overflow(*value, hex_digit(*text), value))
			return false;
	} while (*++text);
	return true;
}

uint32_t pmcpin_modes(const char *text, size_t length)
{
	uint32_t modes = 0;

	for (size_t i = 0; i < length; i++) {
		uint32_t mode = lower(text[i]) == 'u' ? PMCPIN_COUNT_USER : PMCPIN_COUNT_KERNEL;

		if ((lower(text[i]) != 'u' && lower(text[i]) != 'k') || modes & mode)
			return 0;
		modes |= mode;
	}
	return modes;
}

/* Of perf's other modifiers, these ask for precise samples or say how to schedule an event. */
#define HARMLESS "pPSDWXb"
#define REFUSED	 "IeGHR"

/* For each of REFUSED, and then for h. */
static const char *const modifier_faults[] = {
	"to perf leaves out idle time, as a set cannot; leave it out, or to invert add a counter mask, as in :c=1:i",
	"to perf asks for the whole PMU; leave it out, or to count edges add a counter mask, as in :c=1:e",
	"would count only in a guest, as a set cannot; leave it out, to count the host too",
	"would leave out a guest's events, as a set cannot; leave it out, to count those too",
	"asks for a latency in place of a count; leave it out, or use perf",
	"alone would count a mode that x86 lacks; write :u, :k or :uk",
};

uint32_t pmcpin_modifiers(const char *text, size_t length)
{
	uint32_t found = 0;

	/* That is Intel's word for kernel mode. */
	if (length == 3 && !memcmp(text, "SUP", length))
		return 0;
	for (size_t i = 0; i < length; i++) {
		uint32_t mode = pmcpin_modes(&text[i], 1);

		if (mode ? found & mode : !text[i] || !strchr(HARMLESS REFUSED "h", text[i]))
			return 0;
		found |= MODIFIER_ANY | mode | (lower(text[i]) == 'p' ? MODIFIER_PRECISE : 0);
	}
	return found;
}

int pmcpin_set_modifiers(struct pmcpin_parse_state *state, const char *text, size_t length)
{
	uint32_t found = pmcpin_modifiers(text, length);
	const char *refused = found & MODES ? REFUSED : REFUSED "h";

	if (!found)
		return pmcpin_reject(state, "has a bad modifier; write :u, :k or :uk");
	for (size_t i = 0; refused[i]; i++)
		if (memchr(text, refused[i], length))
			return pmcpin_reject(state, "has the modifier %c, which %s", refused[i],
					     modifier_faults[i]);
	state->entry->event.flags |= found & MODES;
	state->entry->precise |= !!(found & MODIFIER_PRECISE);
	return 0;
}

uint32_t pmcpin_counter_named(const char *text, size_t length)
{
	size_t general = starts_with(text, "pmc");
	size_t i = general ?: starts_with(text, "fixed") ?: starts_with(text, "fixc");
	uint32_t number = 0;

	if (!i || i >= length)
		return PMCPIN_NO_ECX;
	for (; i < length; i++) {
		number = number * 10 + hex_digit(text[i]);
		if (hex_digit(text[i]) > 9 || number > MAX_COUNTER_NUMBER)
			return PMCPIN_NO_ECX;
	}
	return general ? PMCPIN_PMC(number) : PMCPIN_FIXED(number);
}

int pmcpin_set_pin(struct pmcpin_parse_state *state, uint32_t ecx)
{
	uint32_t *pin = &state->entry->event.pin;

	if (*pin != PMCPIN_NO_ECX && *pin != ecx)
		return pmcpin_reject(state, "is pinned to both %s and %s; choose one",
				     pmcpin_counter_name(*pin).text, pmcpin_counter_name(ecx).text);
	*pin = ecx;
	return 0;
}

static const struct field *find(const char *setting, enum pmcpin_notation notation)
{
	for (const struct field *field = fields; field < fields + LENGTH(fields); field++) {
		size_t length = starts_with(setting, field->word);
		uint64_t value;

		if (length && (!setting[length] || setting[length] == '=') &&
		    field->notations & notation)
			return field;
		if (length && field->notations == IN_SUFFIXES && notation == IN_COLONS &&
		    pmcpin_number(setting + length, field->hexadecimal ? 16 : 10, &value))
			return field;
	}
	return NULL;
}

bool pmcpin_is_field(const char *setting, enum pmcpin_notation notation)
{
	return find(setting, notation);
}

static int unknown_field(struct pmcpin_parse_state *state, const char *setting,
			 enum pmcpin_notation notation)
{
	char word[MAX_SHOWN] = "";
	struct pmcpin_nearest nearest = { .typed = word };
	const char *example = notation == IN_NANOBENCH ? "CMSK=1" : "cmask=1";

	memcpy(word, setting, shown(strcspn(setting, "=") + 1) - 1);
	for (const struct field *field = fields; field < fields + LENGTH(fields); field++)
		if (field->notations & notation)
			pmcpin_try_spelling(&nearest, field->word);
	if (nearest.name[0])
		return pmcpin_reject(state, "has the unknown setting '%s'; did you mean '%s'?",
				     word, nearest.name);
	return pmcpin_reject(state, "has the unknown setting '%s'; remove it, or write one like %s",
			     word, example);
}

/* Spread a value over the set bits of a mask. Returns false if it does not fit. */
static bool deposit(uint64_t value, uint64_t mask, uint64_t *result)
{
	for (*result = 0; mask; mask &= mask - 1, value >>= 1)
		*result |= value & 1 ? mask & -mask : 0;
	return !value;
}

/* The bits of a field that mean the same on this CPU. */
static uint64_t bits_on(const struct pmcpin_cpu *cpu, const struct field *field)
{
	bool amd = cpu->info.vendor == PMCPIN_VENDOR_AMD;

	if (field->target == AUX)
		return amd ? 0 : field->bits;
	if (field->target == MODE || field->target == ONLY)
		return 1;
	if (field->target != CONFIG || field->bits == ALL_BITS)
		return field->bits;
	if (field->bits & (SELECT_CODE | SELECT_UMASK))
		return field->bits & cpu->info.cores[0].config_bits &
		       (amd ? ALL_BITS : ~SELECT_CODE2);
	return amd ? field->bits & ~SELECT_CODE2 & ~SELECT_ANY & ~SELECT_EQ : field->bits;
}

static const char *field_name(const struct field *field)
{
	const struct field *first = fields;

	while (first->bits != field->bits)
		first++;
	return first->word;
}

int pmcpin_set_field(struct pmcpin_parse_state *state, const char *setting,
		     enum pmcpin_notation notation)
{
	const struct field *field = find(setting, notation);
	struct pmcpin_event *event = &state->entry->event;
	const char *text = strchr(setting, '=');
	uint64_t value = 1, bits, placed;

	if (!field)
		return unknown_field(state, setting, notation);
	if (state->fields_set >> (field - fields) & 1)
		return pmcpin_reject(state, "sets %s twice; leave one out", field->word);
	state->fields_set |= 1ULL << (field - fields);

	bits = bits_on(state->cpu, field);
	if (field->notations == IN_SUFFIXES)
		text = setting + strlen(field->word) - 1;
	if (!text && bits & (bits - 1))
		return pmcpin_reject(state, "gives %s no value; write %s=N", field->word,
				     field->word);
	if (text && notation == IN_COLONS && (is_word(text, "=y") || is_word(text, "=n")))
		value = lower(text[1]) == 'y';
	else if (text && !pmcpin_number(text + 1, field->hexadecimal ? 16 : 10, &value))
		return pmcpin_reject(state, "has a bad number for %s; write it as 12 or 0xc",
				     field->word);
	if (!bits && value)
		return pmcpin_reject(state, "sets %s, which this CPU lacks; leave that out",
				     field->word);
	if (!deposit(value, bits, &placed))
		return pmcpin_reject(state, "has too large a value for %s; the most is %#llx",
				     field->word, (1ULL << __builtin_popcountll(bits)) - 1);

	switch (field->target) {
	case CONFIG:
		/* A term, or one of Intel's suffixes, replaces part of a named event. */
		if (notation != IN_TERMS && field->notations != IN_SUFFIXES &&
		    event->config & bits && (event->config & bits) != placed)
			return pmcpin_reject(state, "already sets %s; leave out '%.*s'",
					     field_name(field), MAX_SHOWN, setting);
		event->config = (event->config & ~bits) | placed;
		state->own_mask |= bits == SELECT_CMASK;
		state->entry->numbered |= !!(bits & (SELECT_CODE | SELECT_UMASK));
		event->traits &= ~PMCPIN_EVENT_GENERIC;
		return 0;
	case AUX:
		/* libpfm4 prints a threshold of 0 for the events that take none. */
		if (!value && notation == IN_COLONS)
			return 0;
		if (field->msr == MSR_FRONTEND && notation == IN_COLONS && !(event->aux & bits))
			return pmcpin_reject(state, "has no threshold; leave out fe_thres");
		if (state->own_aux & bits && (state->own_aux & bits) != placed)
			return pmcpin_reject(state,
					     "sets its auxiliary register twice; leave one out");
		state->own_aux |= placed;
		event->aux = (event->aux & ~bits) | placed;
		event->traits &= ~PMCPIN_EVENT_GENERIC;
		state->entry->msr = value ? field->msr : state->entry->msr;
		return 0;
	case MODE:
		if (value)
			event->flags |= field->bits;
		else if (field->bits != MODES)
			state->modes_off |= field->bits;
		return 0;
	case PERIOD:
		state->entry->period |= !!value;
		return 0;
	case PIN:
		return pmcpin_set_pin(state, value < 64 ? counter_at(value) : (uint32_t)value);
	case ONLY:
		if (value == field->bits)
			return 0;
		return pmcpin_reject(state, "would tell a guest from its host; leave out %s",
				     field->word);
	default:
		return 0;
	}
}
