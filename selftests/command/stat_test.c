// SPDX-License-Identifier: GPL-2.0
/* pmcpin stat and pmcpin run, on real commands. */
#include <pty.h>
#include <sys/prctl.h>

#include "lib/capability.h"
#include "lib/command.h"
#include "lib/events.h"
#include "lib/registers.h"

/* Leaves a process behind, which goes on once the command itself has been reaped. */
#define STRAGGLER(then) "sh -c '(while kill -0 $$; do :; done 2>/dev/null; " then ") &'"

TEST_F(command, a_static_loop_counts_exactly)
{
	ASSERT_EQ(0, shell("exec pmcpin stat --json -o r -e instructions@pmc0 -- known-loop"));
	ASSERT_EQ(0, shell("exec cat r"));
	EXPECT_TRUE(json_has(printed, "counters", "[{'name':'instructions','counter':'pmc0'}]"));
	EXPECT_TRUE(counts(KNOWN_LOOP, first_count()));
	EXPECT_TRUE(json_has(printed, "", "{'version':1,'complete':true,'problems':[]}"));
	EXPECT_TRUE(json_has(printed, "command", "['known-loop']"));
	if (in_test_machine()) {
		EXPECT_TRUE(json_has(printed, "hypervisor", "true"));
		EXPECT_EQ(0, strncmp("0x", json_string(printed, "cpu.microcode"), 2));
	}
	EXPECT_EQ(0, shell("exec pmcpin diff r r"));
}

TEST_F(command, children_are_summed_exactly)
{
	ASSERT_EQ(0, shell(JSON "three-of %s", beside_test("known-loop")));
	EXPECT_TRUE(counts(3 * KNOWN_LOOP + THREE_OF, first_count()));
}

TEST_F(command, the_default_is_a_table_on_standard_error)
{
	ASSERT_EQ(3, shell("exec pmcpin stat sh -c 'echo out; exit 3' 2>&1 >/dev/null"));
	EXPECT_TRUE(shows(" IPC\n") && shows(" %% of branches\n") && shows("status 3."));
	EXPECT_EQ(0, times_printed("out\n"));
}

TEST_F(command, events_that_do_not_fit_get_runs_of_their_own_when_asked)
{
	static const char events[] = "-e instructions@pmc0,branches@pmc0 -r 2 --csv -o -";

	EXPECT_EQ(125, shell("exec pmcpin stat %s known-loop 2>&1", events));
	EXPECT_TRUE(shows("add --split to use 2 runs"));

	ASSERT_EQ(0, shell("exec pmcpin stat --split %s known-loop", events));
	EXPECT_TRUE(counts(KNOWN_LOOP, number_after(",time\n")));
	EXPECT_TRUE(counts(KNOWN_LOOP / 2 - 1, number_after(",\n")));
	EXPECT_TRUE(shows(",2,1,,,true,") && shows(",2,2,,,true,"));
}

TEST_F(command, a_repeat_that_ends_otherwise_is_no_sample)
{
	EXPECT_EQ(125, shell(STAT "-r 3 --csv mkdir once 2>&1"));
	EXPECT_TRUE(shows(",1,1,,,false,1,") && shows("with 0 at first, but with 1 in run 2"));
}

TEST_F(command, a_command_that_cannot_start_leaves_the_older_file)
{
	EXPECT_EQ(127, shell("echo older >r; " STAT "-o r no-such-program 2>&1"));
	EXPECT_TRUE(shows("cannot run 'no-such-program'"));
	EXPECT_EQ(126, shell("exec pmcpin run -e instructions ./r 2>&1"));
	ASSERT_TRUE(show_file("r"));
	EXPECT_STREQ("older\n", printed);
}

TEST_F(command, a_result_that_cannot_be_written_is_a_failure)
{
	EXPECT_EQ(125, shell(STAT "-o /dev/full true 2>&1"));
	EXPECT_TRUE(shows("No space left") && shows(" instructions "));
}

TEST_F(command, death_by_a_signal_reads_as_in_a_shell)
{
	EXPECT_EQ(128 + SIGKILL, shell(JSON "sh -c 'kill -KILL $$'"));
	EXPECT_TRUE(json_has(printed, "", "{'exit_status':137,'signal':9}"));
}

/* Run "stat sleep" on a terminal, and return once the command is running. */
static pid_t start_on_terminal(FILE **terminal)
{
	char line[64];
	int fd;
	pid_t pid = forkpty(&fd, NULL, NULL, NULL);

	if (!pid) {
		signal(SIGINT, SIG_DFL);
		execlp("pmcpin", "pmcpin", "stat", "awk",
		       "BEGIN { print; fflush(); getline; exit }", NULL);
		_exit(1);
	}
	*terminal = fdopen(fd, "r");
	return *terminal && fgets(line, sizeof(line), *terminal) ? pid : -1;
}

