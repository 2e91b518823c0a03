// SPDX-License-Identifier: GPL-2.0
/* The command and the library's refusals on a node that is shared by CPU. CPUs 2-3 are isolated. */
#include <pmcpin.h>
#include <sys/stat.h>

#include "kselftest_harness.h"
#include "lib/beside.h"
#include "lib/counts.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/json.h"
#include "lib/module.h"
#include "lib/printed.h"
#include "lib/settings.h"

#define STAT "pmcpin stat -e instructions "
#define JSON STAT "--json -o - "
/* Prints the command's CPUs, and then pmcpin's. */
#define WHERE \
	"sh -c 'echo on $(grep -h Cpus_allowed_list /proc/$$/status /proc/$PPID/status | cut -f2).'"
#define CPU3_ONLINE  "/sys/devices/system/cpu/cpu3/online"
#define GROUP	     "/sys/fs/cgroup/job"
#define STEP	     GROUP "/step"
#define IN_JOB(cpus) "echo " cpus " >" GROUP "/cpuset.cpus && echo $$ >" GROUP "/cgroup.procs && "

FIXTURE(shared) {
};

FIXTURE_SETUP(shared)
{
	char isolated[16] = "", *path;

	REQUIRE_DEVICE();
	REQUIRE_MODULE_FILE();
	setting_read("/sys/devices/system/cpu/isolated", isolated, sizeof(isolated));
	REQUIRE(in_test_machine() && !strcmp(isolated, "2-3"), "needs --smp 4 and isolcpus=2-3");
	ASSERT_LT(0, asprintf(&path, "%s:%s", beside_test(""), getenv("PATH")));
	ASSERT_EQ(0, setenv("PATH", path, 1));
	ASSERT_EQ(0, chdir("/tmp"));
}

FIXTURE_TEARDOWN_PARENT(shared)
{
	rmdir(STEP);
	rmdir(GROUP);
	EXPECT_EQ(0, settings_restore());
	EXPECT_EQ(0, module_restore());
}

static int hold(const char *parameters)
{
	return module_unload() ?: module_load(parameters) ?: setting_change(NMI_WATCHDOG, "1");
}

static int count_whole(struct pmcpin_set **set, const char *cpus, struct pmcpin_error *why)
{
	return pmcpin_open_cpus(set, "instructions", cpus, PMCPIN_DETACHED, why);
}

/* From one CPU, so that a hybrid knows the type of core. */
static bool open_fails_with(const char *words)
{
	struct pmcpin_error why;
	struct pmcpin_set *set;

	return !cpu_pin(0) && pmcpin_open(&set, "instructions", 0, &why) < 0 &&
	       strstr(why.text, words);
}

TEST_F(shared, the_command_goes_to_an_isolated_cpu_and_pmcpin_does_not)
{
	ASSERT_EQ(0, hold("cpus=isolated pebs=1"));
	EXPECT_EQ(0, shell(STAT WHERE " 2>&1"));
	EXPECT_TRUE(shows("runs on CPU 2 alone") && shows("on 2 0-1."));
	EXPECT_EQ(0, shell("pmcpin run -e instructions " WHERE " 2>&1"));
	EXPECT_TRUE(shows("on 2 0-1."));
	EXPECT_EQ(0, shell("pmcpin record -e branches -o shared.data " WHERE " 2>&1"));
	EXPECT_TRUE(shows("on 2 0-1."));

	/* Standard error has nothing but the JSON. */
	EXPECT_EQ(0, shell(STAT "--json known-loop 2>&1"));
	EXPECT_TRUE(json_has(printed, "", "{'complete':true,'affinity':'2','cpu':{'held':'2-3'}}"));
	EXPECT_TRUE(about_loops(first_count(), 1));
	EXPECT_TRUE(json_has(printed, "core_types", cpu_type() ? "'cpu_core'" : "null"));
}

TEST_F(shared, taskset_decides)
{
	ASSERT_EQ(0, hold("cpus=2-3"));
	EXPECT_EQ(0, shell("taskset -c 2-3 " STAT WHERE " 2>&1"));
	EXPECT_TRUE(shows("on 2-3 0-1."));
	EXPECT_EQ(0, times_printed("pmcpin:"));
	EXPECT_EQ(0, shell("taskset -c 3 " JSON "known-loop"));
	EXPECT_TRUE(about_loops(first_count(), 1));
	EXPECT_TRUE(json_has(printed, "core_types", cpu_type() ? "'cpu_atom'" : "null"));
	EXPECT_EQ(125, shell("taskset -c 1 " STAT "echo ran 2>&1"));
	EXPECT_TRUE(shows("CPU 1, which is left to perf; start pmcpin under taskset -c 2-3\n"));
	EXPECT_EQ(1, times_printed("\n"));

	EXPECT_EQ(0, shell(JSON "taskset -c 2 true 2>/dev/null"));
	EXPECT_EQ(125, shell(JSON "taskset -c 0 true 2>/dev/null"));
	EXPECT_TRUE(json_has(printed, "problems", "[{'code':'not-held'}]"));
	EXPECT_TRUE(shows("ran on perf's CPU 0-1; keep it on the held CPU 2-3"));
	EXPECT_TRUE(json_has(printed, "counters.0.value", "null"));
}

