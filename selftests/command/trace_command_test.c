// SPDX-License-Identifier: GPL-2.0
/* pmcpin trace, watch and report together, on the example pipeline. unit/live_test has the rest. */
#include "lib/command.h"
#include "lib/module.h"

/* "soon COMMAND" waits until that succeeds. */
#define SH                                                                                  \
	"exec 2>&1; soon() { n=0; until eval \"$1\"; do [ $((n += 1)) = 400 ] && exit 97; " \
	"sleep .05; done; }; cpus() { grep Cpus_allowed_list /proc/$1/status | cut -f2; }; "
#define TRACE "pmcpin trace -o t "

/* The example is slow for 2,500 and 5,000. */
#define STUCK	   5100
#define SLOW_EXTRA 100000

static void check_region(struct __test_metadata *_metadata, const char *prefix, const char *name,
			 long count, long instructions)
{
	int nr = 0;

	for (; strcmp(json_string(printed, "%sregions.%d.name", prefix, nr), name) != 0; nr++)
		ASSERT_GT(6, nr);
	EXPECT_EQ(count, json_integer(printed, "%sregions.%d.count", prefix, nr));
	for (int i = 0; i < 4; i++) {
		if (strcmp(json_string(printed, "%sregions.%d.columns.%d.name", prefix, nr, i),
			   "instructions") != 0)
			continue;
		EXPECT_GE(3,
			  labs(json_integer(printed, "%sregions.%d.columns.%d.p50", prefix, nr, i) -
			       instructions));
		return;
	}
	ASSERT_TRUE(false);
}

static void trace_watch_kill_and_report(struct __test_metadata *_metadata, const char *backend)
{
	static const char job[] =
		SH "pmcpin watch --json -I 200 t >lines 2>said & soon '[ -s said ]'\n" TRACE
		   "--backend %s -e instructions,branches sh -c '%s 0 %d' &\n"
		   "soon 'tail -1 lines | grep -q \"strategy.,.count.:%d,\"'\n"
		   "kill -KILL $(cat pid); wait $!; status=$?; wait; exit $status";

	ASSERT_EQ(137, shell(job, backend, "echo $$ >pid; exec pmcpin-pipeline", STUCK, STUCK));
	EXPECT_TRUE(shows("pmcpin: 2 threads, "));
	/* The first thread runs on, and may be killed in a marker. */
	EXPECT_EQ(1, times_printed(" 0 entries lost") + times_printed(" 1 entry lost (a thread"));
	EXPECT_EQ(!strcmp(backend, "perf"), times_printed("counting through perf"));

	shell("tail -1 lines");
	check_region(_metadata, "total.", "send", STUCK - 1, 52);
	EXPECT_EQ(json_count(printed, "total.flaws.*", "{'code':'torn'}"),
		  json_count(printed, "total.flaws.*", "{}"));

	ASSERT_EQ(0, shell("pmcpin report --json t 2>notes"));
	check_region(_metadata, "", "strategy", STUCK, 305);
	EXPECT_TRUE(json_has(printed, "slow.regions.0", "{'name':'strategy'}"));
	EXPECT_TRUE(json_has(printed, "slow", "{'count':2}"));
	for (int id = 2500; id < STUCK; id += 2500)
		EXPECT_EQ(1,
			  json_count(printed, "slow.samples.*",
				     "{'region':'strategy','tag':%d,'column':'instructions'}", id));
	EXPECT_LT(SLOW_EXTRA, json_integer(printed, "slow.samples.0.extra"));
	EXPECT_TRUE(json_has(printed, "open.*",
			     "{'name':'trader','regions':[{'name':'outbound'},{'name':'send'}]}"));
}

TEST_F_TIMEOUT(command, the_report_of_a_killed_pipeline_names_the_slow_stage, 120)
{
	REQUIRE_WIDE();
	trace_watch_kill_and_report(_metadata, "module");
}

TEST_F_TIMEOUT(command, and_so_it_does_through_perf, 120)
{
	REQUIRE(in_test_machine(), "needs the test machine's perf");
	trace_watch_kill_and_report(_metadata, "perf");
}

TEST_F(command, bad_events_are_refused_before_the_command_runs)
{
	static const char *const ways[] = { "", "PMCPIN_BACKEND=perf" };

	for (size_t i = 0; i < (in_test_machine() ? 2 : 1); i++) {
		EXPECT_EQ(125, shell(SH "%s " TRACE "-e instructions,branchs touch ran", ways[i]));
		EXPECT_STREQ("pmcpin: unknown event 'branchs'; did you mean 'branches'?\n",
			     printed);
		EXPECT_EQ(125, shell(SH "yes branches | head -20 | %s " TRACE "-f - touch ran",
				     ways[i]));
		EXPECT_EQ(1, times_printed("\n"));
		EXPECT_TRUE(shows("count fewer events at once"));
	}
	shell("ls");
	EXPECT_STREQ("", printed);
	ASSERT_EQ(0, shell(SH TRACE "env"));
	EXPECT_TRUE(shows("PMCPIN_EVENTS=instructions,branches"));
}

