/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The CPUs that the program was allowed when it started, indexed from 0. On a hybrid outside
 * the test machine, only those of the first one's type.
 */
#ifndef SELFTESTS_CPUS_H
#define SELFTESTS_CPUS_H

#include <sched.h>
#include <unistd.h>

#include "machine.h"

unsigned int nr_cpus(void);

#define REQUIRE_TWO_CPUS() REQUIRE(nr_cpus() > 1, "needs two CPUs")

/* The kernel's number for a CPU. Here and below, @index wraps. */
int cpu_number(unsigned int index);
cpu_set_t cpu_only(unsigned int index);
cpu_set_t cpu_mask(unsigned int indices); /* a bit for each */

/* Move the calling thread there and keep it there. 0 or a negative errno. */
int cpu_pin(unsigned int index);
int cpu_unpin(void);

/* The PMCPIN_CPU_* of the core that the caller is on, by CPUID; zero unless it is hybrid. */
unsigned int cpu_type(void);

/* What CPUID leaf 0xA says; zero on AMD. */
unsigned int cpu_perfmon_version(void);

/* From now on, index the online CPUs of @type, or all for zero, and run on any of them. */
int cpus_choose(unsigned int type);

/* From now on, leave out the CPU that had the index 0. */
int cpus_drop_first(void);

/* Whether other programs leave a CPU alone for a while. The test machine has none. */
bool cpu_is_idle(unsigned int index);

#define REQUIRE_IDLE_CPU(index)                                                              \
	do {                                                                                 \
		const unsigned int index_ = (index);                                         \
		REQUIRE(in_test_machine() || !geteuid(), "needs root");                      \
		REQUIRE(cpu_is_idle(index_), "other programs keep CPU %d busy; use taskset", \
			cpu_number(index_));                                                 \
	} while (0)

bool may_try_again(unsigned int tries);

/*
 * For a check of a whole CPU's counts. On a real node another program may come there at any
 * time, so it gets a few tries; a fault of the module or the CPU would spoil them all.
 */
#define IN_SOME_TRY(condition)                              \
	({                                                  \
		unsigned int tries_ = 0;                    \
		bool met_;                                  \
		do {                                        \
			met_ = (condition);                 \
		} while (!met_ && may_try_again(++tries_)); \
		met_;                                       \
	})

/* If the machine may be disrupted, run in real time, so that few switches hide a fault. */
void cpu_hog(void);

#endif