static int finish_on_terminal(FILE *terminal, pid_t pid)
{
	int status = -1;

	printed[fread(printed, 1, sizeof(printed) - 1, terminal)] = '\0';
	waitpid(pid, &status, 0);
	fclose(terminal);
	return status;
}

TEST_F(command, ctrl_c_still_prints_the_counts)
{
	FILE *terminal;
	pid_t pid = start_on_terminal(&terminal);

	ASSERT_LT(0, pid);
	ASSERT_EQ(1, write(fileno(terminal), "\003", 1));
	EXPECT_EQ(W_EXITCODE(0, SIGINT), finish_on_terminal(terminal, pid));
	EXPECT_TRUE(shows(" IPC") && shows("killed by signal 2"));
}

TEST_F(command, a_signal_for_us_reaches_the_command)
{
	FILE *terminal;
	pid_t pid = start_on_terminal(&terminal);

	ASSERT_LT(0, pid);
	ASSERT_EQ(0, kill(pid, SIGTERM));
	EXPECT_EQ(W_EXITCODE(128 + SIGTERM, 0), finish_on_terminal(terminal, pid));
	EXPECT_TRUE(shows(" IPC") && shows("killed by signal 15"));
}

TEST_F_TIMEOUT(command, a_signal_ends_the_wait_for_a_stalled_pipe, 120)
{
	static const struct {
		const char *command;
		int signal, status;
	} cases[] = {
		{ STAT "touch ran 2>&9", SIGINT, W_EXITCODE(0, SIGINT) },
		{ STAT "-o /dev/fd/9 touch ran 2>err", SIGTERM, W_EXITCODE(128 + SIGTERM, 0) },
		/* This has a lost thread to complain of. */
		{ "exec pmcpin run -e instructions --inheritors 1 sh -c '( (:); :); :>ran' 2>&9",
		  SIGTERM, W_EXITCODE(128 + SIGTERM, 0) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		pid_t pid = start_stalled(cases[i].command);

		ASSERT_LT(0, pid);
		EXPECT_TRUE(EVENTUALLY(!unlink("ran")));
		EXPECT_TRUE(EVENTUALLY(!device_nr_sets()));
		usleep(200000); /* so that the signal comes while the write waits */
		EXPECT_EQ(cases[i].status, status_after(pid, cases[i].signal));
	}
	ASSERT_TRUE(show_file("err"));
	EXPECT_TRUE(shows("nothing reads it, and a signal came") && shows(" instructions "));
}

TEST_F(command, signals_and_files_are_as_without_us)
{
	static const char *const probes[] = { "grep ^Sig[BI] /proc/self/status",
					      "ls /proc/self/fd" };
	static const char before[] = "trap '' HUP XFSZ; exec <&- 7</dev/null;";
	char expected[256];

	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		ASSERT_EQ(0, shell("%s exec env %s", before, probes[i]));
		snprintf(expected, sizeof(expected), "%.255s", printed);
		ASSERT_EQ(0, shell("%s " STAT "-o /dev/null %s", before, probes[i]));
		EXPECT_STREQ(expected, printed);
	}
}

TEST_F(command, threads_beyond_the_limit_make_it_incomplete)
{
	EXPECT_EQ(125, shell(JSON "--inheritors 1 sh -c '( (:); :); :' 2>err"));
	EXPECT_TRUE(json_has(printed, "", "{'complete':false,'problems':[{'code':'lost'}]}"));
	ASSERT_TRUE(show_file("err"));
	EXPECT_TRUE(shows("pmcpin: 1 of the command's threads had no counters; raise --inher"));
}

TEST_F(command, what_is_left_running_is_reported_or_awaited)
{
	/* This one lasts until pmcpin has ended, and with it the last writer. */
	EXPECT_EQ(125, shell("mkfifo p; exec 3<>p 4<p; " JSON
			     "sh -c 'exec 3>&-; read line <&4 &' 2>err"));
	EXPECT_TRUE(has_problem("running"));
	EXPECT_TRUE(show_file("err") && shows("add --wait"));

	EXPECT_EQ(0, shell(JSON "--wait " STRAGGLER("known-loop")));
	EXPECT_LT(KNOWN_LOOP, first_count());
}

#define SOFTWARE "pmcpin stat -j -o - -e page-faults,cs,migrations,task-clock,duration_time "

