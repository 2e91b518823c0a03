// SPDX-License-Identifier: GPL-2.0
/* What the parts of the soak share: the phase, the record of what ran, and two checks. */
#include "soak.h"

const char *const action_names[NR_ACTIONS] = {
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
	[DID_STRAY] = "check: marked on perf's CPU",
	[DID_BYSTANDER_FAULTS] = "check: bystander faults",
	[DID_BYSTANDER_READS] = "check: bystander keeps rdpmc=2",
	[DID_PERF_REFUSED] = "check: perf is refused",
	[DID_SET_REFUSED] = "check: a set is refused",
	[DID_PERF_COUNTS] = "check: perf counts",
};

/* Where sysfs rdpmc stands, as the remainder of a count of its changes. */
enum rdpmc_state {
	RDPMC_CLOSED,
	RDPMC_OPENING,
	RDPMC_OPEN,
	RDPMC_CLOSING,
	NR_RDPMC_STATES
};

struct soak *soak;
const struct phase *phase;

void did(enum action action)
{
	soak->actions[action]++;
}

unsigned int soak_cpus(void)
{
	return nr_cpus() < SOAK_CPUS ? nr_cpus() : SOAK_CPUS;
}

bool undisturbed(int fd, struct pmcpin_totals *totals)
{
	uint32_t strays = sharing() ? PMCPIN_DISTURBED_NOT_HELD * phase->evicts : 0;
	int error = device_totals(fd, 0, totals);

	CHECK(!error && !totals->lost, "%s: error %d, %u lost", phase->name, error, totals->lost);
	CHECK(!(totals->disturbed & ~(phase->may_disturb | strays)), "%s: disturbed is %#x",
	      phase->name, totals->disturbed);
	if (totals->disturbed)
		did(DID_DISTURBED);
	return !totals->disturbed;
}

void check_bystander(void)
{
	unsigned int rdpmc_changes = soak->rdpmc_changes;
	bool faults = rdpmc_faults(0);

	if (rdpmc_changes != soak->rdpmc_changes ||
	    rdpmc_changes % NR_RDPMC_STATES == RDPMC_OPENING ||
	    rdpmc_changes % NR_RDPMC_STATES == RDPMC_CLOSING)
		return;
	CHECK(faults == (rdpmc_changes % NR_RDPMC_STATES == RDPMC_CLOSED),
	      "%s: a bystander's rdpmc %s", phase->name, faults ? "faults" : "works");
	did(faults ? DID_BYSTANDER_FAULTS : DID_BYSTANDER_READS);
}

int wait_for(pid_t child, int options)
{
	int status;

	CHECK(waitpid(child, &status, options) == child, "waitpid: %m");
	return status;
}
