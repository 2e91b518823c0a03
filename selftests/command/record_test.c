// SPDX-License-Identifier: GPL-2.0
/* pmcpin record on real commands, as pmcpin report shows them. */
#include <fcntl.h>
#include <grp.h>
#include <poll.h>

#include "helpers/hot/spin.h"
#include "lib/command.h"
#include "lib/core_table.h"
#include "lib/eventually.h"
#include "lib/perf_group.h"
#include "lib/sampler.h"

#define RECORD	 "exec pmcpin record -e branches -c 1009 "
#define REPORT	 "exec pmcpin report -n 1000 pmcpin.data"
#define PARANOID "/proc/sys/kernel/perf_event_paranoid"

/* A real node's dynamic loader may take this many while it replaces a plugin. */
#define LOADER_SAMPLES 20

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

	if (found == expected - 1 || records_are(expected, HOT_PERIOD, TURN_CYCLES, found))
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
	/* On silicon, interrupts count as branches too. */
	EXPECT_GE(IN_FIRST_PLUGIN + !emulated(), first) TH_LOG("%s", printed);
	EXPECT_GE(IN_SECOND_PLUGIN + !emulated(), second) TH_LOG("%s", printed);
	EXPECT_LE(fewest_records(IN_FIRST_PLUGIN + IN_SECOND_PLUGIN - 2, HOT_PERIOD, TURN_CYCLES),
		  first + second + unknown);
	EXPECT_GE(traced ? 0 :
			   IN_FIRST_PLUGIN + IN_SECOND_PLUGIN + (emulated() ? 2 : LOADER_SAMPLES),
		  unknown);
}

TEST_F(command, samples_have_the_names_of_their_time)
{
	REQUIRE_SAMPLING();
	REQUIRE(!geteuid(), "needs root");
	ASSERT_EQ(0, shell(RECORD "hot-spots 2>&1"));
	EXPECT_EQ(0, times_printed("ptrace"));
	check_hot_spots(_metadata, false);
	/* In the test machine, the next test has this. */
	if (in_test_machine())
		return;
	ASSERT_EQ(0, shell(RECORD "--follow ptrace hot-spots 2>&1"));
	check_hot_spots(_metadata, true);
}

/* Nothing sets the pace of known-loop: silicon may take two of its branches in a cycle. */
TEST_F(command, samples_and_total_follow_from_perfs_count)
{
	const uint64_t branches[] = { general_event(EVENT_BRANCHES)->config, 0 };
	const uint32_t period = 100003;
	double perfs;
	int error;

	REQUIRE_SAMPLING();
	error = perf_count_program(branches, "known-loop", NULL, &perfs);
	REQUIRE(!error || emulated(), "needs perf as the referee: %s", strerror(-error));
	ASSERT_EQ(0, shell("exec pmcpin record -e branches known-loop 2>&1")) TH_LOG("%s", printed);
	ASSERT_EQ(0, shell(REPORT " --json"));
	EXPECT_TRUE(json_has(printed, "", "{'complete':true,'events':[{'period':%u}]}", period));
	EXPECT_TRUE(records_are(perfs / period, period, 0.5,
				json_integer(printed, "events.0.samples")));
	EXPECT_TRUE(sampled_total_is(perfs, period, 0.5, SILICON_SLACK,
				     json_integer(printed, "events.0.total")));
	EXPECT_EQ(1, json_count_like(printed, "events.0.functions.*.binary", "*/known-loop"));
}

