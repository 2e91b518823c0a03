/* SPDX-License-Identifier: GPL-2.0 */
/* Changing sysfs, sysctls and MSRs, and changing them back. */
#ifndef SELFTESTS_SETTINGS_H
#define SELFTESTS_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#define NMI_WATCHDOG "/proc/sys/kernel/nmi_watchdog"
#define HARVEST	     "/sys/module/pmcpin/parameters/harvest_seconds"
#define PERF_DEVICES "/sys/bus/event_source/devices/"

/* Each type of a hybrid's cores has this file, and all are one setting. */
#define SYSFS_RDPMC                                                         \
	(access(PERF_DEVICES "cpu", F_OK) ? PERF_DEVICES "cpu_core/rdpmc" : \
					    PERF_DEVICES "cpu/rdpmc")

/* All return 0 or a negative errno; a change gives -EPERM unless disruptive(). */
int setting_read(const char *path, char *text, size_t size); /* without the newline */
int setting_change(const char *path, const char *text);
int msr_read(int cpu, uint32_t msr, uint64_t *value);
int msr_change(int cpu, uint32_t msr, uint64_t value);

/* Whether the NMI watchdog is set to @text, or else this is a real node that has none. */
bool watchdog_change(const char *text);

/* Take the CPU with the kernel's number @cpu offline, or bring it back. */
int online_change(int cpu, bool online);

bool can_go_offline(int cpu);

#define REQUIRE_HOTPLUG(cpu)                                                            \
	do {                                                                            \
		REQUIRE_DISRUPTIVE();                                                   \
		REQUIRE(in_test_machine() || can_go_offline(cpu), "needs CPU hotplug"); \
	} while (0)

#define REQUIRE_SUSPEND() REQUIRE(in_test_machine(), "suspends only the test machine")

/* Suspend to RAM. Only the test machine is sure to be woken. */
int suspend_machine(void);

/*
 * Put back what any process of this program first found, last change first. Call it from
 * FIXTURE_TEARDOWN_PARENT(), which also runs after a crash. It runs once more when the
 * program exits, for a test that timed out. One thread at a time may change and restore.
 */
int settings_restore(void);

#endif
