// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "beside.h"
#include "cpus.h"
#include "rdpmc.h"
#include "settings.h"
#include "span.h"
#include "workload.h"

#define TURNS	   (SPAN_TURNS / 2)
#define EXEC_TURNS 1000000 /* far more than the dynamic loader does */

static const struct call no_call = { SYS_getppid };

/* What the owner shares with the thread that does the action. */
struct scene {
	atomic_bool begun;
	atomic_ulong rounds; /* the owner spins until it has done so many */
	int alarm;
	unsigned int cpu;
	bool (*action)(void *argument);
	void *argument;
	bool done;
	long result; /* of the owner's system call */
};

static bool succeeded(const char *what, int error)
{
	if (error)
		fprintf(stderr, "# %s: %s\n", what, strerror(-error));
	return !error;
}

bool span_open_plan(struct span *span, unsigned int cpu, uint64_t flags)
{
	span->cpu = cpu;
	span->stopped = false;
	return succeeded("pin", cpu_pin(cpu)) && !plan_open(&span->plan, &span->set, flags);
}

bool span_open(struct span *span, unsigned int cpu, uint64_t flags)
{
	return succeeded("plan", plan_all(&span->plan, 0)) && span_open_plan(span, cpu, flags);
}

bool span_stop(struct span *span)
{
	plan_work(&span->plan, TURNS);
	span->stopped = true;
	return succeeded("stop", pmcpin_stop(span->set)) &&
	       succeeded("read", pmcpin_read(span->set, span->at_stop, PMCPIN_MAX_COUNTERS));
}

static long make_call(const struct call *call)
{
	const long *args = call->args;

	return syscall(call->number, args[0], args[1], args[2], args[3], args[4], args[5]);
}

/* The counts are linear in the rounds, which it returns, whichever call succeeds. */
static MEASURED unsigned long measure(const struct plan *plan, const struct call *call,
				      struct scene *scene, uint64_t *counts)
{
	unsigned long rounds = 0;

	for (unsigned int i = 0; i < plan->nr; i++)
		counts[i] = raw_rdpmc(plan->counters[i].ecx);
	plan_work(plan, TURNS);
	scene->begun = true;
	scene->result = make_call(call);
	do {
		raw_rdpmc(plan->counters[0].ecx);
		plan_work(plan, TURNS);
	} while (++rounds < scene->rounds);
	for (unsigned int i = 0; i < plan->nr; i++)
		counts[i] = (raw_rdpmc(plan->counters[i].ecx) - counts[i]) & plan->masks[i];
	return rounds;
}

static bool play(struct span *span, const struct call *call, struct scene *scene)
{
	uint64_t one[PMCPIN_MAX_COUNTERS], two[PMCPIN_MAX_COUNTERS];
	const struct plan *plan = &span->plan;
	bool calibrated = true;
	unsigned long rounds;

	measure(plan, &no_call, &(struct scene){ .rounds = 1 }, one);
	measure(plan, &no_call, &(struct scene){ .rounds = 2 }, two);
	rounds = measure(plan, call, scene, span->seen);
	if (scene->result < 0)
		return succeeded("the owner's system call", -errno);

	for (unsigned int i = 0; i < plan->nr && !span->stopped; i++) {
		span->expected[i] = (one[i] + (rounds - 1) * (two[i] - one[i])) & plan->masks[i];
		calibrated &= count_is_about_turns(plan->events[i], 2 * TURNS, one[i]);
	}
	return calibrated;
}

static void *act(void *argument)
{
	struct scene *scene = argument;
	bool pinned = succeeded("pin", cpu_pin(scene->cpu));

	while (!scene->begun)
		sched_yield();
	scene->done = pinned && scene->action(scene->argument);
	scene->rounds = 0;
	eventfd_write(scene->alarm, 1);
	return NULL;
}

bool span_action(struct span *span, enum actor not_owner, bool (*action)(void *), void *argument)
{
	bool asleep = not_owner == WHILE_ASLEEP, played;
	struct scene scene = {
		.rounds = ULONG_MAX,
		.alarm = eventfd(0, EFD_CLOEXEC),
		.cpu = span->cpu + !asleep,
		.action = action,
		.argument = argument,
	};
	eventfd_t rung;
	struct call wait = { SYS_read, { scene.alarm, (long)&rung, sizeof(rung) } };
	pthread_t thread;

	if (scene.alarm < 0 || pthread_create(&thread, NULL, act, &scene))
		errx(1, "cannot start a thread");
	played = play(span, asleep ? &wait : &no_call, &scene);
	pthread_join(thread, NULL);
	close(scene.alarm);
	return played && scene.done;
}

