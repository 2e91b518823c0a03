// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "audit.h"
#include "cpus.h"
#include "plan.h"
#include "rdpmc.h"
#include "tally.h"
#include "workload.h"

#define EVENTS "instructions:u,instructions:k"
#define TURNS  100000
#define NAP    2000 /* microseconds */

struct errand {
	unsigned int cpu;
	bool (*action)(void *argument);
	void *argument;
	atomic_bool over;
};

/* @user and @kernel are the tally minus the count, which stays the same while that is exact. */
struct mark {
	uint32_t user, kernel, interrupts;
	uint64_t switches;
};

static void *run(void *argument)
{
	struct errand *errand = argument;
	bool done = !cpu_pin(errand->cpu) && errand->action(errand->argument);

	errand->over = true;
	return done ? errand : NULL;
}

static MEASURED struct mark mark_now(const struct pmcpin_set *set)
{
	const uint32_t user = pmcpin_ecx(set, 0), kernel = pmcpin_ecx(set, 1);
	const volatile struct pmcpin_page *page = pmcpin_page(set);
	struct tally tally;
	struct mark mark;

	do {
		tally = tally_now();
		mark = (struct mark){ tally.user - raw_rdpmc(user),
				      tally.kernel - raw_rdpmc(kernel), tally.interrupts,
				      page->tallies.switches };
	} while (tally_since(&tally).kernel);
	return mark;
}

static bool marks_agree(struct mark before, struct mark after)
{
	if (before.user == after.user && before.kernel == after.kernel)
		return true;
	fprintf(stderr, "# %d user and %d kernel instructions went uncounted\n",
		(int)(after.user - before.user), (int)(after.kernel - before.kernel));
	return false;
}

static bool loop_is_counted(uint32_t ecx)
{
	return count_is_turns(general_event(EVENT_INSTRUCTIONS), TURNS,
			      (uint32_t)(count_turns(ecx, TURNS) - count_turns(ecx, 0)));
}

/* The tallies are the CPU's, so across a switch only the loop shows what a thread should count. */
static bool audit(struct pmcpin_set *set, bool whole, struct errand *errand)
{
	const uint32_t pmis = tally_now().pmis, user = pmcpin_ecx(set, 0);
	bool exact = true, interrupted = false;
	struct mark before = mark_now(set);
	pthread_t thread;
	void *done;

	if (pthread_create(&thread, NULL, run, errand))
		errx(1, "cannot start a thread");
	while (exact && !(errand->over && interrupted)) {
		uint32_t count;
		struct mark after;

		usleep(NAP);
		if (!emulated()) {
			exact = whole ? IN_SOME_TRY(loop_is_counted(user)) : loop_is_counted(user);
			interrupted = true;
			continue;
		}
		before = whole ? before : mark_now(set);
		count = count_turns(user, TURNS) - count_turns(user, 0);
		after = mark_now(set);
		if (whole || before.switches == after.switches) {
			exact = marks_agree(before, after);
			interrupted |= before.interrupts != after.interrupts;
		}
		exact &= whole || count_is_turns(general_event(EVENT_INSTRUCTIONS), TURNS, count);
	}
	pthread_join(thread, &done);
	if (pmcpin_page(set)->disturbed || (emulated() && tally_now().pmis != pmis)) {
		fprintf(stderr, "# the set is marked %#x, and %u PMIs came\n",
			pmcpin_page(set)->disturbed, tally_now().pmis - pmis);
		exact = false;
	}
	return !pmcpin_close(set) && exact && done;
}

bool audit_thread(unsigned int cpu, bool (*action)(void *), void *argument)
{
	struct pmcpin_error why = { 0 };
	struct pmcpin_set *set;

	if (cpu_pin(cpu) || pmcpin_open(&set, EVENTS, 0, &why))
		errx(1, "cannot open a set: %s", why.text);
	return audit(set, false, &(struct errand){ cpu + 1, action, argument });
}

bool audit_whole_cpu(unsigned int cpu, bool (*action)(void *), void *argument)
{
	struct pmcpin_error why = { 0 };
	struct pmcpin_set *set;
	char list[16];

	snprintf(list, sizeof(list), "%d", cpu_number(cpu));
	if (cpu_pin(cpu) || pmcpin_open_cpus(&set, EVENTS, list, 0, &why))
		errx(1, "cannot open a set: %s", why.text);
	return audit(set, true, &(struct errand){ cpu + 1, action, argument });
}
