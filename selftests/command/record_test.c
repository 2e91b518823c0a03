// SPDX-License-Identifier: GPL-2.0
/* pmcpin record on real commands, as pmcpin report shows them. */
#include <fcntl.h>
#include <grp.h>
#include <poll.h>

#include "helpers/hot/spin.h"
#include "lib/command.h"
#include "lib/eventually.h"

#define RECORD	 "exec pmcpin record -e branches -c 1009 "
#define REPORT	 "exec pmcpin report -n 1000 pmcpin.data"
#define PARANOID "/proc/sys/kernel/perf_event_paranoid"

/* On the model that the suites run this on, a lack of PEBS is a failure. */
#define REQUIRE_SAMPLING()                                             \
	REQUIRE(!device_pebs().reason || machine_is("sapphirerapids"), \
		"needs PEBS, and the module loaded with pebs=1")

/* The number that starts the first row with these words after the share; or 0. */
static long samples_at(const char *words)
{
	char key[128], *at;

	snprintf(key, sizeof(key), "%% %s", words);
	at = strstr(printed, key);
	while (at && at[-1] != '\n')
		at--;
	return at ? strtol(at, NULL, 10) : 0;
}

/* A switch may put a sample off by one event, and so past the end of a loop. */
static bool has(long expected, const char *words)
{
	long found = samples_at(words);

	if (found == expected || found == expected - 1)
		return true;
	ksft_print_msg("%s: %ld samples, not %ld, in:\n%.3000s\n", words, found, expected, printed);
	return false;
}

/* Only ptrace knows exactly when one plugin took the place of the other. */
static void check_hot_spots(struct __test_metadata *_metadata, bool traced)
{
	long first, second, unknown;
	char line[64];

	snprintf(line, sizeof(line), "hot-spots.c:%ld in_main hot-spots\n", number_after("line "));
	ASSERT_EQ(0, shell(REPORT));
	EXPECT_TRUE(has(IN_MAIN, "in_main hot-spots "));
	EXPECT_TRUE(has(IN_MAIN, line));
	EXPECT_TRUE(has(2 * IN_THREAD, "in_thread hot-spots "));
	EXPECT_TRUE(has(IN_CHILD, "in_child hot-spots "));
	EXPECT_TRUE(has(AFTER_EXEC, "after_exec hot-spots "));
	EXPECT_EQ(0, times_printed("Warning"));

	first = samples_at("first_plugin first_plugin.so ");
	second = samples_at("second_plugin second_plugin.so ");
	unknown = samples_at("(unknown) (unknown) ");
	EXPECT_GE(IN_FIRST_PLUGIN, first);
	EXPECT_GE(IN_SECOND_PLUGIN, second);
	EXPECT_LE(IN_FIRST_PLUGIN + IN_SECOND_PLUGIN - 2, first + second + unknown);
	EXPECT_GE(traced ? 0 : IN_FIRST_PLUGIN + IN_SECOND_PLUGIN + 2, unknown);
}

TEST_F(command, samples_have_the_names_of_their_time)
{
	REQUIRE_SAMPLING();
	REQUIRE(!geteuid(), "needs root");
	ASSERT_EQ(0, shell(RECORD "hot-spots 2>&1"));
	EXPECT_EQ(0, times_printed("ptrace"));
	check_hot_spots(_metadata, false);
}

TEST_F(command, an_ordinary_user_needs_no_perf)
{
	struct stat device;

	REQUIRE_SAMPLING();
	REQUIRE(in_test_machine(), "changes who may use perf and the device");
	ASSERT_EQ(0, setting_change(PARANOID, "3"));
	ASSERT_EQ(0,
		  chmod(".", 0777) || stat(PMCPIN_DEVICE, &device) || chmod(PMCPIN_DEVICE, 0666));
	/* An exec drops the saved user. */
	EXPECT_EQ(0, setgroups(0, NULL) || setgid(NOBODY) || setresuid(NOBODY, NOBODY, 0));
	EXPECT_EQ(0, shell(RECORD "hot-spots 2>&1"));
	ASSERT_EQ(0, setuid(0) || chmod(PMCPIN_DEVICE, device.st_mode));

	EXPECT_TRUE(shows("(Permission denied), so ptrace did"));
	check_hot_spots(_metadata, true);
}

