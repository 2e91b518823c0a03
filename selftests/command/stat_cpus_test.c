// SPDX-License-Identifier: GPL-2.0
/* pmcpin stat --cpus. The command itself stays on the first CPU. */
#include "lib/command.h"

#define CSV	STAT "--csv -o - "
#define LOOP_ON "taskset -c %d known-loop"

static void prepare(struct __test_metadata *_metadata)
{
	REQUIRE(!geteuid() && nr_cpus() > 1, "needs root and two CPUs");
	ASSERT_EQ(0, cpu_pin(0));
}

static long value_on(int cpu)
{
	char label[48];

	snprintf(label, sizeof(label), "instructions (CPU %d)", cpu);
	return csv_value(label);
}

static bool counts_one_loop_of_three(struct __test_metadata *_metadata, int cpu)
{
	EXPECT_EQ(3,
		  shell(CSV "-C %d sh -c 'known-loop; known-loop; " LOOP_ON "; exit 3'", cpu, cpu));
	return about_loops_alone(csv_value("instructions"), 1);
}

TEST_F(command, a_cpu_counts_what_runs_there_and_nothing_else)
{
	prepare(_metadata);
	REQUIRE_IDLE_CPU(1);
	EXPECT_TRUE(IN_SOME_TRY(counts_one_loop_of_three(_metadata, cpu_number(1))));
	EXPECT_EQ(0, device_nr_sets());
}

TEST_F(command, each_cpu_has_its_part)
{
	const int first = cpu_number(0), second = cpu_number(1);

	prepare(_metadata);
	ASSERT_EQ(0, shell(CSV "-A -C %d,%d sh -c 'known-loop; known-loop; " LOOP_ON "'", first,
			   second, second));
	EXPECT_TRUE(about_loops(value_on(first), 2));
	EXPECT_TRUE(about_loops(value_on(second), 1));
	EXPECT_EQ(value_on(first) + value_on(second), csv_value("instructions"));
}

TEST_F(command, all_cpus_have_a_duration_and_list_what_is_skipped)
{
	static const char options[] =
		"-a -dd -I 20 -e duration_time,cs --skip-unsupported sleep 0.1";

	prepare(_metadata);
	EXPECT_EQ(125, shell(STAT "-a -e cs true 2>&1"));
	EXPECT_TRUE(shows("'cs' is counted for a command's threads"));
	ASSERT_EQ(0, shell(JSON "%s", options));
	EXPECT_NE(NULL, strpbrk(json_string(printed, "cpus"), "-,"));
	EXPECT_EQ(json_integer(printed, "nanoseconds.elapsed.value"),
		  json_sum(printed, "counters.1.intervals.*"));
	EXPECT_EQ(13,
		  json_count(printed, "counters.*", "*") + json_count(printed, "skipped.*", "*"));
	ASSERT_EQ(0, shell(CSV "%s", options));
	EXPECT_TRUE(shows(",time\n,skipped,cs,"));
	EXPECT_EQ(1, times_printed(",skipped,cs,"));
	ASSERT_EQ(0, shell(STAT "%s 2>&1", options));
	EXPECT_TRUE(strstr(printed, "SKIPPED cs: ") == printed);
}

TEST_F(command, intervals_add_up_to_the_total_in_every_form)
{
	static const char work[] = "sh -c 'known-loop; sleep 0.2; known-loop'";
	const int cpu = cpu_number(0);
	long sum = 0;
	int nr;

	prepare(_metadata);
	ASSERT_EQ(0, shell(CSV "-C %d -I 40 %s", cpu, work));
	for (nr = 0; csv_cell("instructions", nr, CSV_TIME) >= 0; nr++)
		sum += (long)csv_cell("instructions", nr, CSV_VALUE);
	EXPECT_LE(3, nr);
	EXPECT_EQ(sum, (long)csv_cell("instructions", nr, CSV_VALUE));
	EXPECT_TRUE(about_loops(sum, 2));
	EXPECT_EQ(1, times_printed("value,counter,"));

	ASSERT_EQ(0, shell(JSON "-C %d -I 40 %s", cpu, work));
	EXPECT_EQ(first_count(), json_sum(printed, "counters.0.intervals.*"));
	nr = json_count(printed, "counters.0.intervals.*", "*");
	EXPECT_LE(3, nr);
	EXPECT_EQ(nr, json_count(printed, "interval_ends.*", "*"));
	EXPECT_TRUE(json_has(printed, "cpus", "'%d'", cpu));

	ASSERT_EQ(0, shell(STAT "-C %d -I 40 -o r %s", cpu, work));
	EXPECT_EQ(0, shell("tr -d , <r | awk '%s %s'", "$2 == \"s\" { sum += $3; n++ }",
			   "$2 == \"instructions\" { all = $1 } END { exit n < 3 || sum != all }"));
}

