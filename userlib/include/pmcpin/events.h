/* SPDX-License-Identifier: MIT */
/*
 * Events as people type them, for this CPU or another. Include <pmcpin.h> for it.
 *
 * pmcpin_open() is enough for one short list. These calls are for programs that
 * read files of events, show encodings, or count more events than fit at once.
 * Only opening a set needs the module. Threads may share a CPU or a list
 * for as long as none adds to it or frees it.
 */
#ifndef PMCPIN_EVENTS_H
#define PMCPIN_EVENTS_H

#include <linux/pmcpin.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PMCPIN_MAX_LIST	  65536	  /* bytes in a string of events */
#define PMCPIN_MAX_FILE	  1048576 /* bytes in a file of events */
#define PMCPIN_MAX_EVENTS 1024	  /* that can be added to a list */

struct pmcpin_cpu;
struct pmcpin_error;
struct pmcpin_list;
struct pmcpin_set;

/**
 * pmcpin_cpu_new() - describe a CPU
 * @cpu: receives the description, or NULL after a failure
 * @model: a name from pmcpin_model_name(), in any case; or NULL for this machine,
 *	as the module describes it or, if that cannot be asked, as CPUID does
 * @why: the error
 *
 * A hybrid has a default core type, in &pmcpin_info.caller_type. For this machine it
 * is the one that the caller is now confined to, if any. A model such as "alderlake" has
 * all its types and defaults to %PMCPIN_CPU_CORE; "alderlake-atom" has that type alone.
 *
 * Return: 0 or a negative errno.
 */
int pmcpin_cpu_new(struct pmcpin_cpu **cpu, const char *model, struct pmcpin_error *why);

/* Free a description from pmcpin_cpu_new(). @cpu may be NULL. */
void pmcpin_cpu_free(struct pmcpin_cpu *cpu);

/* Return the name of a model for pmcpin_cpu_new(). They run from @index 0 until NULL. */
const char *pmcpin_model_name(unsigned int index);

/* Return the name of the CPU's table of events. It is also a model's, or NULL if there is none. */
const char *pmcpin_cpu_table(const struct pmcpin_cpu *cpu);

/* The same for one @type of a hybrid's cores, in place of the first in cores[]. */
const char *pmcpin_cpu_table_of(const struct pmcpin_cpu *cpu, uint32_t type);

/* Return a CPU's identity and counters. Without the module, some features and widths are 0. */
const struct pmcpin_info *pmcpin_cpu_info(const struct pmcpin_cpu *cpu);

/*
 * Return the name of a core type: "cpu_core", "cpu_atom" or "cpu_lowpower" for a PMCPIN_CPU_*;
 * "cpu" for 0; else NULL.
 */
const char *pmcpin_core_type_name(uint32_t type);

#define PMCPIN_EVENT_UNCHECKED (1U << 0) /* no table says which counters can count it */
#define PMCPIN_EVENT_GENERIC   (1U << 1) /* it is one of perf's generic events, unaltered */
#define PMCPIN_EVENT_PAIR      (1U << 2) /* it takes the counter after its own too */
#define PMCPIN_EVENT_PARTIAL   (1U << 3) /* asked for on every type, but one lacks it */
/* What Intel's lists say of an event. */
#define PMCPIN_EVENT_ALONE	 (1U << 4) /* no other event may be on a general counter */
#define PMCPIN_EVENT_NO_SAMPLING (1U << 5) /* it cannot be sampled */
#define PMCPIN_EVENT_MUST_SAMPLE (1U << 6) /* it is defined only for sampling, but is counted too */

/**
 * struct pmcpin_event - one event of a list; only the library makes these, and they may grow
 * @name: its label if it has one; else as typed, without spaces and "@counter"
 * @file: the file that it came from, or NULL
 * @config: its PERFEVTSEL value without the USR, OS, INT and EN bits, even on a fixed counter
 * @aux: the value of its auxiliary register, such as an offcore-response MSR; or 0
 * @line: its line in @file, from 1; or 0
 * @flags: %PMCPIN_COUNT_USER, %PMCPIN_COUNT_KERNEL or both
 * @traits: PMCPIN_EVENT_*
 * @pin: the counter that was asked for, or %PMCPIN_NO_ECX; %PMCPIN_METRICS for
 *	topdown-metrics, whose @general and @fixed are 0
 * @general: bit n is set if PMCPIN_PMC(n) can count it
 * @fixed: bit n is set if PMCPIN_FIXED(n) can count it
 * @type: the PMCPIN_CPU_* that it is for, or 0 if the CPU is not hybrid
 * @copy: 0; or, if it is an earlier event once more for another type, how many places earlier
 */