static bool call_action(void *call)
{
	return make_call(call) >= 0 || succeeded("the other thread's system call", -errno);
}

bool span_call(struct span *span, enum actor actor, struct call call)
{
	if (actor == BY_OWNER)
		return play(span, &call, &(struct scene){ .rounds = 1 });
	return span_action(span, actor, call_action, &call);
}

bool span_write(struct span *span, enum actor actor, const char *path, uint32_t offset,
		const void *bytes, size_t size)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	struct call call = { SYS_pwrite64, { fd, (long)bytes, size, offset } };
	bool done;

	if (fd < 0)
		return succeeded(path, -errno);
	done = span_call(span, actor, call);
	close(fd);
	return done;
}

bool span_change(struct span *span, enum actor actor, const char *path, const char *text)
{
	char found[128];

	/* Writing what it holds enters the setting in the journal. */
	return succeeded(path,
			 setting_read(path, found, sizeof(found)) ?: setting_change(path, found)) &&
	       span_write(span, actor, path, 0, text, strlen(text));
}

bool span_change_msr(struct span *span, enum actor actor, uint32_t msr, uint64_t value)
{
	char path[32];

	snprintf(path, sizeof(path), "/dev/cpu/%d/msr", cpu_number(span->cpu));
	return disruptive() && span_write(span, actor, path, msr, &value, sizeof(value));
}

/* The checked read of a stopped set goes by the registers, and its totals by what was saved. */
static bool read_stopped(const struct span *span, uint64_t *counts)
{
	uint64_t totals[PMCPIN_MAX_COUNTERS];
	const struct plan *plan = &span->plan;
	bool agree = succeeded("totals", pmcpin_totals(span->set, totals, plan->nr, NULL)) &&
		     succeeded("read", pmcpin_read(span->set, counts, plan->nr));

	for (unsigned int i = 0; agree && i < plan->nr; i++)
		agree = count_is(plan->events[i], counts[i], totals[i]);
	return agree;
}

static bool stood_still(struct span *span)
{
	uint64_t still[PMCPIN_MAX_COUNTERS], later[PMCPIN_MAX_COUNTERS];
	const struct plan *plan = &span->plan;
	bool exact = read_stopped(span, still) && succeeded("start", pmcpin_start(span->set));

	plan_work(plan, TURNS);
	exact = exact && succeeded("stop", pmcpin_stop(span->set)) && read_stopped(span, later);
	for (unsigned int i = 0; exact && i < plan->nr; i++)
		exact = count_is(plan->events[i], span->at_stop[i], still[i]) &&
			count_is_about_turns(plan->events[i], TURNS, later[i] - still[i]);
	memcpy(span->at_stop, later, sizeof(later));
	return exact;
}

bool span_is_exact(struct span *span)
{
	uint64_t counts[PMCPIN_MAX_COUNTERS];
	bool exact = true;

	if (span->stopped)
		return stood_still(span);

	for (unsigned int i = 0; i < span->plan.nr; i++)
		exact &= count_is(span->plan.events[i], span->expected[i], span->seen[i]);
	return exact && plan_is_counting(&span->plan) &&
	       succeeded("stop", pmcpin_stop(span->set)) && read_stopped(span, counts) &&
	       succeeded("start", pmcpin_start(span->set));
}

bool span_survives_competitors(struct span *span, bool (*competitor)(void *), void *argument)
{
	bool exact = true;

	for (int move = 1; exact && move >= -1; move -= 2) {
		cpu_set_t next = cpu_only(span->cpu + move);
		struct call go = { SYS_sched_setaffinity, { 0, sizeof(next), (long)&next } };

		exact = span_action(span, WHILE_ASLEEP, competitor, argument) &&
			span_is_exact(span) && span_call(span, BY_OWNER, go) && span_is_exact(span);
		span->cpu += move;
	}
	return exact;
}

void span_exec(struct span *span, bool may_be_disturbed)
{
	const char *path = beside_test("kept-set");
	char fd[16], turns[16];

	snprintf(fd, sizeof(fd), "%d", pmcpin_fd(span->set));
	snprintf(turns, sizeof(turns), "%d", EXEC_TURNS);
	workload(EXEC_TURNS);
	execl(path, path, fd, turns, may_be_disturbed ? "disturbed" : NULL, NULL);
	err(1, "cannot execute %s", path);
}