/* The module's reloads rest on this: which event makes a record, on each sort of counter. */
TEST_F(command, check_finds_the_records_a_period_apart)
{
	int nr_runs;

	REQUIRE_SAMPLING();
	REQUIRE(emulated() || sampled_config(SAMPLED_BRANCHES), "needs a table of events");
	EXPECT_EQ(0, shell("exec pmcpin check -C %d", cpu_number(0)));
	EXPECT_TRUE(shows("\nSampling works: "));
	for (char *line = strstr(printed, "A known loop, sampled"); line && *line;)
		line += printf("# %.*s\n", (int)strcspn(line, "\n"), line) - 2;

	EXPECT_EQ(0, shell("exec pmcpin check --json -C %d", cpu_number(0)));
	EXPECT_TRUE(json_has(printed, "sampling", "{'ok':true,'not_sampled':null,'error':null}"));
	EXPECT_EQ(__builtin_popcount(device_core().general_sampling &
				     ~device_core().general_withheld),
		  json_count(printed, "sampling.runs.*", "{'event':'branches','loop':'spaced'}"));
	nr_runs = json_count(printed, "sampling.runs.*", "*");
	EXPECT_LE(nr_runs * 70, json_sum(printed, "sampling.runs.*.differences.*.records"));
	for (int i = 0; emulated() && i < nr_runs; i++)
		EXPECT_EQ(json_integer(printed, "sampling.runs.%d.counted", i),
			  json_integer(printed, "sampling.runs.%d.total", i));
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

/* Each load follows a flush of its line. Silicon times only some loads, chosen at random. */
TEST_F(command, flushed_data_is_slow_and_comes_from_memory)
{
	const char *row = "events.0.data.0", *kind = core_is(ATOMS) ? "uops" : "trans";
	const char *periods = core_is(GOLDEN_COVES) ? ",r8203 -c 131,0" : " -c 131";

	REQUIRE_SAMPLING();
	REQUIRE(!core_is(EARLY_ATOMS), "this core does not time loads");
	ASSERT_EQ(0, shell("pmcpin record -e mem_%s_retired.load_latency_gt_32%s %s", kind, periods,
			   "hot-spots load 2>&1"))
	TH_LOG("%s", printed);
	ASSERT_EQ(0, shell(REPORT " --json"));
	EXPECT_TRUE(json_has(printed, "events.0.data.*", "{'variable':'table','offset':192}"));
	EXPECT_TRUE(json_has(printed, "events.0.data.*", "{'variable':'table','offset':128}"));
	EXPECT_LT(32 * json_integer(printed, "%s.samples", row),
		  json_integer(printed, "%s.latency_sum", row));
	/* Format 6 has sources without a name on some CPUs. */
	EXPECT_LT(0, json_count_like(printed, "events.0.sources.*.source", "*RAM") +
			     json_count_like(printed, "events.0.sources.*.source", "0x*"))
	TH_LOG("first is %s", json_string(printed, "events.0.sources.0.source"));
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
	REQUIRE(device_pebs().format >= 4, "before Ice Lake, cycles cannot be sampled as such");
	/* On silicon one cache miss outlasts a short period, and there may be no skid. */
	EXPECT_EQ(0, shell("exec pmcpin record -c %d --ring 65536 %s 2>&1 >/dev/null",
			   emulated() ? 257 : 10007, "find /sys/devices/system"));
	EXPECT_EQ(0, times_printed("lost")) TH_LOG("%s", printed);
	ASSERT_EQ(0, shell(REPORT));
	EXPECT_TRUE(shows("; 0 lost; ") && shows("; about "));
	if (emulated()) {
		EXPECT_LT(0, number_after("; 0 lost; "));
		EXPECT_TRUE(shows(" skidded into the kernel; about "));
	}
	EXPECT_EQ(0, times_printed("Warning") + times_printed("0xffff"));
	ASSERT_EQ(0, shell(REPORT " --json"));
	EXPECT_TRUE(json_has(printed, "", "{'complete':true,'events':[{'approximate':true}]}"));
	EXPECT_LT(0, json_integer(printed, emulated() ? "events.0.skidded" : "events.0.samples"));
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
	ASSERT_EQ(0, shell("exec pmcpin info"));
	EXPECT_TRUE(shows("Sampling: PEBS format %u, periods from 128", device_pebs().format));
	EXPECT_TRUE(shows("Counters: pmc0%s",
			  machine_is("sapphirerapids") ? "-pmc7,fixed0-fixed2" : ""));
	ASSERT_EQ(0, shell("exec pmcpin info --json"));
	EXPECT_TRUE(json_has(printed, "pmu.sampling",
			     "{'unavailable':null,'format':%u,'min_period':128}",
			     device_pebs().format));
}

TEST_HARNESS_MAIN
