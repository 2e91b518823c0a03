// SPDX-License-Identifier: GPL-2.0
/* pmcpin check's advice, on mock nodes. Run it from the top of the tree. */
#include <pmcpin.h>
#include <stdlib.h>

#include "../lib/json.h"
#include "../lib/printed.h"
#include "kselftest_harness.h"

#define CHECK	  "build/bin/pmcpin check --sysroot $T"
#define CPU	  "sys/devices/system/cpu"
#define NR_TOPICS 14

/* Runs its argument in the mock node. "put FILE TEXT" writes; "holds PID NAME PATH" opens. */
#define EDIT(script)                                                                            \
	shell("cd $T && put() { mkdir -p \"${1%%/*}\" && printf '%%b\\n' \"$2\" >\"$1\"; } && " \
	      "holds() { put proc/$1/comm \"$2\" && mkdir -p proc/$1/fd && "                    \
	      "ln -s \"$3\" proc/$1/fd/${4:-3}; } && set -e && %s",                             \
	      script)

/* Four cores, of which two are set aside. */
static const char fit_node[] =
	"put proc/cpuinfo 'vendor_id\\t: GenuineIntel\\ncpu family\\t: 6\\n"
	"model name\\t: Mock CPU\\nmodel\\t\\t: 85\\nstepping\\t: 4\\nmicrocode\\t: 0x2007006\\n"
	"flags\\t\\t: fpu not_hypervisor tsc';"
	"put proc/sys/kernel/osrelease 6.12.0-mock; put proc/sys/kernel/nmi_watchdog 0;"
	"put dev/pmcpin; mkdir -p sys/module/pmcpin; put sys/module/pmcpin/version $VERSION;"
	"put sys/bus/event_source/devices/cpu/rdpmc 1;"
	"put sys/kernel/security/lockdown '[none] integrity confidentiality';"
	"holds 1 init /dev/null;"
	"put proc/irq/9/effective_affinity_list 1; put proc/irq/9/smp_affinity_list 0-3;"
	"mkdir -p " CPU "; cd " CPU ";"
	"put ./online 0-3; put ./isolated 2-3; put ./nohz_full 2-3; put intel_pstate/no_turbo 1;"
	"for n in 0 1 2 3; do put cpu$n/topology/thread_siblings_list $n;"
	"put cpu$n/cpufreq/scaling_governor performance; done";

FIXTURE(node) {
	char path[32];
};

FIXTURE_SETUP(node)
{
	ASSERT_NE(NULL, mkdtemp(strcpy(self->path, "/tmp/pmcpin-XXXXXX")));
	setenv("T", self->path, 1);
	setenv("VERSION", pmcpin_version(), 1);
	ASSERT_EQ(0, EDIT(fit_node));
}

FIXTURE_TEARDOWN(node)
{
	EXPECT_EQ(0, shell("chmod -R u+rwX %s && rm -r %s", self->path, self->path));
}

TEST_F(node, fit_one_gets_no_advice)
{
	ASSERT_EQ(0, shell(CHECK));
	EXPECT_EQ(NR_TOPICS, times_printed("\nok "));
	EXPECT_EQ(0, times_printed("fix:"));
	EXPECT_TRUE(shows("CPU: Mock CPU\nGenuineIntel family 6, model 85, stepping 4, %s",
			  "microcode 0x2007006\n"));
	EXPECT_TRUE(shows("for measuring on CPU 2-3:"));
	EXPECT_TRUE(shows("Nothing was counted"));
}

#define WATCHDOG(state) \
	"put proc/sys/kernel/nmi_watchdog 1; put sys/class/misc/pmcpin/watchdog " state

#define IRQ(n, asked, effective)                           \
	"put proc/irq/" #n "/smp_affinity_list " asked ";" \
	"put proc/irq/" #n "/effective_affinity_list " effective ";"