TEST_F(command, a_late_interval_does_not_delay_the_next)
{
	double end, least = 1;

	prepare(_metadata);
	ASSERT_EQ(0, shell(CSV "-C %d -I 500 sh -c '%s'", cpu_number(0),
			   "kill -STOP $PPID; sleep 0.65; kill -CONT $PPID; sleep 2"));
	/* The last one ends with the command. */
	for (unsigned int i = 1; csv_cell("instructions", i + 1, CSV_TIME) >= 0; i++) {
		end = csv_cell("instructions", i, CSV_TIME);
		end -= 0.5 * (int)(end / 0.5);
		least = end < least ? end : least;
	}
	EXPECT_TRUE(least < 0.1)
	TH_LOG("%s", printed);
}

TEST_F(command, without_a_command_intervals_come_until_sigint)
{
	prepare(_metadata);
	ASSERT_EQ(0,
		  shell("mkfifo p; (" STAT "-C %d -I 20 --csv -o p) & exec <p; %s", cpu_number(0),
			"read head; read row; known-loop; kill -INT $!; tail -n 1; wait $!"));
	EXPECT_TRUE(about_loops(csv_value("instructions"), 1));
	EXPECT_TRUE(shows(",true,0,"));
	EXPECT_EQ(0, device_nr_sets());
}

TEST_F(command, the_counting_ends_when_nobody_reads_the_intervals)
{
	prepare(_metadata);
	ASSERT_EQ(0, shell("{ (" CSV
			   "-C %d -I 10 2>err); echo $? >status; } | head -n 1 >/dev/null; %s",
			   cpu_number(0), "cat status err"));
	EXPECT_TRUE(shows("125\npmcpin: cannot write to 'standard output'"));
}

TEST_F_TIMEOUT(command, a_stalled_reader_of_intervals_does_not_keep_the_counters, 120)
{
	char command[128];
	pid_t pid;

	prepare(_metadata);
	snprintf(command, sizeof(command), STAT "-C %d -I 10 2>&9", cpu_number(0));
	pid = start_stalled(command);
	ASSERT_TRUE(EVENTUALLY(device_nr_sets() == 1));
	usleep(200000);
	EXPECT_EQ(W_EXITCODE(128 + SIGTERM, 0), status_after(pid, SIGTERM));
	EXPECT_EQ(0, device_nr_sets());

	/* Nor do they count on when the command has ended. */
	snprintf(command, sizeof(command), STAT "-C %d -I 10 sh -c 'sleep 0.2; :>ran' 2>&9",
		 cpu_number(0));
	pid = start_stalled(command);
	ASSERT_TRUE(EVENTUALLY(!access("ran", F_OK)));
	EXPECT_TRUE(EVENTUALLY(!device_nr_sets()));
	EXPECT_EQ(W_EXITCODE(0, SIGINT), status_after(pid, SIGINT));
}