struct pmcpin_event {
	const char *name;
	const char *file;
	uint64_t config;
	uint64_t aux;
	uint32_t line;
	uint32_t flags;
	uint32_t traits;
	uint32_t pin;
	uint32_t general;
	uint32_t fixed;
	uint32_t type;
	uint32_t copy;
};

/* Make an empty list of events for a CPU. The list does not need the description to stay. */
int pmcpin_list_new(struct pmcpin_list **list, const struct pmcpin_cpu *cpu,
		    struct pmcpin_error *why);

/* In place of a core type: each of the CPU's. */
#define PMCPIN_EVERY_TYPE 0xffffffffU

/**
 * pmcpin_list_new_for() - pmcpin_list_new() with a choice of a hybrid's core types
 * @list: receives the list, or NULL after a failure
 * @cpu: the CPU; unless it is hybrid, @flags and a @type of %PMCPIN_EVERY_TYPE have no effect
 * @type: what an event that names no type is for: a PMCPIN_CPU_*; 0 for the CPU's default;
 *	or %PMCPIN_EVERY_TYPE, which adds it once for each type that has it, one after another
 * @flags: those that its sets will be opened with. With %PMCPIN_NO_RDPMC, events may be for
 *	several types and on any counter of theirs; without, only on those that all types have.
 * @why: the error
 *
 * pmcpin_list_new() takes the default type, and %PMCPIN_NO_RDPMC only for a named model.
 *
 * To count a program wherever it runs, give %PMCPIN_EVERY_TYPE and %PMCPIN_NO_RDPMC, pass
 * pmcpin_open_list() a subset that is sorted by &pmcpin_event.type, and add the count of
 * event i to that of event i - &pmcpin_event.copy.
 *
 * Return: 0 or a negative errno.
 */
int pmcpin_list_new_for(struct pmcpin_list **list, const struct pmcpin_cpu *cpu, uint32_t type,
			uint64_t flags, struct pmcpin_error *why);

/*
 * Make a list of every event that a CPU has a name for: the generic ones, then its table's.
 * A hybrid's are those of its default type or, if it has none, those of each type in turn.
 */
int pmcpin_list_known(struct pmcpin_list **list, const struct pmcpin_cpu *cpu,
		      struct pmcpin_error *why);

/* Free a list, with its events and their names. @list may be NULL. */
void pmcpin_list_free(struct pmcpin_list *list);

/*
 * Append events to a list: all of them or none, unless pmcpin_list_skip_bad() was called.
 * @events is as for pmcpin_open().
 */
int pmcpin_list_add(struct pmcpin_list *list, const char *events, struct pmcpin_error *why);

/* The same from the file or pipe @path, with an event on each line. "-" is standard input. */
int pmcpin_list_add_file(struct pmcpin_list *list, const char *path, struct pmcpin_error *why);

/**
 * struct pmcpin_bad_event - an event that a list left out; only the library makes these
 * @text: as typed, with any label but without its group's braces
 * @file: the file that it came from, or NULL
 * @why: the error. Its sentence starts with the file and the line, and its index is the
 *	place in the list that the event would have had.
 * @line: its line in @file, from 1; or 0
 * @flags: the PMCPIN_COUNT_USER and PMCPIN_COUNT_KERNEL of its last modifier and its group's; or 0
 * @err: the negative errno
 */
struct pmcpin_bad_event {
	const char *text;
	const char *file;
	const struct pmcpin_error *why;
	uint32_t line;
	uint32_t flags;
	int err;
};

#define PMCPIN_LIST_SAMPLED (1U << 0) /* the list is for pmcpin_open_list_sampling() */