TEST_F(shared, under_perf_the_command_has_the_cpus_that_are_not_held)
{
	ASSERT_EQ(0, hold("cpus=0,2"));
	EXPECT_EQ(0, shell(STAT "--backend perf " WHERE " 2>&1"));
	EXPECT_TRUE(shows("runs on CPU 1, which is left to perf") && shows("on 1 1."));
	EXPECT_EQ(0, shell(JSON "--backend perf known-loop 2>/dev/null"));
	EXPECT_TRUE(about_loops(first_count(), 1) && json_has(printed, "affinity", "'1'"));
	EXPECT_EQ(125, shell("taskset -c 2 " STAT "--backend perf echo ran 2>&1"));
	EXPECT_TRUE(shows("holds CPU 2,") && shows("taskset -c 1,3\n"));
	EXPECT_EQ(125, shell("taskset -c 1 " JSON "--backend perf taskset -c 2 true 2>/dev/null"));
	EXPECT_TRUE(json_has(printed, "counters.0.value", "null"));
}

TEST_F(shared, a_cpuset_is_never_left)
{
	ASSERT_EQ(0, hold("cpus=2-3"));
	ASSERT_EQ(0, shell("echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control"));
	ASSERT_EQ(0, mkdir(GROUP, 0755));
	EXPECT_EQ(0, shell(IN_JOB("1,3") STAT WHERE " 2>&1"));
	EXPECT_TRUE(shows("runs on CPU 3, which the module holds") && shows("on 3 1."));
	EXPECT_EQ(125, shell(IN_JOB("0-1") STAT "echo ran 2>&1"));
	EXPECT_TRUE(shows("your cpuset has only CPU 0-1,") && shows("some of CPU 2-3\n"));
	EXPECT_EQ(1, shell(IN_JOB("0-1") "pmcpin check"));
	EXPECT_TRUE(shows("Counting FAILED: CPU 0-1 is left to perf"));
	EXPECT_EQ(2, shell(IN_JOB("0-1") "pmcpin check -C 2 2>&1"));
	EXPECT_TRUE(shows("some of CPU 2-3\n"));
	EXPECT_EQ(0, shell(IN_JOB("3") STAT "-C 3 true 2>&1"));
	EXPECT_TRUE(shows("pmcpin counts itself too"));
	/* A job's step has no cpuset of its own. */
	ASSERT_EQ(0, mkdir(STEP, 0755));
	ASSERT_EQ(0, shell("echo 0-1 >" GROUP "/cpuset.cpus; echo $PPID >" STEP "/cgroup.procs"));
	EXPECT_TRUE(open_fails_with("left to perf; use a job or a cgroup with some of CPU 2-3"));
	/* A container may have the tree anywhere. */
	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, shell("mount --move /sys/fs/cgroup /root"));
	EXPECT_TRUE(open_fails_with("left to perf; use a job or a cgroup with some of CPU 2-3"));
}

TEST_F(shared, the_command_avoids_cpus_that_are_counted_whole)
{
	struct pmcpin_set *set;

	ASSERT_EQ(0, count_whole(&set, "0", NULL));
	EXPECT_EQ(0, shell(STAT WHERE " 2>&1"));
	EXPECT_TRUE(shows("runs on CPU 1, which no whole-CPU set counts") && shows("on 1 0-1."));
	EXPECT_EQ(125, shell(JSON "taskset -c 0 true 2>/dev/null"));
	EXPECT_TRUE(has_problem("cpu-set"));
	ASSERT_EQ(0, pmcpin_close(set));

	ASSERT_EQ(0, hold("cpus=2"));
	ASSERT_EQ(0, count_whole(&set, "2", NULL));
	EXPECT_EQ(125, shell(STAT "echo ran 2>&1"));
	EXPECT_TRUE(shows("stat_shared_tes (%d); whole-CPU sets count CPU 2,", getpid()));
	EXPECT_TRUE(open_fails_with("could be counted; close one of them"));
	ASSERT_EQ(0, pmcpin_close(set));
}

