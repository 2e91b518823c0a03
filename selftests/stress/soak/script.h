/* SPDX-License-Identifier: GPL-2.0 */
/* Random sequences of system calls for workload_hooked(), and what a set counts of them. */
#ifndef SELFTESTS_SOAK_SCRIPT_H
#define SELFTESTS_SOAK_SCRIPT_H

#include "lib/workload.h"
#include "soak.h"

#define MAX_HOOKS 64
#define MAX_TURNS 3000

struct script {
	struct hook hooks[MAX_HOOKS];
	unsigned int nr;
	unsigned long turns;
	int fd;
	bool running;
	unsigned int copies; /* the processes that run the next round */
	uint64_t counted;    /* rounds, by all of them, since the last reset */
	cpu_set_t cpus[SOAK_CPUS];
	struct pmcpin_totals totals;
};

/* For a stopped set whose counts are zero. */
void script_init(struct script *script, int fd);

/* A round ends with its hook, so it counts if the set was running before. */
void add_hook(struct script *script, enum action action, struct hook hook);

void add_start(struct script *script);
void add_detours(struct script *script, unsigned int most);

/* What an owner may do, from a start to a stop. */
void add_session(struct script *script);

void add_signal(struct script *script, int number);

/* Parent and child both go on with the script. */
void add_fork(struct script *script);

void add_exit(struct script *script);
void script_run(const struct script *script);
uint64_t script_count(const struct script *script, const struct event *event);

#endif
