/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the soak share: the phase, the record of what ran, and two checks. */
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
#include "lib/sharing.h"

/* Everything happens on this many CPUs at most, so that sets do meet. */
#define SOAK_CPUS 4

enum action {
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
	DID_STRAY,
	DID_BYSTANDER_FAULTS,
	DID_BYSTANDER_READS,
	DID_PERF_REFUSED,
	DID_SET_REFUSED,
	DID_PERF_COUNTS,
	NR_ACTIONS
};

extern const char *const action_names[NR_ACTIONS];

/* What is done to the machine for a while. */
struct phase {
	const char *name;
	void (*prepare)(void); /* before there is a set */
	void (*perturb)(void);
	uint32_t may_disturb; /* PMCPIN_DISTURBED_* */
	bool whole_cpus;      /* it is worth doing under a whole-CPU set too */
	bool freezes;	      /* a system call may be restarted */
	bool evicts;	      /* a thread may lose its affinity */
};

/* Shared with children. */
struct soak {
	atomic_ulong actions[NR_ACTIONS];
	atomic_uint rdpmc_changes;
};

extern struct soak *soak;
extern const struct phase *phase;

void did(enum action action);
unsigned int soak_cpus(void);

/* Fetches the totals. Returns whether they, and all that was read before, must be right. */
bool undisturbed(int fd, struct pmcpin_totals *totals);

/* The caller is in no set, so it has what the kernel gives everybody. */
void check_bystander(void);

int wait_for(pid_t child, int options);

#endif
