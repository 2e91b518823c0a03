/* SPDX-License-Identifier: GPL-2.0 */
/* Sends a request, and checks the outcome by what is known of the file and the thread. */
#ifndef SELFTESTS_FUZZ_CHECK_H
#define SELFTESTS_FUZZ_CHECK_H

#include <stdatomic.h>

#include "branches.h"
#include "reasons.h"

/*
 * Something that comes true once, during a system call of any thread. No lock
 * is held across the call, so that calls do race. It held at a given moment if
 * @sure was set before, and did not if @maybe is still zero afterwards.
 */
struct fact {
	atomic_uint maybe;
	atomic_bool sure;
};

/* An open file. These are shared with children, and never reused. */
struct file {
	struct fact configured, attached, ended, ringed;
	bool read_only;
	atomic_bool owner_left;		     /* set beforehand */
	atomic_bool had_preset, had_metrics; /* likewise */
	atomic_uint kept, unclosed;	/* descriptors and mappings: before and after they go */
	uint32_t flags, max_inheritors; /* valid once configured is sure, like the rest */
	unsigned int nr_counters;
	uint32_t samplers;
	bool counts_kernel;
	cpu_set_t cpus;
	uint32_t first_type;
	struct pmcpin_counter first;
	const struct event *first_event;
};

/* What a thread knows of itself. */
struct self {
	struct file *set;		  /* the last that it joined */
	bool owner, started, before_exec; /* the latter two for an owner */
	bool unsure; /* whether it inherited a set without rdpmc; for an owner, of @started */
	struct caller caller;
	struct recording recording; /* for an owner */
};

struct outcomes {
	atomic_ulong succeeded[NR_OPS], failed[NR_OPS], reasons[NR_REASONS];
	atomic_ulong granted, faulted, measured, strays, whole_cpu_sets, chains, records, trails;
};

extern struct outcomes *outcomes;

bool owns(const struct self *self, const struct file *file);
void call_make(const struct call *call, int fd, struct file *file, struct self *self);
bool is_counting(const struct self *self);

/* Returns whether rdpmc works, having checked that it should. */
bool check_grant(const struct self *self);

/* Whether the set is marked for having run on a CPU of perf's, or of a whole-CPU set. */
bool has_strayed(int fd);

/* For an owner that holds its file, so that nobody else can end the set. */
void check_count(int fd, const struct self *self);

void check_page(const volatile struct pmcpin_page *page, struct file *file,
		const struct self *self);

#endif