TEST_F(command, a_full_disk_leaves_the_latest_entries)
{
	REQUIRE(in_test_machine(), "mounts a file system");
	EXPECT_EQ(125,
		  shell(SH "mkdir t; mount -t tmpfs -o size=128k none t; " TRACE
			   "marker-steps pass=2000; status=$?; pmcpin report --json t >report\n"
			   "rm -r $(dirname $(readlink t/live)); umount t; exit $status"));
	EXPECT_TRUE(shows("cannot write in 't': No space left on device"));
	shell("cat report");
	EXPECT_EQ(2, json_count(printed, "regions.*", "{'count':2000}"));
}

TEST_F(command, threads_share_a_small_tmpfs_and_the_rest_are_counted)
{
	static const char job[] =
		SH "rm -rf t; mount -t tmpfs -o size=%s none /dev/shm; " TRACE
		   "marker-steps together=16; status=$?; umount /dev/shm; exit $status";

	REQUIRE(in_test_machine(), "mounts a file system");
	EXPECT_EQ(0, shell(job, "64m"));
	EXPECT_TRUE(shows("16 threads, 640 markers kept, 0 entries lost"));
	EXPECT_EQ(125, shell(job, "4k"));
	EXPECT_TRUE(shows("16 threads are missing, as there was no room for a ring; lower"));
}

TEST_F(command, threads_that_start_as_another_user_are_counted)
{
	REQUIRE(in_test_machine(), "changes its user");
	EXPECT_EQ(125, shell(SH TRACE "marker-steps pass=1 user=65534 pass=1 fork in-turn=2"));
	EXPECT_TRUE(shows("1 thread, 8 markers kept"));
	EXPECT_TRUE(shows("2 threads are missing, as the folder was not writable; call"));
	EXPECT_EQ(0, shell(SH "PMCPIN_TRACE=/dev/shm/own marker-steps user=65534 in-turn=2\n"
			      "pmcpin report /dev/shm/own; rm -r /dev/shm/own"));
	EXPECT_TRUE(shows("40 passes in 2 threads"));
}

FIXTURE(reloaded) {
};

FIXTURE_SETUP(reloaded)
{
	REQUIRE(in_test_machine(), "needs the test machine");
	REQUIRE_MODULE_FILE();
	ASSERT_EQ(0, shell("mkdir /tmp/traced"));
	ASSERT_EQ(0, chdir("/tmp/traced"));
}

FIXTURE_TEARDOWN_PARENT(reloaded)
{
	shell("rm -rf /tmp/traced");
	if (in_test_machine())
		EXPECT_EQ(0, module_restore());
}

TEST_F(reloaded, without_the_module_it_goes_on_through_perf)
{
	ASSERT_EQ(0, module_unload());
	ASSERT_EQ(0, shell(SH TRACE "marker-steps pass=1 in-turn=2"));
	EXPECT_EQ(1,
		  times_printed("counting through perf (module: the pmcpin module is not loaded"));
	EXPECT_EQ(2, times_printed("\n"));
	EXPECT_EQ(125, shell(SH "rm -r t; " TRACE "-e branchs true"));
	EXPECT_STREQ("pmcpin: unknown event 'branchs'; did you mean 'branches'?\n", printed);
}

#define IPIS "ipis() { awk '/CAL:|TLB:/ { n += $3 } END { print n }' /proc/interrupts; }\n"

/*
 * One watch reads the saved file, and the other the ring itself. The scheduler's own interrupts are
 * left out, since it wakes kernel threads on a CPU that is not isolated.
 */
TEST_F(reloaded, neither_runs_on_nor_interrupts_the_held_cpu)
{
	static const char job[] =
		SH TRACE "marker-steps pass=1 say=pid spin & all=$!; soon '[ -s pid ]'\n"
			 "for folder in t t/live; do pmcpin watch -I 50 $folder >>lines &\n"
			 "all=\"$all $!\"; soon \"[ \\$(cpus $!) = %d ]\"; done\n"
			 "taskset -p 1 $$ >/dev/null; soon '[ -s lines ]'\n" IPIS
			 "before=$(ipis); tables=$(grep -c ^All lines)\n"
			 "soon '[ $(grep -c ^All lines) -gt $((tables + 40)) ]'\n"
			 "echo $(($(ipis) - before)) on $(for p in $(cat pid) $all; do cpus $p\n"
			 "done). >result; kill $(cat pid); wait";
	static const char control[] = IPIS
		"taskset 2 sh -c 'while :; do :; done' & taskset -p 1 $$ >/dev/null; sleep .2\n"
		"before=$(ipis); for i in $(seq 40); do sleep .02; done\n"
		"echo $(($(ipis) - before)); kill $!";
	int held = cpu_number(1), other = cpu_number(0);
	long by_itself;

	REQUIRE_CPUS_APART();
	REQUIRE(nr_cpus() == 2 && held == 1, "needs CPUs 0 and 1, and no others");
	ASSERT_EQ(0, module_hold(1U << 1));
	ASSERT_EQ(0, shell(control));
	by_itself = atol(printed);
	ASSERT_EQ(0, shell(job, other));
	shell("cat result");
	EXPECT_TRUE(shows("on %d %d %d %d.", held, other, other, other));
	REQUIRE(by_itself < 5, "needs isolcpus=1, as this kernel's balancing interrupts the CPU");
	EXPECT_GT(5, strtol(printed, NULL, 10));
}

TEST_HARNESS_MAIN