TEST_F(command, data_is_ranked_by_latency)
{
	REQUIRE_SAMPLING();
	REQUIRE(emulated() && device_pebs().format == 4,
		"needs the model's latencies, and Golden Cove");
	ASSERT_EQ(0, shell("exec pmcpin record -e %s,r8203 -c 1009,0 hot-spots load 2>&1",
			   "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_32"));
	ASSERT_EQ(0, shell(REPORT));
	EXPECT_TRUE(has(FROM_RAM, "8,000 200.0 200 RAM ") && has(FROM_L3, "3,000 50.0 50 L3 "));
	ASSERT_TRUE(shows(" table+192\n") && shows(" table+128\n"));
	EXPECT_LT(strstr(printed, "table+192"), strstr(printed, "table+128"));
	EXPECT_TRUE(shows("r8203: not sampled"));
}

TEST_F(command, what_is_missing_is_told_twice)
{
	REQUIRE_SAMPLING();
	/* Nothing empties the ring while the command keeps us stopped. */
	EXPECT_EQ(125, shell(RECORD "--ring 64 --inheritors 1 sh -c '%s' 2>&1",
			     "kill -STOP $PPID; hot-spots; kill -CONT $PPID"));
	EXPECT_TRUE(shows("branches lost ") && shows("threads had no counters"));
	ASSERT_EQ(0, shell(REPORT));
	EXPECT_TRUE(shows("Warning: branches lost ") && shows("threads had no counters"));
	EXPECT_LE(IN_MAIN - 64, number_after("events; "));
}

TEST_F(command, samples_that_skid_into_the_kernel_fail_nothing)
{
	REQUIRE_SAMPLING();
	REQUIRE(emulated() && device_pebs().format >= 4, "needs the model's skid of cycles");
	EXPECT_EQ(0, shell("exec pmcpin record -c 257 --ring 65536 %s 2>&1 >/dev/null",
			   "find /sys/devices/system"));
	EXPECT_EQ(0, times_printed("lost")) TH_LOG("%s", printed);
	ASSERT_EQ(0, shell(REPORT));
	EXPECT_LT(0, number_after("; 0 lost; "));
	EXPECT_TRUE(shows(" skidded into the kernel; about "));
	EXPECT_EQ(0, times_printed("Warning") + times_printed("0xffff"));
	ASSERT_EQ(0, shell(REPORT " --json"));
	EXPECT_TRUE(json_has(printed, "", "{'complete':true,'events':[{'approximate':true}]}"));
	EXPECT_LT(0, json_integer(printed, "events.0.skidded"));
}

/* ptrace stops the counter twice in each system call, so some stops come close to an overflow. */
TEST_F(command, the_shortest_period_loses_nothing)
{
	static const char *const commands[] = {
		"--follow=ptrace dd if=/dev/zero of=/dev/null bs=1 count=1000",
		/* The ring has to last while record does not run. */
		"sh -c 'kill -STOP $PPID; known-loop; kill -CONT $PPID'",
	};

	REQUIRE_SAMPLING();
	REQUIRE(!geteuid(), "needs root");
	for (unsigned int i = 0; i < ARRAY_SIZE(commands); i++) {
		EXPECT_EQ(0, shell("exec pmcpin record -e branches -c 128 %s 2>&1", commands[i]))
		TH_LOG("%s", printed);
		ASSERT_EQ(0, shell(REPORT " --json"));
		EXPECT_TRUE(json_has(printed, "", "{'complete':true,'events':[{'lost':0}]}"));
		EXPECT_LT(i ? PMCPIN_DEFAULT_RING : 100, json_integer(printed, "events.0.samples"));
	}
}

