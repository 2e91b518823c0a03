// SPDX-License-Identifier: MIT
#include "sharing.h"
#include "sysroot.h"
#include "userlib/core/error.h"

struct sharing find_sharing(void)
{
	struct sharing sharing = { .held = node_cpus(PMCPIN_HELD_CPUS),
				   .counted = node_cpus(PMCPIN_COUNTED_CPUS) };
	struct cpus online = node_cpus(SYS_CPU "/online");

	sharing.by_cpu = cpus_count(&sharing.held);
	if (sharing.by_cpu)
		sharing.perfs = cpus_without(&online, &sharing.held);
	sharing.offline = cpus_without(&sharing.held, &online);
	sharing.held = cpus_both(&sharing.held, &online);
	sharing.counted = cpus_both(&sharing.counted, &online);
	return sharing;
}

const char *none_online(const struct sharing *sharing)
{
	static struct pmcpin_error why;

	pmcpin_fail(&why, 0, 0, -1, NONE_ONLINE, pmcpin_short_list(&sharing->offline).text);
	return sharing->by_cpu && !cpus_count(&sharing->held) ? why.text : NULL;
}

struct cpus countable_cpus(const struct sharing *sharing, const struct cpus *cpus)
{
	struct cpus rest = cpus_without(cpus, &sharing->counted);

	return sharing->by_cpu ? cpus_both(&rest, &sharing->held) : rest;
}

struct cpus isolated_cpus(void)
{
	struct cpus at_boot = node_cpus(SYS_CPU "/isolated");
	struct cpus by_cpuset = node_cpus("/sys/fs/cgroup/cpuset.cpus.isolated");

	return cpus_either(&at_boot, &by_cpuset);
}

struct cpus quiet_cpus(void)
{
	struct cpus isolated = isolated_cpus(), tickless = node_cpus(SYS_CPU "/nohz_full");

	return cpus_either(&isolated, &tickless);
}
