/* SPDX-License-Identifier: MIT */
/* Parsing one event: its notations, its fields and the sources of names. */
#ifndef PMCPIN_EVENTS_NAMES_H
#define PMCPIN_EVENTS_NAMES_H

#include "events.h"
#include "nearest.h"

#define MAX_EVENT_TEXT 512 /* bytes in one event, with the NUL */

/* In perf's way to name a counter that has no selector. Only the name gives the whole register. */
#define METRICS_CONFIG 0x8000

/* An event that has a name. */
struct pmcpin_row {
	uint64_t config;
	uint64_t aux;
	uint64_t tables; /* bit N is set if it is in table N */
	uint32_t name;	 /* for pmcpin_row_name() */
	bool movable;	 /* any of the offcore registers will do */
	uint8_t traits;	 /* PMCPIN_EVENT_GENERIC and PMCPIN_EVENT_MUST_SAMPLE */
};

/* The row with a name, whatever its case and separators. table may be NULL. */
const struct pmcpin_row *pmcpin_row_find(const struct pmcpin_table *table, const char *name);
/* The row after one, or the first for NULL, in the order of their names. */
const struct pmcpin_row *pmcpin_row_next(const struct pmcpin_table *table,
					 const struct pmcpin_row *row);
const char *pmcpin_row_name(const struct pmcpin_row *row);
/* PMCPIN_EVENT_ALONE and PMCPIN_EVENT_NO_SAMPLING, as Intel gives them to an encoding. */
uint32_t pmcpin_restrictions(const struct pmcpin_table *table, uint64_t config);

/* One event while it is being parsed. */
struct pmcpin_parse_state {
	const struct pmcpin_cpu *cpu;
	struct pmcpin_entry *entry; /* its name is still the text as typed */
	struct pmcpin_error *why;
	int index;
	bool movable;	     /* as &pmcpin_row.movable */
	bool named;	     /* its encoding is from a row */
	bool metrics;	     /* it was named as the metrics register */
	bool own_mask;	     /* a counter mask was given */
	uint64_t own_aux;    /* what was given of the auxiliary value */
	uint32_t modes_off;  /* the PMCPIN_COUNT_* that were switched off by name */
	uint64_t fields_set; /* a bit for each field that was given */
	const char *label;   /* in that text, or NULL */
	size_t label_length;
};

/* Fail with "'EVENT' " and the rest of a sentence. */
int pmcpin_reject(const struct pmcpin_parse_state *state, const char *format, ...)
	__attribute__((format(printf, 2, 3), cold));

/* The notations. Each cuts up text, which is a copy of the event as typed. */
int pmcpin_read_colons(struct pmcpin_parse_state *state, char *text);
int pmcpin_read_terms(struct pmcpin_parse_state *state, char *text);
int pmcpin_read_nanobench(struct pmcpin_parse_state *state, char *text);
bool pmcpin_is_nanobench(const char *text);

/* Encode a name that needs no libpfm4. Returns 1 if it is one, 0 if not, or a negative errno. */
int pmcpin_look_up(struct pmcpin_parse_state *state, const char *name);
/* Encode any name, or say what it should have been. */
int pmcpin_resolve(struct pmcpin_parse_state *state, const char *name);
/* Check the encoding, and work out its counters and its auxiliary register. */
int pmcpin_complete_event(struct pmcpin_parse_state *state);
int pmcpin_fail_no_event(const struct pmcpin_parse_state *state);
/* Move an offcore event to another register, if that helps it to fit with the earlier ones. */
void pmcpin_share_registers(const struct pmcpin_output *out, struct pmcpin_parse_state *state);

/* Put the name that the tables give a cache event in @name, which has MAX_EVENT_TEXT bytes. */
bool pmcpin_cache_event(const char *text, char *name);
/* perf's name for another tool's, from *index on; or NULL. It starts at 0. */
const char *pmcpin_next_meaning(const struct pmcpin_cpu *cpu, const char *name, size_t *index);
void pmcpin_try_aliases(const struct pmcpin_cpu *cpu, struct pmcpin_nearest *nearest);
/* Refuse a name that is known not to be an event of a core's counters; else return 0. */
int pmcpin_refuse_foreign(const struct pmcpin_parse_state *state, const char *name);

/* The topdown counters' names, from index 0 until NULL. */
const char *pmcpin_topdown_name(unsigned int index);

/* The notations that have a word for a field. */
enum pmcpin_notation {
	IN_TERMS = 1,
	IN_COLONS = 2,
	IN_NANOBENCH = 4,
	IN_SUFFIXES = 8, /* of Intel's metrics files, as in :c1; IN_COLONS finds them too */
};

/* Whether KEY or KEY=VALUE starts with such a word. */
bool pmcpin_is_field(const char *setting, enum pmcpin_notation notation);
int pmcpin_set_field(struct pmcpin_parse_state *state, const char *setting,
		     enum pmcpin_notation notation);
int pmcpin_set_pin(struct pmcpin_parse_state *state, uint32_t ecx);

/* strcmp() for the names of events, whatever their case and separators. */
static inline int compare_names(const char *a, const char *b)
{
	for (; *a && fold(*a) == fold(*b); b++)
		a++;
	return fold(*a) - fold(*b);
}

/* The value of a digit, or 16 for another character. */
static inline unsigned int hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	return lower(c) >= 'a' && lower(c) <= 'f' ? lower(c) - 'a' + 10 : 16;
}

/* All of text as a number; hexadecimal after 0x, else in base. */
bool pmcpin_number(const char *text, unsigned int base, uint64_t *value);
/* "u", "k" or both as PMCPIN_COUNT_*, else 0. */
uint32_t pmcpin_modes(const char *text, size_t length);

#define MODES		 (PMCPIN_COUNT_USER | PMCPIN_COUNT_KERNEL)
#define MODIFIER_PRECISE 4
#define MODIFIER_ANY	 8

/* perf's modifiers, such as "upp", as PMCPIN_COUNT_* and MODIFIER_*; 0 for any other text. */
uint32_t pmcpin_modifiers(const char *text, size_t length);
/* Apply those, or refuse them. */
int pmcpin_set_modifiers(struct pmcpin_parse_state *state, const char *text, size_t length);
/* pmcN, fixedN or fixcN as an ECX, else PMCPIN_NO_ECX. */
uint32_t pmcpin_counter_named(const char *text, size_t length);

/*
 * libpfm4. An int is 0, -ENOENT if it does not know the event, or -ELIBACC.
 * @own_name receives its name without aliases, defaults and settings, in MAX_EVENT_TEXT bytes.
 */
bool pmcpin_libpfm_is_pmu(const struct pmcpin_cpu *cpu, const char *name);
int pmcpin_libpfm_encode(const struct pmcpin_cpu *cpu, const char *name, struct pmcpin_event *event,
			 char *own_name);
int pmcpin_libpfm_describe(const struct pmcpin_cpu *cpu, const struct pmcpin_event *event,
			   char *text, size_t size);
void pmcpin_libpfm_try_spellings(const struct pmcpin_cpu *cpu, struct pmcpin_nearest *nearest);

#endif /* PMCPIN_EVENTS_NAMES_H */
