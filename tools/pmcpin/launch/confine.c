// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sched.h>
#include <string.h>

#include "by_perf.h"
#include "confine.h"
#include "node/holders.h"
#include "node/probe.h"
#include "node/sharing.h"
#include "userlib/core/error.h"
#include "util/cli.h"

#define LIST(cpus) (cpus_format(&(cpus)).text)

static const char none_held[] = "your cpuset has only CPU %s, which is left to perf; "
				"use a job or a cgroup with some of CPU %s";
static const char not_moved[] = "the command may run on CPU %s, which is not counted; "
				"to count it, give it as: taskset -c %s COMMAND";
static const char alone[] =
	"the command runs on CPU %d alone, since isolated CPUs balance no load; "
	"choose others of %s with taskset";

/*
 * Whether the affinity is the node's doing, and not that of taskset or a job scheduler. isolcpus=
 * leaves a process all ordinary CPUs, and systemd's CPUAffinity= those of init.
 */
static bool is_inherited(const struct sharing *sharing, const struct cpus *affinity,
			 const struct cpus *allowed)
{
	struct cpus quiet = quiet_cpus(), ordinary = cpus_without(allowed, &quiet), of_init = { 0 };
	struct cpus perfs = cpus_both(&ordinary, &sharing->perfs);

	sched_getaffinity(1, sizeof(of_init), (cpu_set_t *)&of_init);
	return cpus_cover(affinity, &ordinary) || cpus_cover(affinity, &perfs) ||
	       cpus_cover(affinity, &of_init);
}

static __attribute__((noreturn)) void refuse(const struct sharing *sharing,
					     const struct cpus *affinity, const struct cpus *usable)
{
	struct cpus allowed = probe_allowed_cpus(),
		    counted = cpus_both(affinity, &sharing->counted);
	struct pmcpin_error why;

	if (none_online(sharing))
		die("%s", none_online(sharing));
	if (cpus_count(usable))
		pmcpin_fail(&why, EINVAL,
			    cpus_count(&counted) ? PMCPIN_REASON_CPU_SETS : PMCPIN_REASON_NOT_HELD,
			    -1, "you chose CPU %s, which is %s; start pmcpin under taskset -c %s",
			    pmcpin_short_list(affinity).text,
			    !cpus_count(&counted)	   ? "left to perf" :
			    cpus_cover(&counted, affinity) ? "counted whole" :
							     "counted whole or left to perf",
			    pmcpin_short_list(usable).text);
	else if (!cpus_cover(&sharing->perfs, &allowed))
		pmcpin_fail(&why, EBUSY, PMCPIN_REASON_CPU_SETS, -1,
			    "whole-CPU sets count CPU %s, which leaves the command none; close one",
			    pmcpin_short_list(&sharing->counted).text);
	else
		pmcpin_fail(&why, EINVAL, PMCPIN_REASON_NOT_HELD, -1, none_held,
			    pmcpin_short_list(&allowed).text,
			    pmcpin_short_list(&sharing->held).text);
	complain_of_refusal(&why);
	exit(EXIT_UNMEASURED);
}

static struct cpus choose_cpus(const struct sharing *sharing, const struct cpus *affinity,
			       bool tell)
{
	struct cpus chosen = countable_cpus(sharing, affinity), isolated = isolated_cpus(),
		    balanced;
	const char *reason = "which no whole-CPU set counts";

	if (cpus_cover(&chosen, affinity))
		return chosen;
	if (!cpus_count(&chosen)) {
		struct cpus allowed = probe_allowed_cpus();

		chosen = countable_cpus(sharing, &allowed);
		if (!cpus_count(&chosen) || !sharing->by_cpu ||
		    !is_inherited(sharing, affinity, &allowed))
			refuse(sharing, affinity, &chosen);
	}

	/* Threads would pile up on one isolated CPU, in a program that believes it has them all. */
	balanced = cpus_without(&chosen, &isolated);
	if (!cpus_count(&balanced) && cpus_count(&chosen) > 1) {
		if (tell)
			complain(alone, cpus_next(&chosen, -1), LIST(chosen));
		return cpus_only(cpus_next(&chosen, -1));
	}
	if (cpus_count(&balanced))
		chosen = balanced;
	if (sharing->by_cpu)
		reason = cpus_count(&sharing->counted) ?
				 "which the module holds and no whole-CPU set counts" :
				 "which the module holds";
	if (tell && !(cpus_cover(&chosen, &sharing->held) && cpus_cover(affinity, &chosen)))
		complain("the command runs on CPU %s, %s", LIST(chosen), reason);
	return chosen;
}

