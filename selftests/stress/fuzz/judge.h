/* SPDX-License-Identifier: GPL-2.0 */
/* Sends a request, and judges the outcome by what is known of the file and the thread. */
#ifndef SELFTESTS_FUZZ_JUDGE_H
#define SELFTESTS_FUZZ_JUDGE_H

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>

#include "branches.h"
#include "flaws.h"
#include "lib/cpus.h"
#include "lib/rdpmc.h"
#include "lib/workload.h"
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

static struct outcomes {
	atomic_ulong succeeded[NR_KINDS], failed[NR_KINDS], reasons[NR_REASONS];
	atomic_ulong granted, faulted, measured, whole_cpu_sets, chains, records, trails;
} *outcomes;

static bool is_control(const struct call *call)
{
	return call->kind >= START && call->kind <= RESET;
}

static bool owns(const struct self *self, const struct file *file)
{
	return self->owner && self->set == file;
}

static bool holds(struct fact *fact, bool surely)
{
	return surely ? fact->sure : fact->maybe;
}

/* The REASON()s that the state gives: @surely before a call, or possibly during one just made. */
static uint64_t obstacles(const struct call *call, struct file *file, const struct self *self,
			  bool surely)
{
	bool owner = owns(self, file);
	bool ended = holds(&file->ended, surely), order = false, stranger = false;

	switch (call->kind) {
	case CONFIGURE:
		order = ended || holds(&file->configured, surely);
		break;
	case ATTACH:
		order = ended || holds(&file->attached, surely);
		break;
	case CHANGE:
		order = owner && (file->flags & (PMCPIN_INHERIT | PMCPIN_WHOLE_CPU) ||
				  file->samplers || samplers_of(call));
		stranger = !owner;
		break;
	case TOTALS:
		stranger = !owner && call->config.request.flags & PMCPIN_TOTALS_OWN;
		break;
	case START ... RESET:
		/* note_file() sees to it that a stranger's success was with a whole-CPU set. */
		stranger = !owner && (ended || holds(&file->attached, surely) ||
				      (!surely && !(file->flags & PMCPIN_WHOLE_CPU)));
		break;
	case DESTROY:
		stranger = !owner && holds(&file->attached, surely);
		break;
	case BRANCHES ... RESUME:
		return owner ? branch_flaws(call, &self->recording) : REASON(NOT_OWNER);
	case DRAIN:
		return file->configured.sure && !file->samplers ? REASON(NO_RING) : 0;
	default:
		break;
	}
	return (order ? REASON(ORDER) : 0) | (stranger ? REASON(NOT_OWNER) : 0);
}

static uint64_t privilege_flaws(const struct self *self, bool counts_kernel)
{
	return counts_kernel && !self->caller.privileged ? REASON(PRIVILEGE) : 0;
}

static bool counts_kernel(const struct call *call, unsigned int i)
{
	return call->counters[i].flags & PMCPIN_COUNT_KERNEL;
}

/* The REASON()s that may be given for the counter @i. */
static uint64_t counter_excuses(const struct call *call, const struct self *self, unsigned int i)
{
	bool kernel = call->kind == ATTACH || counts_kernel(call, i);

	return call->counter_flaws[i] | privilege_flaws(self, kernel) |
	       (has_events(call) ? counter_doubts(call, i) : 0) |
	       (kernel && !in_test_machine() ? REASON(LOCKDOWN) : 0);
}

/* Those of an ATTACH to a file that is known to be configured. */
static uint64_t attach_flaws(const struct file *file, const struct self *self)
{
	if (!(file->flags & PMCPIN_WHOLE_CPU))
		return privilege_flaws(self, file->counts_kernel);
	return privilege_flaws(self, true) | home_flaws(&self->caller, &file->cpus);
}

/* What other threads' sets may do to a CONFIGURE, and another's CONFIGURE to an ATTACH. */
static uint64_t rivalry(const struct call *call, const struct file *file, const struct self *self)
{
	if (call->kind == ATTACH)
		return file->configured.sure ? attach_flaws(file, self) :
					       REASON(NOT_CONFINED) | privilege_flaws(self, true);
	if (call->kind != CONFIGURE)
		return 0;
	return is_whole(call) ? REASON(THREAD_SETS) | REASON(CPU_BUSY) : REASON(CPU_SETS);
}