static const struct fault {
	const char *edit, *finding, *fix;
} faults[] = {
	{ "rm -r sys/module dev", "module not loaded; pmcpin stat --backend perf ",
	  "modprobe pmcpin" },
	{ "rm -r sys/module dev sys/bus", "module not loaded, and", "use Intel or AMD" },
	{ "put sys/module/pmcpin/version 0.0.0", "module version 0.0.0,", "install both" },
	{ "rm dev/pmcpin", "permissions /dev/pmcpin is missing", "in a container" },
	{ "put proc/sys/kernel/nmi_watchdog 1", "watchdog ", "sysctl kernel.nmi_watchdog=0" },
	{ WATCHDOG("running"), "watchdog the NMI watchdog is on, and holds", "sysctl kernel.nmi_" },
	{ WATCHDOG("absent"),
	  "watchdog the NMI watchdog is dead: ", "sysctl kernel.nmi_watchdog=0;" },
	{ WATCHDOG("stalled"), "is dead, and blocks pmcpin: ", "sysctl kernel.nmi_watchdog=0;" },
	{ "holds 20 rr 'anon_inode:[perf_event]'; holds 20 rr 'anon_inode:[perf_event]' 4;"
	  "holds 100 perf 'anon_inode:[perf_event]'; holds 30 sh 'anon_inode:[eventfd]'",
	  "perf perf events are held by rr (20), perf (100)\n", "end those" },
	{ "holds 7 mapper /dev/null; put proc/7/maps '1-2 r--s 0 00:0f 9  anon_inode:[perf_event]'",
	  "perf perf events are held by mapper (7)\n", "end those" },
	{ "put proc/8/comm zombie; mkdir -p proc/8/fd proc/8/task/9/fd;"
	  "ln -s /dev/cpu/0/msr proc/8/task/9/fd/3",
	  "msr /dev/cpu/*/msr is held by zombie (8)\n", "end those" },
	{ "holds 5 'pcm\\033[2J' /dev/cpu/12/msr; holds 6 cpuid /dev/cpu/0/cpuid",
	  "msr /dev/cpu/*/msr is held by pcm\\x1b[2J (5)\n", "end those" },
	{ "for n in $(seq 10 19); do holds $n w /dev/cpu/0/msr; done", "w (17) and 2 more\n",
	  "end" },
	{ "put sys/bus/event_source/devices/cpu/rdpmc 2", "rdpmc all may read", "echo 1 >/sys/" },
	{ "put sys/kernel/security/lockdown 'none integrity [confidentiality]'",
	  "lockdown confidentiality", "count user mode only" },
	{ "put proc/cpuinfo 'flags : fpu hypervisor'", "hypervisor this is a guest", "use bare" },
	{ "put " CPU "/cpu3/topology/thread_siblings_list 1,3", "smt CPUs 1,3 ", "echo off >/sys" },
	{ "put " CPU "/isolated 3", "isolation the scheduler puts other tasks on CPU 2\n",
	  "boot with isolcpus=managed_irq,domain,2-3\n" },
	{ "put " CPU "/nohz_full '(null)'", "nohz_full the timer", "boot with nohz_full=2-3\n" },
	{ "rm " CPU "/nohz_full", "nohz_full the timer", "boot a CONFIG_NO_HZ_FULL kernel" },
	{ IRQ(24, "0-3", "3") "put proc/irq/130/smp_affinity_list 0-2",
	  "irq CPU 2-3 takes IRQ 24, 130\n",
	  "stop irqbalance, then: for n in 24 130; do echo 0-1 >/proc/irq/$n/smp_affinity_list;" },
	/* The timer's, a managed one, one that has never come, and one that is about to move. */
	{ IRQ(0, "2", "2") IRQ(5, "2", "2") IRQ(6, "2", "2")
		  IRQ(7, "0-1",
		      "2") "chmod 444 proc/irq/5/smp*; put sys/kernel/irq/6/per_cpu_count 0,0,0,0;"
			   "put sys/kernel/irq/5/per_cpu_count 0,0,10,0",
	  "irq CPU 2-3 takes IRQ 0, 5\n", "boot with isolcpus=managed_irq," },
	{ "put " CPU "/cpu3/cpufreq/scaling_governor powersave", "governor powersave varies",
	  "cpupower -c 3 frequency-set -g performance" },
	{ "put " CPU "/intel_pstate/no_turbo 0", "turbo on", "echo 1 >/" CPU "/intel_pstate/no_" },
	{ "rm -r " CPU "/intel_pstate; put " CPU "/cpufreq/boost 1", "turbo on",
	  "echo 0 >/" CPU "/cpufreq/boost" },
};

TEST_F(node, each_fault_gets_its_fix_and_no_other)
{
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		ASSERT_EQ(0, shell("rm -r %s/*", self->path));
		ASSERT_EQ(0, EDIT(fit_node));
		ASSERT_EQ(0, EDIT(faults[i].edit));
		EXPECT_EQ(0, shell(CHECK));
		EXPECT_TRUE(shows("%s", faults[i].finding));
		EXPECT_TRUE(shows("\nfix: %s", faults[i].fix));
		EXPECT_EQ(1, times_printed("\nadvice "))
		TH_LOG("after: %s", faults[i].edit);
	}
}