static bool is_between(const char *path, long least, long most)
{
	long value = json_integer(printed, "counters.%s", path);

	ksft_print_msg("%s is %ld\n", path, value);
	return value >= least && value <= most;
}

TEST_F_TIMEOUT(command, software_events_cover_every_descendant, 120)
{
	static const char *const workers[] = { "self", "thread", "child", "orphan" };

	REQUIRE_TWO_CPUS();
	ASSERT_EQ(0, cpu_pin(0));
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++) {
		ASSERT_EQ(0, shell("exec " SOFTWARE "known-usage %s %d %d", workers[i],
				   cpu_number(0), cpu_number(1)));
		EXPECT_TRUE(is_between("0.value", 1000, 1200));
		EXPECT_TRUE(is_between("1.value", 90, 400));
		EXPECT_TRUE(is_between("2.value", 40, 40));
		EXPECT_TRUE(is_between("3.value", 200000000,
				       json_integer(printed, "counters.4.value") * 5 / 4));
		EXPECT_TRUE(is_between("4.value", 300000000, 60000000000));
	}
	EXPECT_TRUE(json_has(printed, "counters",
			     "[{'counter':'software','unit':null},{},{},{'unit':'ns'},{}]"));
}

TEST_F_TIMEOUT(command, software_events_are_those_of_each_run_alone, 120)
{
	/* One of pmcpin's own children ends during the first run. */
	ASSERT_EQ(0, shell("known-usage self & exec " SOFTWARE "-r 2 --split --wait -e %s %s",
			   "instructions@pmc0,branches@pmc0", STRAGGLER("exec known-usage self")));
	EXPECT_TRUE(is_between("0.min", 1000, 1500) && is_between("0.max", 1000, 1500));
	EXPECT_TRUE(json_has(printed, "counters.0", "{'group':1}"));
	EXPECT_EQ(2, json_count(printed, "counters.0.samples.*", "*"));
}

TEST_F(command, software_events_begin_at_the_exec_as_in_perf)
{
	long faults;

	REQUIRE(!geteuid(), "needs root, to count kernel mode");
	REQUIRE(in_test_machine() || !shell("perf --version 2>&1"), "needs perf on the PATH");
	ASSERT_EQ(0, cpu_pin(0));
	/* Both tools give up to two more faults from run to run, so take the least of some. */
	ASSERT_EQ(0, shell("for i in $(seq 8); do %s; done 2>&1 | sort -n",
			   "perf stat -x, -e page-faults known-loop"));
	faults = strtol(printed, NULL, 10);
	ASSERT_LT(0, faults);
	ASSERT_EQ(0, shell("exec " SOFTWARE "known-loop"));
	/* The exec itself touches the new stack, which perf leaves out. */
	EXPECT_TRUE(is_between("0.value", faults, faults + 6));
	EXPECT_TRUE(is_between("2.value", 0, 0));
}

TEST_F(command, children_that_the_kernel_does_not_account_are_noticed)
{
	static const char *const commands[] = { "known-usage ignored", "known-usage brief",
						"sh -c 'known-usage ignored; :'" };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		EXPECT_EQ(125, shell("exec " SOFTWARE "%s 2>/dev/null", commands[i]));
		EXPECT_TRUE(has_problem("unaccounted"));
	}
	EXPECT_EQ(0, shell("exec " SOFTWARE "known-usage childless"));
	ASSERT_EQ(0, shell(JSON "-e cs known-usage ignored"));
	EXPECT_TRUE(is_between("1.value", 50, 400));
}

TEST_F(command, switches_of_io_uring_threads_are_counted_or_missed_aloud)
{
	REQUIRE(!shell("known-usage io"), "needs io_uring with a polling thread");
	EXPECT_EQ(125, shell(JSON "-e cs known-usage io 2>/dev/null"));
	EXPECT_TRUE(has_problem("unaccounted"));
	REQUIRE(!geteuid(), "needs root, to count kernel mode");
	EXPECT_EQ(0, shell(JSON "--wait -e cs,cycles:k known-usage io"));
}

TEST_F(command, times_state_their_unit_and_are_compared)
{
	ASSERT_EQ(0, shell(STAT "-B --all-user -e user_time true 2>&1"));
	EXPECT_TRUE(shows(" user_time ns\n"));
	ASSERT_EQ(0, shell(STAT "-e task-clock --csv true 2>&1"));
	EXPECT_TRUE(shows(",software,task-clock,") && shows(",1,1,,ns,true,"));
	ASSERT_EQ(0, shell(SOFTWARE "true >old; " SOFTWARE "known-usage self >new"));
	EXPECT_EQ(1, shell("exec pmcpin diff -e task-clock -t 10%% old new"));
	EXPECT_TRUE(shows("\ntask-clock (ns) "));
	EXPECT_EQ(125, shell(STAT "--all-user -e cycles:uk true 2>&1"));
}