static void judge_refusal(const struct call *call, const struct self *self, int error,
			  uint64_t excuses)
{
	const char *name = kinds[call->kind].name;
	struct pmcpin_request answer;

	if (error == -EBADF)
		return;
	if (call->kind == UNKNOWN) {
		CHECK(error == -ENOTTY, "request %#x gave %d", call->command, error);
		return;
	}
	if (!kinds[call->kind].size) {
		CHECK(call->argument || excuses & (REASON(NO_BRANCHES) | REASON(NO_RING)) ?
			      error == -EINVAL :
			      error == -EPERM && excuses,
		      "%s gave %d", name, error);
		return;
	}
	if (error == -EFAULT) {
		CHECK(call->bad_pointer, "%s gave EFAULT", name);
		return;
	}

	memcpy(&answer, call->argument, sizeof(answer));
	CHECK(answer.reason < NR_REASONS && reasons[answer.reason].error == error,
	      "%s gave %d with reason %u", name, error, answer.reason);
	CHECK(answer.size == call->config.request.size, "%s left size %u", name, answer.size);
	if (1ULL << answer.reason & (REASON(NO_CPU) | REASON(CPU_TYPE) | REASON(CPU_BUSY))) {
		CHECK(answer.index < 0 ? !CPU_COUNT(&call->cpus) :
					 CPU_ISSET(answer.index, &call->cpus),
		      "%s blamed CPU %d", name, answer.index);
		answer.index = -1;
	}
	if (answer.reason == PMCPIN_REASON_BRANCH_FILTER) {
		CHECK((call->config.request.flags & ~machine.lbr.filters) >> answer.index & 1,
		      "%s blamed bit %d", name, answer.index);
		answer.index = -1;
	}
	CHECK(answer.index >= -1 && answer.index < PMCPIN_MAX_COUNTERS, "%s left index %d", name,
	      answer.index);
	excuses = answer.index < 0 ? excuses | call->flaws :
				     counter_excuses(call, self, answer.index);
	CHECK(excuses >> answer.reason & 1, "%s gave %s for counter %d; these fit: %#lx", name,
	      reasons[answer.reason].name, answer.index, excuses);
	outcomes->reasons[answer.reason]++;
}

static void judge_info(const void *answer, size_t size, const struct self *self)
{
	struct pmcpin_info info = machine;

	memcpy(&info, answer, size < sizeof(info) ? size : sizeof(info));
	CHECK(info.nr_sets <= PMCPIN_MAX_SETS, "there are %u sets", info.nr_sets);
	CHECK(info.granted <= 1, "granted is %u", info.granted);
	CHECK(info.nr_cpu_sets <= nr_cpus(), "there are %u whole-CPU sets", info.nr_cpu_sets);
	CHECK(info.caller_type == self->caller.type, "the caller's type is %u", info.caller_type);
	info.caller_type = machine.caller_type;
	info.nr_cpu_sets = machine.nr_cpu_sets;
	info.nr_sets = machine.nr_sets;
	info.granted = machine.granted;
	info.request.size = machine.request.size;
	CHECK(!memcmp(&info, &machine, sizeof(info)), "INFO changed its answer");
}

static void judge_totals(const void *answer, struct file *file)
{
	struct pmcpin_totals totals;

	memcpy(&totals, answer, sizeof(totals));
	CHECK(totals.nr_counters && totals.nr_counters <= PMCPIN_MAX_COUNTERS, "%u counters",
	      totals.nr_counters);
	CHECK(totals.nr_threads <= 1 + file->max_inheritors + CPU_COUNT(&file->cpus), "%u threads",
	      totals.nr_threads);
	CHECK(!totals.lost || file->flags & PMCPIN_INHERIT, "%u threads lost", totals.lost);
	/* A counter that wraps to exactly zero cannot be told from one that was cleared. */
	if (file->had_preset)
		totals.disturbed &= ~PMCPIN_DISTURBED_COUNTER;
	if (machine.nr_core_types > 1 && !(file->flags & PMCPIN_WHOLE_CPU))
		totals.disturbed &= ~PMCPIN_DISTURBED_CORE_TYPE;
	if (file->flags & PMCPIN_WHOLE_CPU && file->attached.maybe)
		totals.disturbed &= ~PMCPIN_DISTURBED_ELSEWHERE;
	CHECK(!totals.disturbed, "disturbed is %#x", totals.disturbed);
	for (unsigned int i = file->had_metrics ? totals.nr_counters : 0; i < PMCPIN_MAX_COUNTERS;
	     i++)
		CHECK(totals.values[i] < (i < totals.nr_counters ? 1ULL << 46 : 1),
		      "total %u of %u is %#llx", i, totals.nr_counters, totals.values[i]);
}

