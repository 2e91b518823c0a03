// SPDX-License-Identifier: GPL-2.0
/* Sends a request, and checks the outcome by what is known of the file and the thread. */
#include <errno.h>
#include <sched.h>

#include "check.h"
#include "flaws.h"
#include "lib/cpus.h"
#include "lib/plan.h"
#include "lib/rdpmc.h"
#include "lib/workload.h"

#define STRAYED (PMCPIN_DISTURBED_NOT_HELD | PMCPIN_DISTURBED_CPU_SET)

struct outcomes *outcomes;

static bool is_control(const struct call *call)
{
	return call->op >= START && call->op <= RESET;
}

bool owns(const struct self *self, const struct file *file)
{
	return self->owner && self->set == file;
}

static bool holds(struct fact *fact, bool surely)
{
	return surely ? fact->sure : fact->maybe;
}

/* The REASON()s that the state gives: @surely before a call, or possibly during one just made. */
static uint64_t state_flaws(const struct call *call, struct file *file, const struct self *self,
			    bool surely)
{
	bool owner = owns(self, file);
	bool ended = holds(&file->ended, surely), order = false, not_owner = false;

	switch (call->op) {
	case CONFIGURE:
		order = ended || holds(&file->configured, surely);
		break;
	case ATTACH:
		order = ended || holds(&file->attached, surely);
		break;
	case CHANGE:
		order = owner && (file->flags & (PMCPIN_INHERIT | PMCPIN_WHOLE_CPU) ||
				  file->samplers || samplers_of(call));
		not_owner = !owner;
		break;
	case TOTALS:
		not_owner = !owner && call->config.request.flags & PMCPIN_TOTALS_OWN;
		break;
	case START ... RESET:
		/* note_file() sees to it that a non-owner's success was with a whole-CPU set. */
		not_owner = !owner && (ended || holds(&file->attached, surely) ||
				       (!surely && !(file->flags & PMCPIN_WHOLE_CPU)));
		break;
	case DESTROY:
		not_owner = !owner && holds(&file->attached, surely);
		break;
	case BRANCHES ... RESUME:
		return owner ? branch_flaws(call, &self->recording) : REASON(NOT_OWNER);
	case DRAIN:
		return file->configured.sure && !file->samplers ? REASON(NO_RING) : 0;
	default:
		break;
	}
	return (order ? REASON(ORDER) : 0) | (not_owner ? REASON(NOT_OWNER) : 0);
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
static uint64_t counter_reasons(const struct call *call, const struct self *self, unsigned int i)
{
	bool kernel = call->op == ATTACH || counts_kernel(call, i);

	return call->counter_flaws[i] | privilege_flaws(self, kernel) |
	       (has_events(call) ? counter_possible_flaws(call, i) : 0) |
	       (kernel && !in_test_machine() ? REASON(LOCKDOWN) : 0);
}

static uint64_t thread_flaws(const struct self *self)
{
	return may_leave_held_cpus(&self->caller) ? REASON(NOT_HELD) : 0;
}

/* Those of an ATTACH to a file that is known to be configured. */
static uint64_t attach_flaws(const struct file *file, const struct self *self)
{
	if (!(file->flags & PMCPIN_WHOLE_CPU))
		return privilege_flaws(self, file->counts_kernel) | thread_flaws(self);
	return privilege_flaws(self, true) | affinity_flaws(&self->caller, &file->cpus);
}

/* What other threads' sets may do to a CONFIGURE, and another's CONFIGURE to an ATTACH. */
static uint64_t conflicts(const struct call *call, const struct file *file, const struct self *self)
{
	uint64_t of_thread = REASON(CPU_SETS) | thread_flaws(self);

	if (call->op == ATTACH && !file->configured.sure)
		return REASON(NOT_CONFINED) | privilege_flaws(self, true) | of_thread;
	if (call->op == ATTACH)
		return attach_flaws(file, self) | (file->flags & PMCPIN_WHOLE_CPU ? 0 : of_thread);
	if (call->op == CONFIGURE && is_whole(call))
		return REASON(THREAD_SETS) | REASON(CPU_BUSY);
	return attaches(call) ? of_thread : 0;
}

static void check_refusal(const struct call *call, const struct self *self, int error,
			  uint64_t allowed)
{
	const char *name = ops[call->op].name;
	struct pmcpin_request answer;

	if (error == -EBADF)
		return;
	if (call->op == UNKNOWN) {
		CHECK(error == -ENOTTY, "request %#x gave %d", call->command, error);
		return;
	}
	if (!ops[call->op].size) {
		CHECK(call->argument || allowed & (REASON(NO_BRANCHES) | REASON(NO_RING)) ?
			      error == -EINVAL :
			      error == -EPERM && allowed,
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
	if (1ULL << answer.reason & (REASON(NO_CPU) | REASON(CPU_TYPE) | REASON(CPU_BUSY) |
				     REASON(THREAD_SETS) | REASON(CPU_NOT_HELD))) {
		CHECK(answer.index < 0 ? !CPU_COUNT(&call->cpus) :
					 CPU_ISSET(answer.index, &call->cpus),
		      "%s blamed CPU %d", name, answer.index);
		answer.index = -1;
	}
	if (1ULL << answer.reason & (REASON(CPU_SETS) | REASON(NOT_HELD))) {
		CHECK(self->caller.cpu < 0 || answer.index == self->caller.cpu, "%s blamed CPU %d",
		      name, answer.index);
		answer.index = -1;
	}
	if (answer.reason == PMCPIN_REASON_BRANCH_FILTER) {
		CHECK((call->config.request.flags & ~machine.lbr.filters) >> answer.index & 1,
		      "%s blamed bit %d", name, answer.index);
		answer.index = -1;
	}
	CHECK(answer.index >= -1 && answer.index < PMCPIN_MAX_COUNTERS, "%s left index %d", name,
	      answer.index);
	allowed = answer.index < 0 ? allowed | call->flaws :
				     counter_reasons(call, self, answer.index);
	CHECK(allowed >> answer.reason & 1, "%s gave %s for counter %d; these fit: %#lx", name,
	      reasons[answer.reason].name, answer.index, allowed);
	outcomes->reasons[answer.reason]++;
}

static void check_info(const void *answer, size_t size, const struct self *self)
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

static void check_totals(const void *answer, struct file *file)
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
	outcomes->strays += !!(totals.disturbed & STRAYED);
	if (!(file->flags & PMCPIN_WHOLE_CPU))
		totals.disturbed &= ~(is_held(0) ? PMCPIN_DISTURBED_CPU_SET : STRAYED);
	CHECK(!totals.disturbed, "disturbed is %#x", totals.disturbed);
	for (unsigned int i = file->had_metrics ? totals.nr_counters : 0; i < PMCPIN_MAX_COUNTERS;
	     i++)
		CHECK(totals.values[i] < (i < totals.nr_counters ? 1ULL << 46 : 1),
		      "total %u of %u is %#llx", i, totals.nr_counters, totals.values[i]);
}

static void check_success(const struct call *call, struct file *file, const struct self *self,
			  uint64_t flaws)
{
	uint32_t known = ops[call->op].size, room = call->config.request.size;
	const unsigned char *bytes = call->argument;
	const char *name = ops[call->op].name;
	struct pmcpin_request answer;

	CHECK(call->op != UNKNOWN && !call->bad_pointer && (known || !call->argument),
	      "request %#x took the argument %p", call->command, call->argument);
	flaws |= call->flaws;
	for (unsigned int i = 0; !flaws && i < call->config.nr_counters; i++)
		flaws = call->counter_flaws[i] | privilege_flaws(self, counts_kernel(call, i));
	if (call->op == ATTACH)
		flaws |= attach_flaws(file, self);
	else if (attaches(call) && !is_whole(call))
		flaws |= thread_flaws(self);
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
	if (call->op == INFO)
		check_info(bytes, answer.size, self);
	if (call->op == TOTALS)
		check_totals(bytes, file);
	if (call->op == SNAPSHOT)
		check_snapshot(bytes, &self->recording);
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
	if (call->op == CONFIGURE)
		file->configured.maybe += step;
	if (attaches(call))
		file->attached.maybe += step;
	if (call->op == DESTROY)
		file->ended.maybe += step;
}

static void note_file(const struct call *call, struct file *file, const struct self *self)
{
	if (has_events(call))
		note_events(call, file);
	if (call->op == CONFIGURE) {
		file->flags = call->config.request.flags;
		file->max_inheritors = call->config.max_inheritors;
		file->cpus = call->cpus;
		file->configured.sure = true;
		outcomes->whole_cpu_sets += is_whole(call);
	}
	if (call->op == ATTACH || call->op == TOTALS || call->op == DRAIN || is_control(call)) {
		CHECK(file->configured.maybe, "%s worked on an empty set", ops[call->op].name);
		while (!file->configured.sure && file->configured.maybe)
			sched_yield();
	}
	CHECK(!is_control(call) || owns(self, file) || file->flags & PMCPIN_WHOLE_CPU,
	      "a non-owner's %s worked", ops[call->op].name);
	CHECK(call->op != DRAIN || file->samplers, "a set that only counts was drained");
	CHECK(!samplers_of(call) || file->ringed.maybe, "a set samples without a ring");
	if (attaches(call))
		file->attached.sure = true;
	if (call->op == DESTROY)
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
	} else if (owns(self, file) && (call->op == START || call->op == STOP)) {
		self->started = call->op == START;
		self->before_exec &= !self->started;
		self->unsure = false;
	} else if (call->op == DESTROY && self->set == file) {
		self->owner = false;
	}
}

void call_make(const struct call *call, int fd, struct file *file, struct self *self)
{
	uint64_t early = file->configured.sure			  ? 0 :
			 call->op == ATTACH || call->op == TOTALS ? REASON(ORDER) :
			 is_control(call)			  ? REASON(NOT_OWNER) :
								    0;
	bool may_be_busy = attaches(call) && self->set && !self->set->ended.sure;
	uint64_t certain = state_flaws(call, file, self, true);
	int error;

	if (call->op == DRAIN ? !file->configured.sure : samplers_of(call) && !file->ringed.sure)
		early |= REASON(NO_RING);
	for (unsigned int i = 0; has_events(call) && i < PMCPIN_MAX_COUNTERS; i++) {
		if (call->counters[i].flags & PMCPIN_COUNT_PRESET)
			file->had_preset = true;
		if (call->counters[i].ecx == PMCPIN_METRICS)
			file->had_metrics = true;
	}
	if (call->op == DESTROY && !call->argument && owns(self, file))
		file->owner_left = true;

	announce(call, file, 1);
	error = device_request(fd, call->command, call->argument);
	CHECK((error == -EBADF) == (file->read_only && !only_reads(call)), "%s gave %d",
	      ops[call->op].name, error);
	if (error) {
		announce(call, file, -1);
		check_refusal(call, self, error,
			      state_flaws(call, file, self, false) | early |
				      conflicts(call, file, self) |
				      (may_be_busy ? REASON(THREAD_BUSY) : 0));
		outcomes->failed[call->op]++;
		return;
	}

	if ((call->op == DESTROY || is_control(call)) && file->owner_left)
		certain = 0;
	if (may_be_busy && !self->set->ended.maybe && (self->owner || !self->unsure))
		certain |= REASON(THREAD_BUSY);
	note_file(call, file, self);
	check_success(call, file, self, certain);
	note_self(call, file, self);
	outcomes->succeeded[call->op]++;
}

bool is_counting(const struct self *self)
{
	return self->owner && self->started && !self->before_exec;
}

bool check_grant(const struct self *self)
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

bool has_strayed(int fd)
{
	struct pmcpin_totals totals;

	return !device_totals(fd, 0, &totals) && totals.disturbed & STRAYED;
}

void check_count(int fd, const struct self *self)
{
	const struct file *file = self->set;
	uint32_t count;

	if (!is_counting(self) || !file->first_event || file->first_type != self->caller.type ||
	    file->flags & (PMCPIN_NO_RDPMC | PMCPIN_WHOLE_CPU))
		return;
	count = count_turns(file->first.ecx, 100) - count_turns(file->first.ecx, 0);
	if (count != 100 * file->first_event->per_turn && has_strayed(fd)) {
		outcomes->strays++;
		return;
	}
	CHECK(count_is_turns(file->first_event, 100, count), "counter %#x", file->first.ecx);
	outcomes->measured++;
}

void check_page(const volatile struct pmcpin_page *page, struct file *file, const struct self *self)
{
	bool ended = file->ended.sure;
	uint32_t state = page->state;

	if (owns(self, file)) {
		/* Where it cannot count, a set that has been started stands still. */
		bool either =
			self->unsure || (is_counting(self) &&
					 page->disturbed & (PMCPIN_DISTURBED_CORE_TYPE | STRAYED));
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
