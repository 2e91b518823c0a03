// SPDX-License-Identifier: MIT
#include <sched.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "follow.h"
#include "node/probe.h"
#include "node/sharing.h"

#define FASTEST_MARKER_NS 30
#define SPARE_FILES	  16

static struct {
	bool known;
	struct cpus affinity, allowed, ordinary, reserved, home;
} ours;

void find_rings(struct finder *finder, bool forced)
{
	uint64_t start = monotonic_ns();
	size_t old = 0, kept = 0;
	char **names;

	if (!forced && start < finder->due)
		return;
	names = list_rings(finder->folder);
	finder->due = start + 10 * (monotonic_ns() - start);
	if (!names)
		return;
	finder->nr_waiting = 0;
	for (char **name = names; *name; name++) {
		while (old < finder->nr_taken && strverscmp(finder->taken[old], *name) < 0)
			old++;
		if ((old < finder->nr_taken && !strcmp(finder->taken[old], *name)) ||
		    finder->take(finder->data, *name)) {
			names[kept++] = *name;
		} else {
			finder->nr_waiting++;
			free(*name);
		}
	}
	names[kept] = NULL;
	free_list(finder->taken);
	finder->taken = names;
	finder->nr_taken = kept;
}

uint64_t longest_sleep(uint64_t capacity)
{
	return MAX(NS_PER_MS, MIN(capacity * FASTEST_MARKER_NS ?: UINT64_MAX, 10 * NS_PER_MS));
}

size_t files_for_rings(void)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	getrlimit(RLIMIT_NOFILE, &limit);
	return MAX(limit.rlim_cur, SPARE_FILES + 2) - SPARE_FILES;
}

static void find_our_cpus(void)
{
	struct cpus quiet, held;

	if (ours.known)
		return;
	quiet = quiet_cpus();
	held = find_sharing().held;
	ours.known = true;
	ours.affinity = get_affinity();
	ours.home = ours.affinity;
	ours.allowed = probe_allowed_cpus();
	ours.reserved = cpus_either(&quiet, &held);
	ours.ordinary = cpus_without(&ours.allowed, &quiet);
}

void add_pinned_cpus(struct cpus *pinned, uint32_t tid)
{
	struct cpus its = { 0 };

	find_our_cpus();
	if (!sched_getaffinity((pid_t)tid, sizeof(its), (cpu_set_t *)&its) &&
	    (cpus_count(&its) == 1 || !cpus_cover(&its, &ours.ordinary)))
		*pinned = cpus_either(pinned, &its);
}

void keep_off(const struct cpus *pinned)
{
	struct cpus avoided[3] = { 0 };

	find_our_cpus();
	avoided[0] = cpus_either(pinned, &ours.reserved);
	avoided[1] = *pinned;
	avoided[2] = ours.reserved;
	for (size_t i = 0; i < 2 * ARRAY_SIZE(avoided); i++) {
		struct cpus home =
			cpus_without(i % 2 ? &ours.allowed : &ours.affinity, &avoided[i / 2]);

		if (cpus_count(&home) &&
		    (!memcmp(&home, &ours.home, sizeof(home)) || move_to(home))) {
			ours.home = home;
			return;
		}
	}
}

bool is_time_to_move(void)
{
	static uint64_t due;
	uint64_t now = monotonic_ns();

	if (now < due)
		return false;
	due = now + 100 * NS_PER_MS;
	return true;
}
