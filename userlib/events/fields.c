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
	PIN,	 /* the value is a general counter */
	IGNORED, /* it matters to sampling only, or is implied */
};

#define EVERYWHERE (IN_TERMS | IN_COLONS | IN_NANOBENCH)
#define ALL_BITS   UINT64_MAX

static const struct field {
	char word[12];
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
	{ "period", IN_TERMS, IGNORED, 0, ALL_BITS, false },
	{ "freq", IN_TERMS, IGNORED, 0, ALL_BITS, false },
	/* libpfm4 */
	{ "c", IN_COLONS, CONFIG, 0, SELECT_CMASK, false },
	{ "e", IN_COLONS, CONFIG, 0, SELECT_EDGE, false },
	{ "i", IN_COLONS, CONFIG, 0, SELECT_INV, false },
	{ "t", IN_COLONS, CONFIG, 0, SELECT_ANY, false },
	{ "intx", IN_COLONS, CONFIG, 0, SELECT_IN_TX, false },
	{ "intxcp", IN_COLONS, CONFIG, 0, SELECT_IN_TX_CP, false },
	{ "u", IN_COLONS, MODE, 0, PMCPIN_COUNT_USER, false },
	{ "k", IN_COLONS, MODE, 0, PMCPIN_COUNT_KERNEL, false },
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

		if (length && (!setting[length] || setting[length] == '=') &&
		    field->notations & notation)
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

	bits = field->target == MODE ? 1 : bits_on(state->cpu, field);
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
		/* perf lets a term replace part of a named event; the others do not. */
		if (notation != IN_TERMS && event->config & bits &&
		    (event->config & bits) != placed)
			return pmcpin_reject(state, "already sets %s; leave out '%.*s'",
					     field_name(field), MAX_SHOWN, setting);
		event->config = (event->config & ~bits) | placed;
		state->entry->numbered |= !!(bits & (SELECT_CODE | SELECT_UMASK));
		event->traits &= ~PMCPIN_EVENT_GENERIC;
		return 0;
	case AUX:
		event->aux = (event->aux & ~bits) | placed;
		event->traits &= ~PMCPIN_EVENT_GENERIC;
		state->entry->msr = value ? field->msr : state->entry->msr;
		return 0;
	case MODE:
		if (value)
			event->flags |= field->bits;
		else if (field->bits != (PMCPIN_COUNT_USER | PMCPIN_COUNT_KERNEL))
			state->modes_off |= field->bits;
		return 0;
	case PIN:
		return pmcpin_set_pin(state, PMCPIN_PMC((uint32_t)value));
	default:
		return 0;
	}
}
