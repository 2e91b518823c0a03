// SPDX-License-Identifier: GPL-2.0
/* Random plans. On a hybrid they name the type of core that the soak started on. */
#include "plans.h"

#define NR_AUX_VALUES 7

struct plan all_counters;
static struct pmcpin_core_info core;
static struct event offcore[NR_AUX_VALUES]; /* by value, from 1 */

bool has_special_events(void)
{
	return emulated() && core.features & (PMCPIN_CORE_AUX | PMCPIN_CORE_PAIRS);
}

void place_event(struct plan *plan, unsigned int i, const struct event *event)
{
	plan->events[i] = event;
	plan->counters[i].config = event->config;
}

/* The first counter gets an auxiliary value, or is merged with the second. */
static void make_special(struct plan *plan)
{
	if (core.features & PMCPIN_CORE_PAIRS) {
		place_event(plan, 0, &flops_event);
		plan->masks[0] = UINT64_MAX;
		plan->counters[1].ecx = plan->counters[plan->nr_general - 1].ecx;
		if (plan->nr == plan->nr_general)
			plan->nr--;
	} else {
		plan->counters[0].aux = 1 + random_below(NR_AUX_VALUES);
		place_event(plan, 0, &offcore[plan->counters[0].aux - 1]);
	}
	did(DID_SPECIAL);
}

void random_plan(struct plan *plan)
{
	*plan = all_counters;
	plan->nr = 1 + random_below(plan->nr);
	for (unsigned int i = 0; i < plan->nr_general; i++)
		place_event(plan, i, general_event(random_bits()));
	if (has_special_events() && one_in(3))
		make_special(plan);
}

void plans_init(void)
{
	bool cove = cpu_perfmon_version() >= 5 && cpu_type() != PMCPIN_CPU_ATOM;

	CHECK(!plan_all(&all_counters, 0) && all_counters.nr_general >= 2, "too few counters");
	plan_name_type(&all_counters, cpu_type());
	core = device_core();
	for (unsigned int i = 0; i < NR_AUX_VALUES; i++)
		offcore[i] = aux_event(cove ? 0x012a : 0x01b7, i + 1);
}
