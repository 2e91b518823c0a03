// SPDX-License-Identifier: GPL-2.0
/* pmcpin stat --backend perf, against the known loop and against the module. */
#include <pmcpin/events.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>

#include "lib/capability.h"
#include "lib/command.h"
#include "lib/module.h"
#include "lib/perf.h"

#define PERF	   "pmcpin stat --backend perf "
#define PERF_JSON  PERF "--json -o - "
#define SOFTWARE   PERF_JSON "-e page-faults,cs,migrations,task-clock "
#define HINT	   "with --backend perf\n"
#define MANY_EXECS "for i in $(seq 170); do ./deep childless; done"
#define PARANOID   "/proc/sys/kernel/perf_event_paranoid"

static long count_at(unsigned int index)
{
	return json_integer(printed, "counters.%u.value", index);
}

/* As many events as there are general counters, and cycles. */
static const char *full_list(void)
{
	static char events[512];
	char *end = stpcpy(events, "cycles");

	for (int i = __builtin_popcount(device_core().general); i--;)
		end = stpcpy(end, ",branches");
	return events;
}

TEST_F(command, perf_counts_what_the_module_counts)
{
	static const char work[] = "-r 2 -e instructions,branches@pmc1 three-of";
	const char *loop = beside_test("known-loop");

	REQUIRE_PERF();
	ASSERT_EQ(0, shell(PERF_JSON "%s %s >perf; cat perf", work, loop));
	EXPECT_TRUE(json_has(printed, "", "{'version':1,'complete':true,'backend':'perf'}"));
	EXPECT_TRUE(json_has(printed, "backend_reason", "'--backend asks for perf'"));
	EXPECT_TRUE(json_has(printed, "counters", "[{'counter':null},{'counter':null}]"));
	EXPECT_TRUE(counts(3 * KNOWN_LOOP + THREE_OF, json_integer(printed, "counters.0.min")));
	EXPECT_TRUE(counts(3 * KNOWN_LOOP + THREE_OF, json_integer(printed, "counters.0.max")));

	ASSERT_EQ(0, shell("pmcpin stat -j -o - %s %s >module; cat module", work, loop));
	EXPECT_TRUE(json_has(printed, "", "{'backend':'module','backend_reason':''}"));
	EXPECT_EQ(0, shell("pmcpin diff -t %s module perf", emulated() ? "0" : "1%"));
	EXPECT_EQ(2, times_printed("within\n"));
	EXPECT_TRUE(shows("note: the back end is module in module, but perf in perf\n"));
}

TEST_F(command, every_form_shows_the_back_end)
{
	REQUIRE_PERF();
	EXPECT_EQ(3, shell("PMCPIN_BACKEND=perf pmcpin stat sh -c 'exit 3' 2>&1"));
	EXPECT_TRUE(shows("The back end is perf (PMCPIN_BACKEND asks for perf).") && shows(" IPC"));
	EXPECT_EQ(0, shell(PERF "--csv true 2>&1"));
	EXPECT_TRUE(shows(",perf,instructions,"));
	EXPECT_EQ(0, shell("PMCPIN_BACKEND=perf pmcpin stat --backend module true 2>&1; "
			   "PMCPIN_BACKEND=none pmcpin stat true 2>&1"));
	EXPECT_EQ(2, times_printed(" IPC"));
	EXPECT_EQ(0, times_printed("back end"));
	EXPECT_EQ(125, shell("PMCPIN_BACKEND=pref pmcpin stat true 2>&1"));
	EXPECT_TRUE(shows("PMCPIN_BACKEND is 'pref'"));
}

TEST_F(command, the_switch_of_an_exit_is_left_out_as_by_the_module)
{
	REQUIRE_PERF();
	ASSERT_EQ(0, shell("exec pmcpin stat --backend perf -r 20 -e cs --json -o - true"));
	EXPECT_TRUE(json_has(printed, "counters.0", "{'min':0}"));
}

