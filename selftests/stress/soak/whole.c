// SPDX-License-Identifier: GPL-2.0
/* One set on all the CPUs, with the same event on two counters, under which the threads work. */
#include "plans.h"
#include "script.h"
#include "whole.h"

static struct {
	struct plan plan;
	int fd; /* zero while there is none */
} whole;

bool whole_is_open(void)
{
	return whole.fd;
}

void whole_begin(void)
{
	struct pmcpin_config config;
	cpu_set_t cpus;

	whole.plan = all_counters;
	whole.plan.nr = 2;
	place_event(&whole.plan, 0, general_event(random_bits()));
	place_event(&whole.plan, 1, whole.plan.events[0]);
	CHECK(!sched_getaffinity(0, sizeof(cpus), &cpus), "%m");
	config = device_cpus_config(whole.plan.counters, 2, PMCPIN_DETACHED, &cpus);
	whole.fd = device_open();
	CHECK(!device_request(whole.fd, PMCPIN_IOC_CONFIGURE, &config), "%s: reason %u",
	      phase->name, config.request.reason);
}

void whole_scenario(void)
{
	struct pmcpin_totals before, after;
	struct script script;
	uint64_t least, seen;

	script_init(&script, whole.fd);
	script.running = true;
	add_detours(&script, 16);
	least = script_count(&script, whole.plan.events[0]);

	undisturbed(whole.fd, &before);
	script_run(&script);
	if (!undisturbed(whole.fd, &after))
		return;
	seen = after.values[0] - before.values[0];
	CHECK(seen < 1ULL << 40 && (seen >= least || !emulated()), "%s: %lu, for at least %lu",
	      phase->name, seen, least);
}

void whole_end(void)
{
	struct pmcpin_totals totals;

	CHECK(!device_request(whole.fd, PMCPIN_IOC_STOP, NULL), "%s", phase->name);
	if (undisturbed(whole.fd, &totals)) {
		CHECK(count_is(whole.plan.events[0], totals.values[0], totals.values[1]), "%s",
		      phase->name);
		did(DID_WHOLE_CPU);
	}
	close(whole.fd);
	whole.fd = 0;
}
