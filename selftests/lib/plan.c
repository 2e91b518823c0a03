// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>

#include "device.h"
#include "observer.h"
#include "plan.h"
#include "rdpmc.h"
#include "registers.h"
#include "workload.h"

#define TURNS 10000

void plan_add(struct plan *plan, struct pmcpin_counter counter, const struct event *event,
	      unsigned int width)
{
	if (plan->nr == PMCPIN_MAX_COUNTERS)
		return;
	plan->counters[plan->nr] = counter;
	plan->events[plan->nr] = event;
	plan->masks[plan->nr++] = UINT64_MAX >> (64 - width);
}

void plan_add_general(struct plan *plan, unsigned int n, const struct event *event, uint64_t aux)
{
	struct pmcpin_counter counter = { PMCPIN_PMC(n), .config = event->config, .aux = aux };

	plan_add(plan, counter, event, device_core().general_width);
}

static int fill(struct plan *plan, struct pmcpin_core_info core, unsigned int first_event)
{
	*plan = (struct plan){ 0 };
	if (registers_user_only_bug())
		core.general &= 0xf;
	for (unsigned int n = 0; n < 32; n++) {
		const struct event *event = general_event(first_event + plan->nr);
		struct pmcpin_counter counter = { .ecx = PMCPIN_PMC(n), .config = event->config };

		if (core.general & ~core.general_withheld & 1U << n)
			plan_add(plan, counter, event, core.general_width);
	}
	plan->nr_general = plan->nr;

	for (unsigned int n = 0; fixed_event(n); n++) {
		struct pmcpin_counter counter = { .ecx = PMCPIN_FIXED(n) };

		if (core.fixed & ~core.fixed_withheld & 1U << n)
			plan_add(plan, counter, fixed_event(n), core.fixed_width);
	}
	return plan->nr_general ? 0 : -ENODEV;
}

int plan_all(struct plan *plan, unsigned int first_event)
{
	return fill(plan, device_common_core(), first_event);
}

int plan_whole_core(struct plan *plan, unsigned int first_event)
{
	return fill(plan, device_core(), first_event);
}

void plan_name_type(struct plan *plan, unsigned int type)
{
	for (unsigned int i = 0; i < plan->nr; i++)
		plan->counters[i].flags |= PMCPIN_COUNT_ON(type);
}

int plan_one(struct plan *plan, unsigned int event)
{
	int error = plan_all(plan, event);

	if (!error) {
		plan->nr = 1;
		plan->nr_general = 1;
	}
	return error;
}

MEASURED uint64_t count_turns(uint32_t ecx, unsigned long turns)
{
	uint64_t before = raw_rdpmc(ecx);

	workload(turns);
	return raw_rdpmc(ecx) - before;
}

void plan_work(const struct plan *plan, unsigned long turns)
{
	(plan->events[0]->work ?: workload)(turns);
}

static MEASURED uint64_t count_work(const struct plan *plan, uint32_t ecx, unsigned long turns)
{
	uint64_t before = raw_rdpmc(ecx);

	plan_work(plan, turns);
	return raw_rdpmc(ecx) - before;
}

bool plan_is_counting(const struct plan *plan)
{
	bool counting = plan->nr;

	for (unsigned int i = 0; i < plan->nr; i++) {
		uint32_t ecx = plan->counters[i].ecx;
		uint64_t count =
			(count_work(plan, ecx, TURNS) - count_work(plan, ecx, 0)) & plan->masks[i];

		if (!count_is_turns(plan->events[i], TURNS, count)) {
			fprintf(stderr, "# that was on counter %#x\n", ecx);
			counting = false;
		}
	}
	return counting;
}

bool plan_has_counted(const struct plan *plan, int fd, unsigned long turns)
{
	struct pmcpin_totals now = totals_of(fd);
	bool right = true, others = counts_other_programs(fd);

	for (unsigned int i = 0; i < plan->nr; i++) {
		const struct event *event = plan->events[i];

		right &= (others ? cpu_count_is_about :
				   count_is_about)(event, (uint64_t)turns * event->per_turn,
						   now.values[i]);
	}
	return right;
}

int plan_open(const struct plan *plan, struct pmcpin_set **set, uint64_t flags)
{
	struct pmcpin_error why;
	int error = pmcpin_open_raw(set, plan->counters, plan->nr, flags, &why);

	if (error)
		fprintf(stderr, "# %s\n", why.text);
	return error;
}