TEST_F(command, a_traced_command_gets_its_signals_and_gives_its_status)
{
	REQUIRE_SAMPLING();
	EXPECT_EQ(7, shell(RECORD "--follow ptrace sh -c '%s; %s' 2>&1",
			   "trap \"exit 7\" TERM; sh -c \"kill $PPID\"",
			   "for i in $(seq 50); do sleep 0.1; done"));
	ASSERT_EQ(0, shell(REPORT));
	EXPECT_TRUE(shows("with status 7"));
}

static bool is_full(int pipe)
{
	struct pollfd room = { pipe, POLLOUT };

	return !poll(&room, 1, 0);
}

TEST_F(command, a_pipe_that_is_full_from_the_start_is_given_up_alike)
{
	REQUIRE_SAMPLING();
	ASSERT_EQ(0, shell("mkfifo fifo; exec 9<>fifo; dd if=/dev/zero bs=4096 count=16 >&9 %s %s",
			   "2>/dev/null; pmcpin record -o fifo true 2>&1 & until",
			   "grep -q poll /proc/$!/wchan; do :; done; kill $!; wait $!; echo $?"));
	EXPECT_TRUE(shows("nothing reads it, and a signal came") && shows("\n143\n"));
}

TEST_F(command, a_signal_ends_the_wait_for_a_stalled_pipe)
{
	static const char *const ways[] = { "--follow=none", "--follow=ptrace" };
	static const int signals[] = { SIGTERM, SIGINT };
	int nr_sets = device_nr_sets(), status = 0;

	REQUIRE_SAMPLING();
	ASSERT_EQ(0, mkfifo("fifo", 0600));
	for (unsigned int i = 0; i < ARRAY_SIZE(signals); i++) {
		int pipe = open("fifo", O_RDWR | O_CLOEXEC);
		pid_t child = fork();

		if (!child) {
			signal(SIGINT, SIG_DFL);
			_exit(execlp("pmcpin", "pmcpin", "record", "-c", "1009", ways[i], "-o",
				     "fifo", "awk", "BEGIN { for (;;); }", NULL));
		}
		ASSERT_TRUE(EVENTUALLY(is_full(pipe)));
		EXPECT_EQ(nr_sets + 1, device_nr_sets());
		ASSERT_EQ(0, kill(child, signals[i]));
		EXPECT_TRUE(EVENTUALLY(waitpid(child, &status, WNOHANG)));
		EXPECT_EQ(128 + signals[i],
			  WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
		EXPECT_TRUE(EVENTUALLY(device_nr_sets() == nr_sets));
		close(pipe);
	}
}

TEST_F(command, a_failure_leaves_the_last_file_alone)
{
	REQUIRE_SAMPLING();
	EXPECT_EQ(127, shell("echo old >pmcpin.data; " RECORD "no-such-program 2>&1"));
	EXPECT_EQ(125, shell("ulimit -f 4; " RECORD "hot-spots again 2>&1"));
	EXPECT_TRUE(shows("File too large; what could be saved is in pmcpin-partial-"));
	ASSERT_TRUE(show_file("pmcpin.data"));
	EXPECT_STREQ("old\n", printed);
	ASSERT_EQ(0, shell("exec pmcpin report pmcpin-partial-*"));
	EXPECT_TRUE(shows(" is cut off after "));
}

TEST_F(command, info_says_which_counters_sample)
{
	REQUIRE_SAMPLING();
	REQUIRE(emulated() && device_pebs().format == 4, "needs the model's Golden Cove");
	ASSERT_EQ(0, shell("exec pmcpin info"));
	EXPECT_TRUE(shows("Sampling: PEBS format 4, periods from 128"));
	EXPECT_TRUE(shows("Counters: pmc0-pmc7,fixed0-fixed2"));
	ASSERT_EQ(0, shell("exec pmcpin info --json"));
	EXPECT_TRUE(json_has(printed, "pmu.sampling",
			     "{'unavailable':null,'format':4,'min_period':128}"));
}

TEST_HARNESS_MAIN
