/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the soak share: the phase, the record of what ran, and two verdicts. */
#ifndef SELFTESTS_SOAK_SOAK_H
#define SELFTESTS_SOAK_SOAK_H

#include <errno.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/plan.h"
#include "lib/rdpmc.h"
#include "lib/seeded.h"

/* Everything happens on this many CPUs at most, so that sets do meet. */
#define SOAK_CPUS 4

enum deed {
	DID_YIELD,
	DID_MIGRATE,
	DID_START,
	DID_STOP,
	DID_RESET,
	DID_CHANGE,
	DID_OWN_TOTALS,
	DID_OTHERS_TOTALS,
	DID_SIGNAL,
	DID_THREAD,
	DID_FORK,
	DID_EXEC_KEEP,
	DID_EXEC_LEAVE,
	DID_EXIT,
	DID_KILL,
	DID_PTRACE,
	DID_STATIC_KEY,
	DID_RDPMC_SETTING,
	DID_HOTPLUG,
	DID_SUSPEND,
	DID_TAMPER,
	DID_RELOAD,
	DID_SPECIAL,
	DID_NO_RDPMC,
	DID_RECORD,
	DID_EXACT_CHAIN,
	DID_EXACT_SAMPLES,
	DID_WHOLE_CPU,
	DID_EXACT_BARE,
	DID_EXACT_READ,
	DID_EXACT_TOTALS,
	DID_DISTURBED,
	DID_BYSTANDER_FAULTS,
	DID_BYSTANDER_READS,
	DID_PERF_REFUSED,
	DID_SET_REFUSED,
	DID_PERF_COUNTS,
	NR_DEEDS
};

static const char *const deed_names[NR_DEEDS] = {
	[DID_YIELD] = "yield",
	[DID_MIGRATE] = "migrate",
	[DID_START] = "start",
	[DID_STOP] = "stop",
	[DID_RESET] = "reset",
	[DID_CHANGE] = "change",
	[DID_OWN_TOTALS] = "totals from the owner",
	[DID_OTHERS_TOTALS] = "totals of a passed file",
	[DID_SIGNAL] = "read in a signal handler",
	[DID_THREAD] = "inherit in a thread",
	[DID_FORK] = "inherit in a child",
	[DID_EXEC_KEEP] = "exec, keeping the set",
	[DID_EXEC_LEAVE] = "exec, leaving the set",
	[DID_EXIT] = "exit without closing",
	[DID_KILL] = "SIGKILL",
	[DID_PTRACE] = "ptrace stop",
	[DID_STATIC_KEY] = "toggle a static key",
	[DID_RDPMC_SETTING] = "write sysfs rdpmc",
	[DID_HOTPLUG] = "take a CPU down and up",
	[DID_SUSPEND] = "suspend",
	[DID_TAMPER] = "overwrite an MSR",
	[DID_RELOAD] = "reload under a former owner",
	[DID_SPECIAL] = "auxiliary value, or pair",
	[DID_NO_RDPMC] = "set without rdpmc",
	[DID_RECORD] = "count while recording branches",
	[DID_EXACT_CHAIN] = "check: chain of branches",
	[DID_EXACT_SAMPLES] = "check: precise samples",
	[DID_WHOLE_CPU] = "check: whole CPUs",
	[DID_EXACT_BARE] = "check: bare reads",
	[DID_EXACT_READ] = "check: checked read",
	[DID_EXACT_TOTALS] = "check: totals",
	[DID_DISTURBED] = "check: disturbed, with cause",
	[DID_BYSTANDER_FAULTS] = "check: bystander faults",
	[DID_BYSTANDER_READS] = "check: bystander keeps rdpmc=2",
	[DID_PERF_REFUSED] = "check: perf is refused",
	[DID_SET_REFUSED] = "check: a set is refused",
	[DID_PERF_COUNTS] = "check: perf counts",
};

/* What is done to the machine for a while. */
struct phase {
	const char *name;
	void (*prepare)(void); /* before there is a set */
	void (*strike)(void);
	uint32_t may_disturb; /* PMCPIN_DISTURBED_* */
	bool whole_cpus;      /* it is worth doing under a whole-CPU set too */
	bool freezes;	      /* a system call may be restarted */
};

/* Where sysfs rdpmc stands, as the remainder of a count of its moves. */
enum gate {
	GATE_SHUT,
	GATE_OPENING,
	GATE_OPEN,
	GATE_SHUTTING,
	NR_GATES
};

/* Shared with children. */
static struct {
	atomic_ulong deeds[NR_DEEDS];
	atomic_uint gate;
} *soak;

static const struct phase *phase;

static void did(enum deed deed)
{
	soak->deeds[deed]++;
}

static unsigned int soak_cpus(void)
{
	return nr_cpus() < SOAK_CPUS ? nr_cpus() : SOAK_CPUS;
}

/* Fetches the totals. Returns whether they, and all that was read before, must be right. */
static bool undisturbed(int fd, struct pmcpin_totals *totals)
{
	int error = device_totals(fd, 0, totals);

	CHECK(!error && !totals->lost, "%s: error %d, %u lost", phase->name, error, totals->lost);
	CHECK(!(totals->disturbed & ~phase->may_disturb), "%s: disturbed is %#x", phase->name,
	      totals->disturbed);
	if (totals->disturbed)
		did(DID_DISTURBED);
	return !totals->disturbed;
}

/* The caller is in no set, so it has what the kernel gives everybody. */
static void check_bystander(void)
{
	unsigned int gate = soak->gate;
	bool faults = rdpmc_faults(0);

	if (gate != soak->gate || gate % NR_GATES == GATE_OPENING ||
	    gate % NR_GATES == GATE_SHUTTING)
		return;
	CHECK(faults == (gate % NR_GATES == GATE_SHUT), "%s: a bystander's rdpmc %s", phase->name,
	      faults ? "faults" : "works");
	did(faults ? DID_BYSTANDER_FAULTS : DID_BYSTANDER_READS);
}

static int wait_for(pid_t child, int options)
{
	int status;

	CHECK(waitpid(child, &status, options) == child, "waitpid: %m");
	return status;
}

#endif