/**
 * pmcpin_list_skip_bad() - have a list go on past bad events, and report each
 * @list: the list
 * @flags: %PMCPIN_LIST_SAMPLED or 0
 * @report: is called for each in turn, with @context; or NULL to stop at the first again.
 *	The event and its strings last until it returns. It must not add to the list.
 * @context: anything
 *
 * From now on, pmcpin_list_add() and pmcpin_list_add_file() add the good events and succeed,
 * even if there are none. They still fail, and add nothing, if the text cannot be read, is
 * blank or is over a limit. Bad events count towards %PMCPIN_MAX_EVENTS.
 *
 * An event is also bad if it could not be counted alone: if it is pinned to a wrong counter or,
 * without %PMCPIN_LIST_SAMPLED, counts only while it is sampled. With that flag, it is bad if
 * it has a period= or freq= other than 0. perf's software events, such as task-clock, have
 * the reason %PMCPIN_REASON_SOFTWARE.
 */
void pmcpin_list_skip_bad(struct pmcpin_list *list, uint32_t flags,
			  void (*report)(const struct pmcpin_bad_event *event, void *context),
			  void *context);

/* Return the number of events in a list, with their copies for other core types. */
unsigned int pmcpin_list_count(const struct pmcpin_list *list);

/* Return an event, or NULL for a bad @index. It lasts until the list is added to or freed. */
const struct pmcpin_event *pmcpin_list_event(const struct pmcpin_list *list, unsigned int index);

/**
 * pmcpin_list_describe() - what an event counts, in libpfm4's words
 * @list: the list
 * @index: the event
 * @text: receives one line, cut to fit; it is empty if there is no description
 * @size: the room in @text
 *
 * Return: 0; -ENOENT for a bad @index, or if libpfm4 does not know the event; -ELIBACC if
 * libpfm4 is not installed.
 */
int pmcpin_list_describe(const struct pmcpin_list *list, unsigned int index, char *text,
			 size_t size);

/**
 * pmcpin_list_place() - give events counters, all at once
 * @list: the list
 * @subset: the indices of the events; or NULL for the whole list
 * @n: the length of @subset; ignored without one
 * @ecx: receives a counter for each of them, in their order; at most %PMCPIN_MAX_COUNTERS
 * @why: the error, whose index is one of the list
 *
 * Return: 0 or a negative errno; -ENOSPC if only the room is lacking.
 */
int pmcpin_list_place(const struct pmcpin_list *list, const unsigned int *subset, size_t n,
		      uint32_t *ecx, struct pmcpin_error *why);

/**
 * pmcpin_list_split() - split the events into as few runs as they fit in
 * @list: the list
 * @runs: receives each event's run, from 0; it must hold pmcpin_list_count() of them
 * @why: the error
 *
 * The events of one run can be placed. Events pinned to one counter go to different runs.
 * An event stays with its copies for other types, and topdown-metrics with slots.
 * In a guest, a run keeps to &pmcpin_core_info.nr_unbacked as it was when the list's CPU was
 * described. The module renews that figure at each open.
 *
 * Return: the number of runs, or a negative errno if some event fits in none.
 */
int pmcpin_list_split(const struct pmcpin_list *list, unsigned int *runs, struct pmcpin_error *why);

/**
 * pmcpin_open_list() - pmcpin_open() for events of a list that was made for this machine
 * @set: receives the set, which has its own copy of the names; or NULL after a failure
 * @list: the list
 * @subset: as for pmcpin_list_place(); the set has the events in this order
 * @n: likewise
 * @flags: as for pmcpin_open()
 * @why: the error, whose index is one of the list
 *
 * The counters are those of pmcpin_list_place(), unless one turns out to be in use
 * by firmware or a tool. pmcpin_ecx() tells the outcome.
 *
 * Return: 0 or a negative errno.
 */
int pmcpin_open_list(struct pmcpin_set **set, const struct pmcpin_list *list,
		     const unsigned int *subset, size_t n, uint64_t flags,
		     struct pmcpin_error *why);

/* The same on whole CPUs, with @cpus and @flags as for pmcpin_open_cpus(). */
int pmcpin_open_list_cpus(struct pmcpin_set **set, const struct pmcpin_list *list,
			  const unsigned int *subset, size_t n, const char *cpus, uint64_t flags,
			  struct pmcpin_error *why);

#ifdef __cplusplus
}
#endif

#endif /* PMCPIN_EVENTS_H */