TEST_F(command, the_watchdog_refuses_the_module_and_costs_perf_a_counter)
{
	unsigned int nr = __builtin_popcount(device_core().general);

	REQUIRE_DISRUPTIVE();
	REQUIRE_RESERVATION();
	ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "1"));
	EXPECT_EQ(125, shell(STAT "true 2>&1"));
	EXPECT_TRUE(shows("nmi_watchdog=0") && shows(HINT));

	REQUIRE_SAME_COUNTERS_AS_PERF();
	EXPECT_EQ(125, shell(PERF "-e %s echo ran 2>&1", full_list()));
	EXPECT_TRUE(shows("add --split to use 2 runs\n"));
	EXPECT_EQ(1, times_printed("\n"));
	ASSERT_EQ(0, shell(PERF_JSON "--split -e %s known-loop", full_list()));
	for (unsigned int i = 1; i <= nr; i++)
		EXPECT_TRUE(counts(KNOWN_LOOP / 2 - 1, count_at(i)));
}

TEST_F(command, perf_needs_no_module)
{
	int status;

	REQUIRE_MODULE_FILE();
	ASSERT_EQ(0, module_unload());
	status = shell(STAT "true 2>&1");
	EXPECT_TRUE(status == 125 && shows("modprobe pmcpin; ") && shows(HINT));
	EXPECT_EQ(1, shell("pmcpin info 2>&1"));
	EXPECT_TRUE(shows("pmcpin stat --backend perf\n"));
	EXPECT_EQ(125, shell(STAT "-C 0 true 2>&1"));
	EXPECT_EQ(0, times_printed(HINT));
	EXPECT_EQ(0, shell(PERF_JSON "known-loop"));
	EXPECT_TRUE(counts(KNOWN_LOOP, first_count()));
	EXPECT_EQ(0, module_restore());
}

/* The inner perf stat pins every counter for its own command. */
TEST_F(command, a_count_that_was_off_the_counters_is_withheld)
{
	char events[1024], *end = events;

	REQUIRE_PERF();
	REQUIRE_SAME_COUNTERS_AS_PERF();
	REQUIRE(in_test_machine() || !shell("perf --version 2>&1"), "needs perf on the PATH");
	/* Without a PMU's name, perf may put a hybrid's group on the other type of core. */
	for (int i = __builtin_popcount(device_core().general); i--;)
		end += sprintf(end, ",%s/branch-instructions/", pmcpin_core_type_name(cpu_type()));
	EXPECT_EQ(125, shell(PERF_JSON "-e branches perf stat -e '{%s}:uD' known-loop 2>/dev/null",
			     events + 1));
	EXPECT_TRUE(json_has(printed, "counters.0.value", "null"));
	EXPECT_TRUE(has_problem(cpu_type() ? "core-type" : "disturbed"));
}

TEST_F(command, what_perf_cannot_do_is_refused_before_the_command_runs)
{
	static const char *const cases[][2] = {
		{ "-a -I 100", "for whole CPUs, use --backend module\n" },
		{ "-C 0", "for whole CPUs, use --backend module\n" },
		{ "--backend none", "takes module or perf, not 'none'" },
		{ "-e branches@pmc0,instructions@pmc0", "add --split to use 2 runs\n" },
		{ "-e branchs", "did you mean 'branches'" },
	};
	struct pmcpin_set *set;

	REQUIRE_PERF();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(125, shell(PERF "%s touch ran 2>&1", cases[i][0]));
		EXPECT_TRUE(shows("%s", cases[i][1]));
	}
	EXPECT_EQ(127, shell(PERF "no-such-program 2>&1"));
	EXPECT_EQ(1, times_printed("\n"));

	ASSERT_EQ(0, pmcpin_open(&set, "branches", PMCPIN_DETACHED, NULL));
	EXPECT_EQ(125, shell(PERF "touch ran 2>&1"));
	/* On perfmon v6 the events open and never run, which shows only afterwards. */
	if (device_has(PMCPIN_FEATURE_STARVES_PERF))
		return;
	EXPECT_EQ(1, times_printed("\n"));
	EXPECT_EQ(-1, access("ran", F_OK));
}