TEST_F_TIMEOUT(command, a_kill_leaves_the_intervals_in_the_file, 120)
{
	static const struct {
		const char *form, *text;
		unsigned int times;
	} cases[] = {
		{ "", " instructions ", 3 },
		{ "--csv", ",instructions,", 3 },
		{ "--json", "unfinished", 1 },
	};

	prepare(_metadata);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char command[128];
		pid_t pid;

		snprintf(command, sizeof(command), "echo older >r; " STAT "-C %d -I 20 %s -o r",
			 cpu_number(0), cases[i].form);
		pid = start_stalled(command);
		EXPECT_TRUE(EVENTUALLY(show_file("r") &&
				       times_printed(cases[i].text) >= cases[i].times));
		EXPECT_EQ(SIGKILL, status_after(pid, SIGKILL));
		ASSERT_TRUE(show_file("r"));
		EXPECT_LE(cases[i].times, times_printed(cases[i].text));
		EXPECT_EQ(0, times_printed("older") + times_printed(",true,"));
	}
	EXPECT_TRUE(has_problem("unfinished"));
	EXPECT_EQ(2, shell("exec pmcpin diff r r 2>&1"));
	EXPECT_TRUE(shows("was killed, so there are no totals"));

	EXPECT_EQ(127, shell("echo older >r; " STAT "-C %d -I 10 -o r no-such-program 2>&1",
			     cpu_number(0)));
	ASSERT_TRUE(show_file("r"));
	EXPECT_STREQ("older\n", printed);
}

TEST_F(command, a_total_survives_hotplug)
{
	const int cpu = cpu_number(1);

	prepare(_metadata);
	REQUIRE_HOTPLUG(cpu);
	/* So that the teardown brings it back. */
	ASSERT_EQ(0, online_change(cpu, true));
	ASSERT_EQ(0, shell("export F=/sys/devices/system/cpu/cpu%d/online; " CSV
			   "-C %d sh -ec '" LOOP_ON "; echo 0 >$F; echo 1 >$F; " LOOP_ON "'",
			   cpu, cpu, cpu, cpu));
	EXPECT_TRUE(about_loops(csv_value("instructions"), 2));
}

TEST_F(command, a_refusal_names_who_holds_the_other_sets)
{
	const int first = cpu_number(0), second = cpu_number(1);
	struct pmcpin_set *set;
	char text[64];

	prepare(_metadata);
	ASSERT_EQ(0, pmcpin_open(&set, "instructions", 0, NULL));
	EXPECT_EQ(125, shell(STAT "-C %d echo ran 2>&1", first));
	EXPECT_TRUE(shows("sets are held by stat_cpus_test (%d); ", getpid()));
	EXPECT_EQ(1, times_printed("\n"));
	EXPECT_EQ(0, shell(STAT "-C %d -o /dev/null true", second));
	ASSERT_EQ(0, pmcpin_close(set));

	snprintf(text, sizeof(text), "%d", second);
	ASSERT_EQ(0, pmcpin_open_cpus(&set, "instructions", text, PMCPIN_DETACHED, NULL));
	snprintf(text, sizeof(text), "sets are held by stat_cpus_test (%d); ", getpid());
	EXPECT_EQ(125, shell("exec taskset -c %d pmcpin stat true 2>&1", second));
	EXPECT_TRUE(shows("%s", text));
	EXPECT_EQ(125, shell("exec taskset -c %d pmcpin run -e instructions true 2>&1", second));
	EXPECT_TRUE(shows("%s", text));
	EXPECT_EQ(125, shell(STAT "-A -C %d,%d true 2>&1", first, second));
	EXPECT_TRUE(shows("CPU %d", second) && shows("%s", text));
	EXPECT_EQ(0, shell(STAT "-C %d -o /dev/null true", first));
	EXPECT_EQ(0, shell(STAT "-o /dev/null true"));
	EXPECT_EQ(0, shell("exec pmcpin info"));
	EXPECT_TRUE(shows("Lease: held for 1 whole-CPU set,"));
}

TEST_F(command, a_cpu_that_is_not_there_is_refused)
{
	prepare(_metadata);
	EXPECT_EQ(125, shell(STAT "-C %d,8191 echo ran 2>&1", cpu_number(0)));
	EXPECT_TRUE(shows("8191"));
	EXPECT_EQ(1, times_printed("\n"));
}

TEST_HARNESS_MAIN