TEST_F(shared, all_cpus_are_the_held_ones)
{
	ASSERT_EQ(0, hold("cpus=2-3"));
	EXPECT_EQ(0, shell(JSON "-a taskset -c 3 known-loop 2>remark"));
	EXPECT_TRUE(json_has(printed, "cpus", "'2-3'"));
	EXPECT_TRUE(about_loops(first_count(), 1));
	EXPECT_TRUE(show_file("remark") && shows("-a counts the held CPU 2-3,"));
	EXPECT_EQ(125, shell(STAT "-C 1-2 true 2>&1"));
	EXPECT_TRUE(shows("CPU 1 is left to perf") && shows("choose from 2-3\n"));
	EXPECT_EQ(125, shell(STAT "-C 7 true 2>&1"));
	EXPECT_TRUE(shows("CPU 7 is not online; choose from 2-3\n"));
	EXPECT_EQ(0, shell(STAT "-C 2 true 2>&1"));
	EXPECT_TRUE(shows("on CPU 0-1, which is not counted;") && shows("taskset -c 2 COMMAND\n"));
}

TEST_F(shared, pmcpin_leaves_the_cpu_that_it_counts)
{
	ASSERT_EQ(0, hold("cpus=1"));
	EXPECT_EQ(0, shell("taskset -c 1 " STAT "-C 1 " WHERE " 2>&1"));
	EXPECT_TRUE(shows("on 1 0."));
	EXPECT_EQ(0, times_printed("pmcpin:"));
}

TEST_F(shared, an_offline_cpu_is_named_as_the_cause)
{
	static const char *const commands[] = { STAT "true", STAT "-a true", STAT "-C 3 true",
						"pmcpin check", "pmcpin check -C 3" };
	static const char cure[] = "cpus= is online; bring one of CPU 3 online";

	ASSERT_EQ(0, hold("cpus=3"));
	ASSERT_EQ(0, setting_change(CPU3_ONLINE, "1"));
	EXPECT_EQ(125, shell(STAT "sh -c 'echo 0 >" CPU3_ONLINE "' 2>&1"));
	EXPECT_TRUE(shows("CPU 3 went offline"));
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		EXPECT_NE(0, shell("%s 2>&1", commands[i]));
		EXPECT_TRUE(shows("%s", cure));
	}
	EXPECT_TRUE(open_fails_with(cure));
}

TEST_F(shared, the_cure_for_interrupts_works_as_printed)
{
	ASSERT_EQ(0, hold("cpus=1"));
	ASSERT_EQ(0, shell("echo 1 >/proc/irq/4/smp_affinity_list; echo >/dev/ttyS0; sleep 1"));
	EXPECT_EQ(0, shell("pmcpin check | sed -n 's/.*irqbalance, then: //p' >cure"));
	EXPECT_EQ(0, shell("test -s cure && sh -e cure && pmcpin check"));
	EXPECT_TRUE(shows("\nok irq "));
}

TEST_F(shared, the_library_names_the_cpus_that_would_do)
{
	struct pmcpin_set *set, *whole;
	struct pmcpin_error why;

	ASSERT_EQ(0, hold("cpus=1-3"));
	ASSERT_EQ(0, count_whole(&whole, "1", NULL));
	for (int cpu = 0; cpu < 2; cpu++) {
		ASSERT_EQ(0, cpu_pin(cpu));
		EXPECT_GT(0, pmcpin_open(&set, "instructions", 0, &why));
		EXPECT_EQ(cpu ? PMCPIN_REASON_CPU_SETS : PMCPIN_REASON_NOT_HELD, why.reason);
		EXPECT_NE(NULL, strstr(why.text, "taskset -c 2-3 COMMAND"));
	}
	ASSERT_EQ(0, pmcpin_close(whole));
}

TEST_F(shared, info_and_check_say_whose_the_cpus_are)
{
	struct pmcpin_set *set;

	ASSERT_EQ(0, hold("cpus=2-3"));
	ASSERT_EQ(0, count_whole(&set, "2", NULL));
	EXPECT_EQ(0, shell("pmcpin info --json"));
	EXPECT_TRUE(json_has(printed, "cpu", "{'held':'2-3','left_to_perf':'0-1','counted':'2'}"));
	EXPECT_TRUE(json_has(printed, "watchdog", "null"));
	EXPECT_EQ(0, shell("pmcpin check"));
	EXPECT_TRUE(shows("ok watchdog the NMI watchdog is on,") && shows("\nok perf "));
	EXPECT_TRUE(shows("A known loop on CPU 3,"));
	ASSERT_EQ(0, pmcpin_close(set));
	EXPECT_EQ(0, shell("pmcpin info --json"));
	EXPECT_TRUE(json_has(printed, "lease", "{'held':true,'sets':0}"));
}

TEST_HARNESS_MAIN