TEST_F(node, watchdog_that_needs_no_counter_may_stay_on)
{
	ASSERT_EQ(0, EDIT(WATCHDOG("counterless")));
	ASSERT_EQ(0, shell(CHECK));
	EXPECT_TRUE(shows("ok watchdog "));
}

TEST_F(node, shared_one_keeps_perf_and_its_watchdog)
{
	ASSERT_EQ(0, EDIT("put sys/module/pmcpin/parameters/cpus 3-4;"
			  "put sys/class/misc/pmcpin/counted_cpus 3;"
			  "holds 20 agent 'anon_inode:[perf_event]';" WATCHDOG("running")));
	ASSERT_EQ(0, shell(CHECK));
	EXPECT_EQ(0, times_printed("fix:"));
	EXPECT_TRUE(shows("Held: 3, for pmcpin alone\nperf's: 0-2\nCounted: 3, "));
	EXPECT_TRUE(shows("for measuring on CPU 3:"));
	ASSERT_EQ(0, shell(CHECK " --json"));
	EXPECT_TRUE(json_has(printed, "cpu", "{'held':'3','left_to_perf':'0-2','counted':'3'}"));

	ASSERT_EQ(0, EDIT(WATCHDOG("paused")));
	ASSERT_EQ(0, shell(CHECK));
	EXPECT_TRUE(shows("ok watchdog the NMI watchdog is on, but paused"));
	ASSERT_EQ(0, EDIT(WATCHDOG("absent")));
	ASSERT_EQ(0, shell(CHECK));
	EXPECT_TRUE(shows("fix: to revive it: sysctl kernel.nmi_watchdog=0 kernel.nmi_watchdog=1"));
}

TEST_F(node, advice_keeps_to_the_held_cpus)
{
	ASSERT_EQ(0, EDIT(IRQ(24, "0-3", "2") "put sys/module/pmcpin/parameters/cpus 2-3"));
	ASSERT_EQ(0, shell(CHECK " -C 1-2"));
	EXPECT_TRUE(shows("for measuring on CPU 2:") && shows("for n in 24; do echo 0-1 >"));
	EXPECT_EQ(2, shell(CHECK " -C 7 2>&1"));
	EXPECT_TRUE(shows("choose from 2-3\n"));
	ASSERT_EQ(0, EDIT("put " CPU "/online 0-1"));
	ASSERT_EQ(0, shell(CHECK));
	EXPECT_TRUE(shows("left to perf\nfix: bring one of CPU 2-3 online\n"));
}

TEST_F(node, erratum_1292_goes_by_the_model)
{
	static const struct {
		int family, model;
		const char *status;
	} cpus[] = {
		{ 0x15, 0x02, NULL },	  { 0x17, 0x01, "advice" }, { 0x17, 0x71, "advice" },
		{ 0x19, 0x01, "advice" }, { 0x19, 0x11, "ok" },	    { 0x19, 0x21, "advice" },
		{ 0x19, 0x50, "advice" }, { 0x19, 0x61, "ok" },	    { 0x1a, 0x02, "ok" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cpus); i++) {
		ASSERT_EQ(0, shell("printf '%s' %d %d >$T/proc/cpuinfo",
				   "vendor_id : AuthenticAMD\\ncpu family : %d\\nmodel : %d\\n",
				   cpus[i].family, cpus[i].model));
		ASSERT_EQ(0, shell(CHECK));
		EXPECT_EQ(!!cpus[i].status, times_printed("\nunknown speclockmap "));
		EXPECT_TRUE(cpus[i].status ? shows("\n%s erratum ", cpus[i].status) :
					     !times_printed("erratum"));
	}
}

TEST_F(node, integrity_lockdown_matters_only_for_loading)
{
	ASSERT_EQ(0, EDIT("put sys/kernel/security/lockdown 'none [integrity] confidentiality'"));
	ASSERT_EQ(0, shell(CHECK));
	EXPECT_TRUE(shows("ok lockdown integrity"));
	ASSERT_EQ(0, EDIT("rm -r sys/module"));
	ASSERT_EQ(0, shell(CHECK));
	EXPECT_TRUE(shows("advice lockdown integrity: only a signed module loads\nfix: sign"));
}

TEST_F(node, what_cannot_be_seen_is_not_called_ok)
{
	ASSERT_EQ(0, EDIT("rm -r proc sys dev; put " CPU "/online 0-1"));
	ASSERT_EQ(0, shell(CHECK));
	EXPECT_EQ(0, times_printed("\nok "));
	EXPECT_TRUE(shows("\nunknown perf "));
	EXPECT_TRUE(shows("microcode unknown\n"));
}

