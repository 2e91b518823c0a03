/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The CPUs that the program was allowed when it started, indexed from 0. On a hybrid outside
 * the test machine, only those of the first one's type.
 */
#ifndef SELFTESTS_CPUS_H
#define SELFTESTS_CPUS_H

#include <sched.h>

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

/* If the machine may be disrupted, run in real time, so that few switches hide a fault. */
void cpu_hog(void);

#endif
