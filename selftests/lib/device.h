/* SPDX-License-Identifier: GPL-2.0 */
/* The ABI without the library. An int result is negative errno on failure. */
#ifndef SELFTESTS_DEVICE_H
#define SELFTESTS_DEVICE_H

#include <linux/pmcpin.h>
#include <linux/pmcpin/branches.h>
#include <sched.h>
#include <stdint.h>
#include <unistd.h>

#include "cpus.h"
#include "machine.h"

/* Why sets cannot be tested here, or NULL. The test machine has no excuse: there a test fails. */
const char *device_excuse(void);

#define REQUIRE_DEVICE() REQUIRE(!device_excuse(), "%s", device_excuse())

#define REQUIRE_WIDE() \
	REQUIRE(device_core().general_width > 32, "a narrow counter is read by a system call")

#define REQUIRE_CPUS_APART()                                                      \
	REQUIRE(nr_cpus() > 1 && !(device_core().features & PMCPIN_CORE_SIBLING), \
		"needs two CPUs that can be held apart")

int device_open(void);

/* Any request. @argument is NULL for START, STOP, RESET and DESTROY. */
int device_request(int fd, unsigned long request, void *argument);

/* The argument of CONFIGURE or CHANGE, for a test that alters it or reads the reason. */
struct pmcpin_config device_config(const struct pmcpin_counter *counters, unsigned int nr,
				   unsigned int flags);

/* The same for a whole-CPU set. It points to @cpus. */
struct pmcpin_config device_cpus_config(const struct pmcpin_counter *counters, unsigned int nr,
					unsigned int flags, const cpu_set_t *cpus);

int device_configure(int fd, const struct pmcpin_counter *counters, unsigned int nr,
		     unsigned int flags);
int device_change(int fd, const struct pmcpin_counter *counters, unsigned int nr);
int device_attach(int fd);
int device_totals(int fd, unsigned int flags, struct pmcpin_totals *totals);
int device_record(int fd, uint32_t filter); /* PMCPIN_BRANCHES_* */

/* NULL on failure. */
const volatile struct pmcpin_page *device_map(int fd);
int device_unmap(const volatile struct pmcpin_page *page);

/* These use a file of their own. */
int device_info(struct pmcpin_info *info);
int device_nr_sets(void);
bool device_has(uint64_t feature); /* PMCPIN_FEATURE_* */
struct pmcpin_lbr_info device_lbr(void);
struct pmcpin_pebs_info device_pebs(void);

/* The type of core that the caller is confined to, or else the first. Zeros on failure. */
struct pmcpin_core_info device_core(void);

/* The same, less the counters that another type lacks: those that rdpmc may be granted for. */
struct pmcpin_core_info device_common_core(void);

#endif
