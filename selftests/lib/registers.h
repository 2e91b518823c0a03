/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The PMU's MSRs, found from CPUID without the module: on a hybrid, those of the type of
 * core that first asks. @cpu is an index, as in cpus.h.
 */
#ifndef SELFTESTS_REGISTERS_H
#define SELFTESTS_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

#include "machine.h"

#define REQUIRE_MSRS() \
	REQUIRE(in_test_machine() || !access("/dev/cpu/0/msr", R_OK), "needs root and msr.ko")

#define REQUIRE_MSR_WRITES()          \
	do {                          \
		REQUIRE_DISRUPTIVE(); \
		REQUIRE_MSRS();       \
	} while (0)

#define MAX_REGISTERS 64

/* One counter. A fixed one shares its control with the others. */
struct counter_registers {
	uint32_t ecx;
	uint32_t count, control; /* addresses */
	uint64_t field;		 /* its bits of the control */
	uint64_t enable;	 /* those of them without which it does not count */
	uint64_t running;	 /* a value of the field that counts user mode */
	uint64_t global;	 /* its bit of the global control */
};

struct pmu_registers {
	unsigned int nr, nr_general; /* general counters come first */
	uint32_t global, status;     /* addresses, or zero */
	struct counter_registers counters[MAX_REGISTERS / 2];
};

struct snapshot {
	uint64_t values[MAX_REGISTERS];
};

const struct pmu_registers *registers(void);
const struct counter_registers *registers_of(uint32_t ecx);

/* All ones if the MSR cannot be read. */
uint64_t register_value(unsigned int cpu, uint32_t msr);

/* Replace the bits in @mask, through msr_change(). */
bool register_update(unsigned int cpu, uint32_t msr, uint64_t mask, uint64_t value);

/* Have settings_restore() put every register back as it is now. No set may exist. */
bool registers_preserve(unsigned int cpu);

/* Read every register, and compare them with an earlier reading. Differences are logged. */
bool registers_save(unsigned int cpu, struct snapshot *snapshot);
bool registers_match(unsigned int cpu, const struct snapshot *snapshot);

/* Whether this is Broadwell with SMT off, whose PMC4 to 7 count nothing in user mode alone. */
bool registers_user_only_bug(void);

/* A peer's job: fill a struct perf_events with a pinned event for each counter that perf uses. */
long registers_fill_by_perf(void *events);

/* Have perf count on the caller's CPU with those, and leave. */
bool registers_use_by_perf(void);

#endif
