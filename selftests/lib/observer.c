// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "cpus.h"
#include "device.h"
#include "observer.h"

#define TURNS 10000

static int configured(struct pmcpin_config *config)
{
	int fd = device_open(), error;

	config->request.flags |= PMCPIN_DETACHED;
	error = fd < 0 ? fd : device_request(fd, PMCPIN_IOC_CONFIGURE, config);
	if (error)
		errx(1, "cannot make a set: %s, reason %u", strerror(-error),
		     config->request.reason);
	return fd;
}

int detached_set(const struct plan *plan, unsigned int flags, unsigned int max_inheritors)
{
	struct pmcpin_config config = device_config(plan->counters, plan->nr, flags);

	config.request.flags |= max_inheritors ? PMCPIN_INHERIT : 0;
	config.max_inheritors = max_inheritors;
	return configured(&config);
}

int detached_cpu_set(const struct plan *plan, unsigned int flags, unsigned int cpus)
{
	cpu_set_t mask = cpu_mask(cpus);
	struct pmcpin_config config = device_cpus_config(plan->counters, plan->nr, flags, &mask);

	return configured(&config);
}

static struct pmcpin_totals any_totals(int fd)
{
	struct pmcpin_totals totals;

	if (device_totals(fd, 0, &totals))
		err(1, "cannot read the totals");
	return totals;
}

struct pmcpin_totals totals_of(int fd)
{
	struct pmcpin_totals totals = any_totals(fd);

	if (totals.disturbed)
		errx(1, "the set is disturbed: %#x", totals.disturbed);
	return totals;
}

uint32_t disturbance_of(int fd)
{
	return any_totals(fd).disturbed;
}

enum pmcpin_state state_of(int fd)
{
	const volatile struct pmcpin_page *page = device_map(fd);
	enum pmcpin_state state;

	if (!page)
		err(1, "cannot map the page");
	state = page->state;
	device_unmap(page);
	return state;
}

bool counts_other_programs(int fd)
{
	const volatile struct pmcpin_page *page = in_test_machine() ? NULL : device_map(fd);
	bool whole = page && page->flags & PMCPIN_WHOLE_CPU;

	if (page)
		device_unmap(page);
	return whole;
}

static bool is_counted(int fd, const struct plan *plan, struct peer *peer)
{
	struct pmcpin_totals first = totals_of(fd), second, third;
	bool counted = true;

	peer_work_for(peer, plan->events[0], 0);
	second = totals_of(fd);
	peer_work_for(peer, plan->events[0], TURNS);
	third = totals_of(fd);

	for (unsigned int i = 0; i < plan->nr; i++) {
		uint64_t overhead = second.values[i] - first.values[i];

		counted &= count_is_turns(plan->events[i], TURNS,
					  third.values[i] - second.values[i] - overhead);
	}
	return counted;
}

bool work_is_counted(int fd, const struct plan *plan, struct peer *peer)
{
	return counts_other_programs(fd) ? IN_SOME_TRY(is_counted(fd, plan, peer)) :
					   is_counted(fd, plan, peer);
}

static bool is_ignored(int fd, struct peer *peer)
{
	struct pmcpin_totals before = totals_of(fd);

	peer_work(peer, TURNS);
	return totals_are(fd, &before);
}

bool work_is_ignored(int fd, struct peer *peer)
{
	return counts_other_programs(fd) ? IN_SOME_TRY(is_ignored(fd, peer)) : is_ignored(fd, peer);
}

bool totals_are(int fd, const struct pmcpin_totals *earlier)
{
	struct pmcpin_totals now = totals_of(fd);

	for (unsigned int i = 0; i < now.nr_counters; i++) {
		if (now.values[i] != earlier->values[i]) {
			fprintf(stderr, "# total %u went from %llu to %llu\n", i,
				earlier->values[i], now.values[i]);
			return false;
		}
	}
	return true;
}
