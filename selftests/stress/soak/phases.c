// SPDX-License-Identifier: GPL-2.0
/* What is done to the machine while sets count, and between two leases. */
#include <kselftest.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "lib/module.h"
#include "lib/perf.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "phases.h"

#define NR_TARGETS 4

void set_to(const char *path, const char *text)
{
	int error = setting_change(path, text);

	CHECK(!error, "writing %s to %s gave %d", text, path, error);
}

static void toggle_static_key(void)
{
	set_to("/proc/sys/kernel/sched_schedstats", soak->actions[DID_STATIC_KEY] % 2 ? "0" : "1");
	did(DID_STATIC_KEY);
}

static void toggle_rdpmc(void)
{
	set_to(SYSFS_RDPMC, soak->actions[DID_RDPMC_SETTING] % 2 ? "1" : "0");
	did(DID_RDPMC_SETTING);
}

/* Stays open until some bystander has tried it. */
static void open_rdpmc_to_all(void)
{
	unsigned long before = soak->actions[DID_BYSTANDER_READS];

	soak->rdpmc_changes++;
	set_to(SYSFS_RDPMC, "2");
	soak->rdpmc_changes++;
	do
		usleep(random_below(20000));
	while (soak->actions[DID_BYSTANDER_READS] == before);
	soak->rdpmc_changes++;
	toggle_rdpmc();
	soak->rdpmc_changes++;
}

static void replug_cpu(void)
{
	int cpu = cpu_number(1 + random_below(soak_cpus() - 1));
	int error = online_change(cpu, false) ?: online_change(cpu, true);

	CHECK(!error, "replugging CPU %d gave %d", cpu, error);
	did(DID_HOTPLUG);
}

void suspend_once(void)
{
	int error = suspend_machine();

	CHECK(!error, "suspending gave %d", error);
	did(DID_SUSPEND);
}

/* The selectors and counts of the first two counters. */
static uint32_t target(unsigned int n)
{
	const struct counter_registers *counter = &registers()->counters[n / 2];

	return n % 2 ? counter->count : counter->control;
}

static void clear_msr(unsigned int cpu, unsigned int n)
{
	int error = msr_change(cpu_number(cpu), target(n), 0);

	CHECK(!error, "writing MSR %#x gave %d", target(n), error);
}

/* So that what is restored afterwards is not some set's value. */
static void note_msrs(void)
{
	for (unsigned int cpu = 0; cpu < soak_cpus(); cpu++)
		for (unsigned int n = 0; n < NR_TARGETS; n++)
			clear_msr(cpu, n);
}

/* Goes on until some set has been hit. */
static void tamper(void)
{
	unsigned long before = soak->actions[DID_DISTURBED];

	do {
		clear_msr(random_below(soak_cpus()), random_below(NR_TARGETS));
		did(DID_TAMPER);
		usleep(random_below(10000));
	} while (soak->actions[DID_DISTURBED] == before);
}

const struct phase phases[] = {
	{ "idle" },
	{ "static keys", .perturb = toggle_static_key },
	{ "rdpmc 0 and 1", .perturb = toggle_rdpmc },
	{ "rdpmc 2", .perturb = open_rdpmc_to_all, .may_disturb = PMCPIN_DISTURBED_COUNTER },
	{ "hotplug", .perturb = replug_cpu, .whole_cpus = true, .evicts = true },
	{ "tampering", note_msrs, tamper, PMCPIN_DISTURBED_COUNTER | PMCPIN_DISTURBED_SELECTOR,
	  true },
	{ "suspend", .perturb = suspend_once, .whole_cpus = true, .freezes = true },
};

const unsigned int nr_phases = ARRAY_SIZE(phases);

void let_perf_count(const struct plan *plan)
{
	int nr_sets = device_nr_sets(), fd = device_open();
	int event = perf_open(plan->events[0]);
	struct pmcpin_config config = device_config(plan->counters, plan->nr, 0);
	int error = device_request(fd, PMCPIN_IOC_CONFIGURE, &config);

	CHECK(!nr_sets && event >= 0, "%d sets, and perf_event_open gave %d", nr_sets, event);
	CHECK(device_has(PMCPIN_FEATURE_STARVES_PERF) ?
		      !error :
		      error == -EBUSY && config.request.reason == PMCPIN_REASON_PMU_BUSY,
	      "error %d, reason %u", error, config.request.reason);
	if (error)
		did(DID_SET_REFUSED);
	close(fd);

	for (unsigned int cpu = 0; cpu < soak_cpus(); cpu++) {
		CHECK(!cpu_pin(cpu) && perf_is_counting(), "on CPU %d", cpu_number(cpu));
		did(DID_PERF_COUNTS);
	}
	close(event);
	cpu_unpin();
}

void reload_module(const struct plan *plan)
{
	int fd = device_open(), error;
	pid_t child = cpu_unpin() ? -1 : fork();

	CHECK(child >= 0, "fork: %m");
	if (!child) {
		CHECK(!device_configure(fd, plan->counters, plan->nr, 0), "cannot make a set");
		close(fd);
		raise(SIGSTOP);
		check_bystander();
		_exit(0);
	}
	CHECK(WIFSTOPPED(wait_for(child, WUNTRACED)), "the former owner did not stop");
	close(fd);

	error = module_unload() ?: module_load(sharing_parameters());
	kill(child, SIGCONT);
	CHECK(!error, "reloading gave %d", error);
	CHECK(!wait_for(child, 0), "the former owner failed");
	did(DID_RELOAD);
}