/*
 * With cpus=, we take the first that our affinity or else our cpuset has: perf's ordinary CPUs,
 * other ordinary ones, or any. Returns false if we have to stay on those of @whole.
 */
static bool move_aside(const struct sharing *sharing, const struct cpus *affinity,
		       const struct cpus *whole)
{
	struct cpus quiet = quiet_cpus(), busy = cpus_either(&quiet, whole);
	struct cpus avoided[] = { cpus_either(&busy, &sharing->held), busy, *whole };
	struct cpus within[] = { *affinity, probe_allowed_cpus() };

	for (size_t i = 0; sharing->by_cpu && i < 2 * ARRAY_SIZE(avoided); i++) {
		struct cpus home = cpus_without(&within[i % 2], &avoided[i / 2]);

		if (cpus_count(&home) && move_to(home))
			return true;
	}
	move_to(*affinity);
	return false;
}

/* We go along, since the trials of the counters are made where we run. */
struct pmcpin_cpu *confine_to_perf(struct launch *launch, bool tell)
{
	struct sharing sharing = find_sharing();
	struct cpus affinity;

	if (!sharing.by_cpu)
		return describe_cpu_for_perf();
	affinity = get_affinity();
	launch->cpus = cpus_both(&affinity, &sharing.perfs);
	if (!cpus_count(&sharing.perfs))
		die("the module holds every CPU, so perf can count on none; use --backend module");
	if (!cpus_count(&launch->cpus) || !move_to(launch->cpus))
		die("the module holds CPU %s, not perf; use --backend module, or taskset -c %s",
		    LIST(affinity), LIST(sharing.perfs));
	if (tell && !cpus_cover(&launch->cpus, &affinity))
		complain("the command runs on CPU %s, which is left to perf", LIST(launch->cpus));
	return describe_cpu_for_perf();
}

struct pmcpin_cpu *confine_command(struct launch *launch, bool tell)
{
	struct pmcpin_cpu *cpu = must_describe_cpu(NULL);
	struct sharing sharing = find_sharing();
	struct cpus affinity;

	if (!sharing.by_cpu && !cpus_count(&sharing.counted))
		return cpu;
	affinity = get_affinity();
	launch->cpus = choose_cpus(&sharing, &affinity, tell);
	/* On a hybrid, the module answers for the type of core that its caller is confined to. */
	if (pmcpin_cpu_info(cpu)->cores[0].type && move_to(launch->cpus)) {
		pmcpin_cpu_free(cpu);
		cpu = must_describe_cpu(NULL);
	}
	move_aside(&sharing, &affinity, &(struct cpus){ 0 });
	return cpu;
}

void leave_held_cpus(struct launch *launch, const struct cpus *whole, bool tell)
{
	struct sharing sharing = find_sharing();
	struct cpus uncounted;

	if (!sharing.by_cpu)
		return;
	launch->cpus = get_affinity();
	uncounted = cpus_without(&launch->cpus, whole);
	/* Otherwise a refusal follows. */
	tell &= cpus_cover(&sharing.held, whole);
	if (!move_aside(&sharing, &launch->cpus, whole) && tell)
		complain("pmcpin counts itself too, since its cpuset has only CPUs that it counts");
	if (tell && cpus_count(&uncounted) && *launch->command &&
	    strcmp(basename(*launch->command), "taskset") != 0)
		complain(not_moved, LIST(uncounted), LIST(*whole));
}
