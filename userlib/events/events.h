/* SPDX-License-Identifier: MIT */
/*
 * From text to encodings on counters, in two steps: parse and place. Neither
 * needs the module, only a description of the CPU.
 */
#ifndef PMCPIN_EVENTS_EVENTS_H
#define PMCPIN_EVENTS_EVENTS_H

#include "core/cpuid.h"
#include "core/error.h"
#include "core/model.h"

#define SLOTS_CONFIG 0x400 /* perf's way to say fixed counter 3 */

#define MSR_OFFCORE_RSP_0 0x1a6
#define MSR_OFFCORE_RSP_1 0x1a7
#define MSR_OFF_MODULE_0  0x3e0
#define MSR_LOAD_LATENCY  0x3f6
#define MSR_FRONTEND	  0x3f7
#define MSR_SNOOP_RSP_0	  0x1328

/* An event that has been parsed. */
struct pmcpin_entry {
	struct pmcpin_event event;
	uint16_t msr;	 /* its auxiliary register, or 0 */
	uint16_t braces; /* as pmcpin_list_braces() */
	uint8_t need_os; /* the counters that Broadwell has for it, but only with kernel mode */
	bool numbered;	 /* its code was given as a number */
	bool precise;	 /* it has perf's modifier p or P */
	bool period;	 /* it has period= or freq=, and not with 0 */
};

/* Where the parser puts events. After a failure, nr is the index of the bad one. */
struct pmcpin_output {
	const struct pmcpin_cpu *cpu;
	struct pmcpin_entry *entries;
	unsigned int nr, max;
	char *names;   /* the free room, at first room_for_names() */
	uint32_t type; /* as for pmcpin_list_new_for(); PMCPIN_EVERY_TYPE needs twice the room */
	bool lenient;  /* only bad syntax is a failure, which takes a place to report it in */

	/*
	 * If it is set, this hears of each event, which is from entry first on unless err is set.
	 * It returns 0 to go on, after which nr is that of the events that it has kept.
	 */
	int (*review)(struct pmcpin_output *out, unsigned int first, struct pmcpin_bad_event *event,
		      size_t length);
	unsigned int nr_skipped;
};

struct pmcpin_list {
	struct pmcpin_cpu cpu;
	struct pmcpin_entry *entries;
	unsigned int nr;
	struct pmcpin_strings *strings; /* the names and paths */
	uint32_t type;			/* these two as for pmcpin_list_new_for() */
	uint64_t flags;

	/* As for pmcpin_list_skip_bad(). */
	void (*report)(const struct pmcpin_bad_event *event, void *context);
	void *context;
	bool sampled;
	unsigned int nr_skipped;
};

/* An event takes two bytes of text or more, and may gain the ":uk" of its group. */
static inline size_t room_for_names(size_t length)
{
	return length + 1 + 3 * (length / 2 < PMCPIN_MAX_EVENTS ? length / 2 : PMCPIN_MAX_EVENTS);
}

/* Refuse a string that is empty or too long. Returns its length, or a negative errno. */
int pmcpin_check_string(const char *text, struct pmcpin_error *why);
/* Append the events of a string, or of one line of a file. */
int pmcpin_parse(struct pmcpin_output *out, const char *text, bool line, struct pmcpin_error *why);

/* Leave a core type with only the counters that a set with these flags may use. */
void pmcpin_restrict_counters(struct pmcpin_core_info *core, const struct pmcpin_info *info,
			      uint64_t flags);

/* Make a group, and an entry for each event, from a string that pmcpin_check_string() took. */
int pmcpin_group_parse(struct pmcpin_group **group, struct pmcpin_entry *entries,
		       const struct pmcpin_cpu *cpu, const char *text, size_t length,
		       struct pmcpin_error *why);
/* The same for names that the CPU may lack. @group starts as NULL, and gets only the names. */
int pmcpin_group_parse_leniently(struct pmcpin_group **group, const struct pmcpin_cpu *cpu,
				 const char *text, size_t length, struct pmcpin_error *why);