static void judge_success(const struct call *call, struct file *file, const struct self *self,
			  uint64_t flaws)
{
	uint32_t known = kinds[call->kind].size, room = call->config.request.size;
	const unsigned char *bytes = call->argument;
	const char *name = kinds[call->kind].name;
	struct pmcpin_request answer;

	CHECK(call->kind != UNKNOWN && !call->bad_pointer && (known || !call->argument),
	      "request %#x took the argument %p", call->command, call->argument);
	flaws |= call->flaws;
	for (unsigned int i = 0; !flaws && i < call->config.nr_counters; i++)
		flaws = call->counter_flaws[i] | privilege_flaws(self, counts_kernel(call, i));
	if (call->kind == ATTACH)
		flaws |= attach_flaws(file, self);
	CHECK(!flaws, "%s succeeded despite the reasons %#lx", name, flaws);
	if (!known)
		return;

	memcpy(&answer, bytes, sizeof(answer));
	CHECK(answer.size == room && !answer.reason && answer.index == -1,
	      "%s left size %u, reason %u, index %d", name, answer.size, answer.reason,
	      answer.index);
	CHECK(bytes[room] == CANARY, "%s wrote past its %u bytes", name, room);
	while (room-- > known)
		CHECK(!bytes[room], "%s left byte %u set", name, room);
	if (call->kind == INFO)
		judge_info(bytes, answer.size, self);
	if (call->kind == TOTALS)
		judge_totals(bytes, file);
	if (call->kind == SNAPSHOT)
		judge_snapshot(bytes, &self->recording);
}

static void note_events(const struct call *call, struct file *file)
{
	file->nr_counters = call->config.nr_counters;
	file->samplers = samplers_of(call);
	file->first = call->counters[0];
	file->first_type = type_of(call, 0);
	file->first_event = call->events[0];
	file->counts_kernel = false;
	for (unsigned int i = 0; i < file->nr_counters && i < PMCPIN_MAX_COUNTERS; i++)
		file->counts_kernel |= counts_kernel(call, i);
}

/* Counts the call in (@step 1) or out (-1) as one that may change @file. */
static void announce(const struct call *call, struct file *file, int step)
{
	if (call->kind == CONFIGURE)
		file->configured.maybe += step;
	if (attaches(call))
		file->attached.maybe += step;
	if (call->kind == DESTROY)
		file->ended.maybe += step;
}

static void note_file(const struct call *call, struct file *file, const struct self *self)
{
	if (has_events(call))
		note_events(call, file);
	if (call->kind == CONFIGURE) {
		file->flags = call->config.request.flags;
		file->max_inheritors = call->config.max_inheritors;
		file->cpus = call->cpus;
		file->configured.sure = true;
		outcomes->whole_cpu_sets += is_whole(call);
	}
	if (call->kind == ATTACH || call->kind == TOTALS || call->kind == DRAIN ||
	    is_control(call)) {
		CHECK(file->configured.maybe, "%s worked on an empty set", kinds[call->kind].name);
		while (!file->configured.sure && file->configured.maybe)
			sched_yield();
	}
	CHECK(!is_control(call) || owns(self, file) || file->flags & PMCPIN_WHOLE_CPU,
	      "a stranger's %s worked", kinds[call->kind].name);
	CHECK(call->kind != DRAIN || file->samplers, "a set that only counts was drained");
	CHECK(!samplers_of(call) || file->ringed.maybe, "a set samples without a ring");
	if (attaches(call))
		file->attached.sure = true;
	if (call->kind == DESTROY)
		file->ended.sure = true;
}

static void note_self(const struct call *call, struct file *file, struct self *self)
{
	note_recording(call, &self->recording);
	if (attaches(call)) {
		self->set = file;
		self->owner = true;
		self->started = !(file->flags & PMCPIN_STOPPED);
		self->before_exec = file->flags & PMCPIN_START_ON_EXEC;
		self->unsure = file->flags & PMCPIN_WHOLE_CPU; /* anybody may have started it */
	} else if (owns(self, file) && (call->kind == START || call->kind == STOP)) {
		self->started = call->kind == START;
		self->before_exec &= !self->started;
		self->unsure = false;
	} else if (call->kind == DESTROY && self->set == file) {
		self->owner = false;
	}
}

