// SPDX-License-Identifier: GPL-2.0
/* pmcpin record as an ordinary user, on a machine with many more possible CPUs than online ones. */
#include <grp.h>
#include <sys/resource.h>

#include "lib/command.h"

#define RECORD	 "exec pmcpin record -e branches -c 1009 "
#define PARANOID "/proc/sys/kernel/perf_event_paranoid"
#define MLOCK_KB "/proc/sys/kernel/perf_event_mlock_kb"

#define REQUIRE_SPARE_CPUS()                                                      \
	REQUIRE(in_test_machine() && !device_pebs().reason &&                     \
			!shell("grep -qx 0-39 /sys/devices/system/cpu/possible"), \
		"needs PEBS, and 40 possible CPUs")

/* Returns the status of @command, run without CAP_IPC_LOCK under ulimit -l @kib. */
static int as_nobody(struct __test_metadata *_metadata, rlim_t kib, const char *command)
{
	struct stat device;
	int status;

	ASSERT_EQ(0, setting_change(PARANOID, "2"));
	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ kib << 10, RLIM_INFINITY }));
	ASSERT_EQ(0,
		  chmod(".", 0777) || stat(PMCPIN_DEVICE, &device) || chmod(PMCPIN_DEVICE, 0666));
	/* An exec drops the saved user. */
	EXPECT_EQ(0, setgroups(0, NULL) || setgid(NOBODY) || setresuid(NOBODY, NOBODY, 0));
	status = shell("%s 2>&1", command);
	ASSERT_EQ(0, setuid(0) || chmod(PMCPIN_DEVICE, device.st_mode));
	return status;
}

static void expect_perf_to_follow(struct __test_metadata *_metadata, rlim_t kib)
{
	EXPECT_EQ(0, as_nobody(_metadata, kib, RECORD "known-loop"));
	EXPECT_EQ(0, times_printed("ptrace")) TH_LOG("%s", printed);
	ASSERT_EQ(0, shell("exec pmcpin report pmcpin.data"));
	EXPECT_TRUE(shows("known-loop") && !times_printed("no name is given"));
}

TEST_F(command, offline_cpus_do_not_exhaust_locked_memory)
{
	REQUIRE_SPARE_CPUS();
	expect_perf_to_follow(_metadata, 8192);
}

/* The default before Linux 5.16. The ring is then too small for a short period. */
TEST_F(command, buffers_shrink_to_fit_a_low_limit)
{
	REQUIRE_SPARE_CPUS();
	EXPECT_EQ(0, as_nobody(_metadata, 64, "exec pmcpin record --follow=perf true"));
	EXPECT_TRUE(shows("wrote "));
}

TEST_F(command, lack_of_locked_memory_is_named)
{
	REQUIRE_SPARE_CPUS();
	ASSERT_EQ(0, setting_change(MLOCK_KB, "0"));
	EXPECT_EQ(125, as_nobody(_metadata, 64, "exec pmcpin record --follow=perf true"));
	EXPECT_TRUE(shows("locked memory") && shows("ulimit -l") && !times_printed("paranoid"));
	EXPECT_EQ(0, as_nobody(_metadata, 64, "exec pmcpin record true"));
	EXPECT_TRUE(shows("so ptrace did") && shows("ulimit -l") && !times_printed("paranoid"));
}

/* Its buffer is one of the small ones. */
TEST_F(command, cpu_that_comes_online_later_is_followed)
{
	REQUIRE_SPARE_CPUS();
	ASSERT_EQ(0, online_change(1, false));
	EXPECT_EQ(0, shell(RECORD "--follow=perf sh -c '%s; taskset 2 known-loop' 2>&1",
			   "echo 1 >/sys/devices/system/cpu/cpu1/online"));
	ASSERT_EQ(0, shell("exec pmcpin report -n 1 pmcpin.data"));
	EXPECT_TRUE(strstr(strstr(printed, "Hot functions") ?: "", " known-loop"))
	TH_LOG("%s", printed);
}

TEST_HARNESS_MAIN