void pmcpin_group_name_only(struct pmcpin_group *group, const struct pmcpin_entry *entries);
/* Make a group with its own copy of the entries' names, to which they then point. */
struct pmcpin_group *pmcpin_group_of(struct pmcpin_entry *entries, unsigned int nr);
/* Fill in a group's counters and names from its entries, for a set that is opened with @flags. */
int pmcpin_group_place(struct pmcpin_group *group, const struct pmcpin_entry *entries,
		       const struct pmcpin_info *info, uint64_t flags, struct pmcpin_error *why);

/* Copy the entries of one set out of a list. Returns their number, or a negative errno. */
int pmcpin_list_select(const struct pmcpin_list *list, const unsigned int *subset, size_t n,
		       struct pmcpin_entry *entries, struct pmcpin_error *why);
/* Refuse a list whose encodings would count something else on a CPU. */
int pmcpin_list_check_cpu(const struct pmcpin_list *list, const struct pmcpin_cpu *cpu,
			  struct pmcpin_error *why);
/* Turn the index of an error from one of a subset into one of the list, and add file and line. */
int pmcpin_list_locate_error(const struct pmcpin_list *list, const unsigned int *subset, int err,
			     struct pmcpin_error *why);

/* As pmcpin_cpu_from_cpuid(), but it sets no caller_type. @cpuid gives zeros for a missing leaf. */
typedef struct pmcpin_leaf pmcpin_cpuid(uint32_t leaf, uint32_t subleaf);
int pmcpin_cpu_from_leaves(struct pmcpin_cpu *cpu, pmcpin_cpuid *cpuid, struct pmcpin_error *why);

/* Look up one of perf's generic names. config is 0 if this CPU lacks the event. */
bool pmcpin_generic(const char *name, size_t length, const struct pmcpin_info *info,
		    uint64_t *config);
/* Those names, from index 0 until NULL. The odd ones are aliases, and may be empty. */
const char *pmcpin_generic_name(unsigned int index);

static inline int fail_no_memory(struct pmcpin_error *why)
{
	return pmcpin_fail_system(why, ENOMEM, "allocate a list of events");
}

static inline uint64_t legal_counters(const struct pmcpin_event *event)
{
	return join_counters(event->general, event->fixed);
}

/* The bit to choose from a mask. Fixed counters come first, since nothing else can use them. */
static inline unsigned int best_of(uint64_t counters)
{
	return __builtin_ctzll(counters & ~ANY_GENERAL ?: counters);
}

static inline bool is_offcore(uint16_t msr)
{
	return msr && msr != MSR_LOAD_LATENCY && msr != MSR_FRONTEND;
}

static inline bool aux_conflict(const struct pmcpin_entry *a, const struct pmcpin_entry *b)
{
	return a->msr && a->msr == b->msr && a->event.aux != b->event.aux;
}

/* Atoms, and other cores before Ice Lake, time loads only while PEBS samples them. */
bool pmcpin_needs_sampling(const struct pmcpin_cpu *cpu, const struct pmcpin_entry *entry);
/* Refuse an event for a set that samples, if it brings a period of its own; else return 0. */
int pmcpin_refuse_period(const struct pmcpin_entry *entry, int index, struct pmcpin_error *why);

/* Whether an event is the slots that a metrics register can be shares of. */
static inline bool is_slots_of(const struct pmcpin_event *event, const struct pmcpin_event *metrics)
{
	return event->config == SLOTS_CONFIG && event->flags == metrics->flags &&
	       event->type == metrics->type;
}

/* Unlike those of <ctype.h>, these do not depend on the locale. */
static inline int lower(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static inline bool is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Tools differ in case, and in what they put between the parts of a name. */
static inline int fold(char c)
{
	return c == '.' || c == ':' || c == '-' ? '_' : (unsigned char)lower(c);
}

/* The length of a lower-case word if text starts with it in any case, else 0. */
static inline size_t starts_with(const char *text, const char *word)
{
	size_t i;

	for (i = 0; word[i]; i++)
		if (lower(text[i]) != word[i])
			return 0;
	return i;
}

/* Whether text is a lower-case word, in any case. */
static inline bool is_word(const char *text, const char *word)
{
	size_t length = starts_with(text, word);

	return length && !text[length];
}

#endif /* PMCPIN_EVENTS_EVENTS_H */