static void call_make(const struct call *call, int fd, struct file *file, struct self *self)
{
	uint64_t early = file->configured.sure			      ? 0 :
			 call->kind == ATTACH || call->kind == TOTALS ? REASON(ORDER) :
			 is_control(call)			      ? REASON(NOT_OWNER) :
									0;
	bool may_be_busy = attaches(call) && self->set && !self->set->ended.sure;
	uint64_t certain = obstacles(call, file, self, true);
	int error;

	if (call->kind == DRAIN ? !file->configured.sure : samplers_of(call) && !file->ringed.sure)
		early |= REASON(NO_RING);
	for (unsigned int i = 0; has_events(call) && i < PMCPIN_MAX_COUNTERS; i++) {
		if (call->counters[i].flags & PMCPIN_COUNT_PRESET)
			file->had_preset = true;
		if (call->counters[i].ecx == PMCPIN_METRICS)
			file->had_metrics = true;
	}
	if (call->kind == DESTROY && !call->argument && owns(self, file))
		file->owner_left = true;

	announce(call, file, 1);
	error = device_request(fd, call->command, call->argument);
	CHECK((error == -EBADF) == (file->read_only && !only_reads(call)), "%s gave %d",
	      kinds[call->kind].name, error);
	if (error) {
		announce(call, file, -1);
		judge_refusal(call, self, error,
			      obstacles(call, file, self, false) | early |
				      rivalry(call, file, self) |
				      (may_be_busy ? REASON(THREAD_BUSY) : 0));
		outcomes->failed[call->kind]++;
		return;
	}

	if ((call->kind == DESTROY || is_control(call)) && file->owner_left)
		certain = 0;
	if (may_be_busy && !self->set->ended.maybe && (self->owner || !self->unsure))
		certain |= REASON(THREAD_BUSY);
	note_file(call, file, self);
	judge_success(call, file, self, certain);
	note_self(call, file, self);
	outcomes->succeeded[call->kind]++;
}

static bool is_counting(const struct self *self)
{
	return self->owner && self->started && !self->before_exec;
}

/* Returns whether rdpmc works, having checked that it should. */
static bool judge_grant(const struct self *self)
{
	bool outside = !self->set || self->set->ended.sure || self->set->flags & PMCPIN_NO_RDPMC;

	if (rdpmc_faults(0)) {
		CHECK(outside || self->set->ended.maybe, "rdpmc faults in a set");
		outcomes->faulted++;
		return false;
	}
	CHECK(!outside, "rdpmc works %s",
	      self->set ? "after the set has ended, or despite it" : "without a set");
	outcomes->granted++;
	return true;
}

static MEASURED uint64_t measure(uint32_t ecx, unsigned long turns)
{
	uint64_t before = raw_rdpmc(ecx);

	workload(turns);
	return raw_rdpmc(ecx) - before;
}

/* For an owner that holds its file, so that nobody else can end the set. */
static void judge_count(const struct self *self)
{
	const struct file *file = self->set;
	uint32_t count;

	if (!is_counting(self) || !file->first_event || file->first_type != self->caller.type ||
	    file->flags & (PMCPIN_NO_RDPMC | PMCPIN_WHOLE_CPU))
		return;
	count = measure(file->first.ecx, 100) - measure(file->first.ecx, 0);
	CHECK(count_is_turns(file->first_event, 100, count), "counter %#x", file->first.ecx);
	outcomes->measured++;
}

static void judge_page(const volatile struct pmcpin_page *page, struct file *file,
		       const struct self *self)
{
	bool ended = file->ended.sure;
	uint32_t state = page->state;

	if (owns(self, file)) {
		/* On another type of core, a set that has been started stands still. */
		bool either = self->unsure ||
			      (is_counting(self) && page->disturbed & PMCPIN_DISTURBED_CORE_TYPE);
		bool running = either ? state == PMCPIN_STATE_RUNNING : is_counting(self);

		CHECK(state == (running ? PMCPIN_STATE_RUNNING : PMCPIN_STATE_STOPPED),
		      "the owner's page has state %u", state);
		CHECK(page->nr_counters == file->nr_counters, "%u counters", page->nr_counters);
		CHECK(page->counters[0].ecx == file->first.ecx, "ECX %#x", page->counters[0].ecx);
	} else if (state == PMCPIN_STATE_DESTROYED) {
		CHECK(file->ended.maybe, "the page shows a live set as destroyed");
	} else {
		CHECK(!ended && state >= PMCPIN_STATE_EMPTY && state <= PMCPIN_STATE_LEFT,
		      "the page has state %u", state);
	}
}

#endif