TEST_F(command, what_is_left_running_under_perf_is_reported_or_awaited)
{
	REQUIRE_PERF();
	EXPECT_EQ(125, shell("mkfifo p; exec 3<>p 4<p; exec " PERF_JSON
			     "sh -c 'exec 3>&-; read line <&4 &' 2>/dev/null"));
	EXPECT_TRUE(json_has(printed, "problems", "[{'code':'running'}]"));
	/* The feeder of the pipe is no process of the command's. */
	EXPECT_EQ(0, shell("echo | " PERF_JSON "-r 2 --wait sh -c '%s'",
			   "(while kill -0 $$; do :; done 2>/dev/null; known-loop) &"));
	EXPECT_LT(KNOWN_LOOP, json_integer(printed, "counters.0.min"));
}

TEST_F(command, software_events_under_perf_cover_every_descendant)
{
	REQUIRE(!geteuid(), "needs root, to count kernel mode");
	REQUIRE_TWO_CPUS();
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, shell(SOFTWARE "known-usage orphan %d %d", cpu_number(0), cpu_number(1)));
	EXPECT_TRUE(count_at(0) >= 1000 && count_at(0) <= 1200);
	EXPECT_TRUE(count_at(1) >= 90 && count_at(1) <= 400);
	EXPECT_EQ(40, count_at(2));
	EXPECT_LE(200000000, count_at(3));
	EXPECT_EQ(125, shell(PERF_JSON "-e cs known-usage ignored 2>/dev/null"));
	EXPECT_TRUE(has_problem("unaccounted"));
}

TEST_F(command, without_privilege_perf_counts_user_mode)
{
	static const char events[] = "-e instructions,cycles:k,migrations,cs known-loop";

	REQUIRE_DISRUPTIVE();
	ASSERT_EQ(0, setting_change(PARANOID, "2"));
	ASSERT_EQ(0, prctl(PR_CAPBSET_DROP, CAP_PERFMON) | prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN));
	EXPECT_EQ(125, shell(PERF "%s 2>&1", events));
	EXPECT_EQ(2, times_printed("perf_event_paranoid to 1\n"));
	ASSERT_EQ(0, shell(PERF_JSON "--skip-unsupported %s", events));
	EXPECT_TRUE(json_has(printed, "skipped", "[{'name':'migrations'},{'name':'cycles:k'}]"));
	EXPECT_TRUE(counts(KNOWN_LOOP, first_count()));
}

TEST_F(command, a_program_that_perf_drops_has_no_count)
{
	static const char *const commands[] = { "./other childless", "sh -c './other spin; :'",
						"sh -c 'known-loop; ./other childless; :'" };
	struct statvfs here;

	ASSERT_EQ(0, statvfs(".", &here));
	REQUIRE(!geteuid(), "needs root, to make a set-uid program");
	REQUIRE(in_test_machine() || !(here.f_flag & ST_NOSUID), "needs /tmp without nosuid");
	REQUIRE(shell("grep -x 1 /proc/sys/fs/suid_dumpable"), "needs fs.suid_dumpable of 0 or 2");
	ASSERT_EQ(0, shell("cp %s other && chown %d other && chmod u+s other",
			   beside_test("known-usage"), NOBODY));
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		EXPECT_EQ(125, shell(PERF_JSON "%s 2>/dev/null", commands[i]));
		EXPECT_TRUE(json_has(printed, "counters.0.value", "null") && has_problem("lost"));
	}
}

/* Each executable mapping leaves a record, and these fill a buffer twice. */
TEST_F_TIMEOUT(command, records_of_execs_are_read_in_time_or_missed_openly, 120)
{
	REQUIRE_PERF();
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, shell("d=$(printf %%0250d 0); d=$d/$d/$d/$d/$d/$d/$d/$d/$d/$d/$d/$d; "
			   "mkdir -p $d && cp %s $d/k && ln -s $d/k deep",
			   beside_test("known-usage")));
	EXPECT_EQ(0, shell(PERF_JSON "sh -c '%s'", MANY_EXECS));
	EXPECT_EQ(125, shell(PERF_JSON "sh -c 'kill -STOP $PPID; %s; kill -CONT $PPID' 2>&1",
			     MANY_EXECS));
	EXPECT_TRUE(shows("records of execs have gaps"));
}

TEST_HARNESS_MAIN