TEST_F(command, what_the_node_refuses_is_named_with_the_rest_or_skipped)
{
	static const char events[] = "-e branchs,cycles:k@pmc0,branches@pmc0,branch-misses:k true";

	REQUIRE(!geteuid(), "needs root, to give up its privileges");
	ASSERT_EQ(0, prctl(PR_CAPBSET_DROP, CAP_PERFMON) | prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN));
	EXPECT_EQ(125, shell(STAT "%s 2>&1", events));
	EXPECT_TRUE(shows("'branchs'") && shows("'cycles:k'") && shows("3 events cannot be"));

	ASSERT_EQ(0, shell(JSON "--skip-unsupported -e cs %s >r", events));
	ASSERT_TRUE(show_file("r"));
	EXPECT_TRUE(json_has(printed, "counters", "[{},{'name':'cs'},{'name':'branches'}]"));
	EXPECT_EQ(3, json_count(printed, "skipped.*.text", "*"));
	EXPECT_EQ(0, shell("exec pmcpin diff r r"));
	EXPECT_TRUE(shows("note: r left out 3 events"));
	ASSERT_EQ(0, shell(STAT "--skip-unsupported %s 2>&1", events));
	EXPECT_TRUE(shows("\nSKIPPED cycles:k: "));
	ASSERT_EQ(0, shell(STAT "--skip-unsupported --csv %s 2>&1", events));
	EXPECT_TRUE(shows("\n,skipped,cycles:k,,,,,,"));
}

TEST_F(command, detail_is_counted_or_listed_as_skipped)
{
	ASSERT_EQ(0, shell(JSON "-ddd known-loop"));
	EXPECT_TRUE(counts(KNOWN_LOOP, first_count()));
	EXPECT_EQ(13,
		  json_count(printed, "counters.*", "*") + json_count(printed, "skipped.*", "*"));
}

/* A command that clears PMC0 of the first CPU, to which this pins the caller. */
static const char *counter_tool(struct __test_metadata *_metadata)
{
	static char tool[128];

	REQUIRE_DISRUPTIVE();
	REQUIRE_MSRS();
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_TRUE(registers_preserve(0));
	snprintf(tool, sizeof(tool), "dd if=/dev/zero of=/dev/cpu/%d/msr seek=%u %s", cpu_number(0),
		 registers_of(PMCPIN_PMC(0))->count, "bs=8 count=1 oflag=seek_bytes conv=notrunc");
	return tool;
}

TEST_F(command, a_disturbed_count_is_withheld)
{
	const char *tool = counter_tool(_metadata);

	EXPECT_EQ(125, shell("exec pmcpin stat -j -o - -e instructions@pmc0 %s 2>/dev/null", tool));
	EXPECT_TRUE(json_has(printed, "counters.0.value", "null") && has_problem("disturbed"));
	EXPECT_EQ(125, shell("exec pmcpin run -e instructions@pmc0 %s 2>&1", tool));
	EXPECT_TRUE(shows("wrote to the counters"));
}

TEST_F(command, a_disturbed_count_of_whole_cpus_is_withheld)
{
	REQUIRE(!geteuid(), "needs root");
	ASSERT_EQ(125, shell("exec pmcpin stat -C %d -I 10 -j -o - -e instructions@pmc0 %s %s",
			     cpu_number(0), counter_tool(_metadata), "2>/dev/null"));
	EXPECT_TRUE(json_has(printed, "counters.0.value", "null") && has_problem("disturbed"));
}

TEST_F(command, run_serves_hard_coded_reads_in_every_descendant)
{
	ASSERT_EQ(0, shell("exec pmcpin run -e instructions@pmc1,branches@pmc2 %s",
			   STRAGGLER("exec own-reads >out")));
	ASSERT_TRUE(show_file("out"));
	EXPECT_STREQ("main 13 11\nthread 13 11\nchild 13 11\n", printed);
}

TEST_F(command, run_tells_the_assignment)
{
	static const char script[] = "echo $PMCPIN_ECX; readlink /proc/$$/fd/$PMCPIN_FD; exit 7";
	static const char events[] = "branches@pmc2,instructions@pmc1";

	EXPECT_EQ(7, shell("exec pmcpin run -v -e %s sh -c '%s' 2>&1", events, script));
	EXPECT_STREQ("pmc2 ecx 0x2 branches\npmc1 ecx 0x1 instructions\n2,1\n/dev/pmcpin\n",
		     printed);
}

TEST_HARNESS_MAIN