TEST_F(node, container_hides_processes)
{
	ASSERT_EQ(0, EDIT("mkdir -p proc/self/ns; ln -s 'pid:[4026531836]' proc/self/ns/pid"));
	ASSERT_EQ(0, shell(CHECK));
	EXPECT_TRUE(shows("\nok msr "));
	ASSERT_EQ(0, EDIT("ln -sf 'pid:[4026532201]' proc/self/ns/pid"));
	ASSERT_EQ(0, shell(CHECK));
	EXPECT_TRUE(shows("\nunknown msr "));
	EXPECT_TRUE(shows("fix: run this as root outside the container"));
}

TEST_F(node, advice_follows_the_cpus)
{
	ASSERT_EQ(0, shell(CHECK " -C 1,3"));
	EXPECT_TRUE(shows("tasks on CPU 1\nfix: boot with isolcpus=managed_irq,domain,1,3\n"));
	EXPECT_TRUE(shows("CPU 1,3 takes IRQ 9\nfix: stop irqbalance, then: for n in 9;"));
	EXPECT_TRUE(shows("do echo 0,2 >"));

	/* Linux keeps one CPU for itself. */
	ASSERT_EQ(0, shell(CHECK " --cpus 0-3"));
	EXPECT_TRUE(shows("nohz_full=1-3\n"));

	ASSERT_EQ(0, EDIT("put " CPU "/isolated; put " CPU "/nohz_full;"
			  "put " CPU "/cpu3/topology/thread_siblings_list 1,3"));
	ASSERT_EQ(0, shell(CHECK));
	EXPECT_TRUE(shows("for measuring on CPU 1,3:"));

	ASSERT_EQ(0, EDIT("put sys/fs/cgroup/cpuset.cpus.isolated 2"));
	ASSERT_EQ(0, shell(CHECK));
	EXPECT_TRUE(shows("ok isolation CPU 2 is isolated"));

	ASSERT_EQ(0, EDIT("put " CPU "/online 0"));
	ASSERT_EQ(0, shell(CHECK));
	EXPECT_TRUE(shows("advice isolation the only CPU"));
}

TEST_F(node, cpus_are_given_as_for_stat)
{
	static const char *const spellings[] = { "--cpus 1,3", "--cpus=1,3", "-C1,3", "--cpu 1,3",
						 "--cpu=1,3" };
	static const char *const bad_lists[] = { "", "1,", "3-1", "all", "8192" };
	static const char *const commands[] = { CHECK, "build/bin/pmcpin stat" };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		EXPECT_EQ(0, shell(CHECK " %s", spellings[i]));
		EXPECT_TRUE(shows("for measuring on CPU 1,3:"));
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad_lists); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(commands); j++) {
			EXPECT_NE(0, shell("%s --cpus '%s' -C 1 2>&1", commands[j], bad_lists[i]));
			EXPECT_TRUE(shows(": --cpus takes a list such as 0-3,8, not '%s'; see",
					  bad_lists[i]));
		}
	}
}

TEST_F(node, json_has_the_same)
{
	ASSERT_EQ(0, EDIT("holds 5 'a\"b\\0377' /dev/cpu/0/msr"));
	ASSERT_EQ(0, shell(CHECK " --json"));
	EXPECT_TRUE(json_has(printed, "", "{'version':1,'cpu':{'name':'Mock CPU'}}"));
	EXPECT_TRUE(json_has(printed, "cpu", "{'model':85,'stepping':4,'microcode':'0x2007006'}"));
	EXPECT_TRUE(json_has(printed, "settings.*",
			     "{'name':'turbo','status':'ok','found':'off','fix':null}"));
	EXPECT_EQ(1, json_count_like(printed, "settings.*.found", "*held by a\"b\\xff (5)"));
	EXPECT_EQ(1, json_count_like(printed, "settings.*.fix", "end those*"));
	EXPECT_EQ(NR_TOPICS, json_count(printed, "settings.*.status", "*"));
	EXPECT_TRUE(json_has(printed, "counting", "null"));
}

TEST_F(node, mistakes_get_one_line_and_status_2)
{
	static const char *const mistakes[] = {
		"-C ''", "-C 1,",  "-C 3-1",	       "-C -1",
		"-C 1-", "-C 0x1", "-C 8192",	       "-C 4294967297",
		"-C 4",	 "extra",  "--sysroot $T/dev", "--fix",
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		EXPECT_EQ(2, shell(CHECK " %s 2>&1", mistakes[i]))
		TH_LOG("with %s", mistakes[i]);
		EXPECT_EQ(1, times_printed("\n"));
		EXPECT_TRUE(shows("; "));
	}
}

TEST_HARNESS_MAIN
