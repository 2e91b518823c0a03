// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "cpus.h"
#include "module.h"
#include "perf.h"
#include "seeded.h"
#include "settings.h"
#include "sharing.h"

static pid_t perf_user;

bool sharing(void)
{
	return number_from("PMCPIN_TEST_SHARED", 0);
}

const char *sharing_parameters(void)
{
	static char text[300];

	if (!sharing())
		return module_parameters();
	snprintf(text, sizeof(text), "%s cpus=1-%d", module_parameters(), get_nprocs_conf() - 1);
	return text;
}

/* An event of any sort comes and goes on a held CPU, which may be offline. */
static void visit_held_cpu(void)
{
	struct perf_event_attr attr = { .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
					.pinned = one_in(2),
					.sample_period = one_in(2) ? 1 << 30 : 0 };
	int fd = perf_open_cpu(&attr, 1 + random_below(get_nprocs_conf() - 1));

	usleep(random_below(5000));
	if (fd >= 0)
		close(fd);
}

bool sharing_begin(void)
{
	if (!sharing())
		return true;
	if (cpu_number(0) || nr_cpus() < 3 || setting_change(NMI_WATCHDOG, "1") ||
	    module_unload() || module_load(sharing_parameters()))
		return false;

	perf_user = fork();
	if (perf_user)
		return perf_user > 0;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	CHECK(!cpu_pin(0), "%m");
	for (;;) {
		visit_held_cpu();
		CHECK(perf_is_counting(), "perf has miscounted on its own CPU");
	}
}

bool sharing_end(void)
{
	int status;

	return !perf_user || (!kill(perf_user, SIGKILL) &&
			      waitpid(perf_user, &status, 0) == perf_user && status == SIGKILL);
}
