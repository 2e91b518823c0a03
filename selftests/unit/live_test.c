// SPDX-License-Identifier: GPL-2.0
/* pmcpin trace and watch on time alone, which any machine has. */
#include <math.h>
#include <sched.h>

#include "live/histogram.h"
#include "report.h"
#include "rings/passes.h"

/* "soon COMMAND" waits until that succeeds, and "there FILE" until that has some text. */
#define SH                                                                                   \
	"exec 2>&1; PATH=${PMCPIN%%/bin/pmcpin}/bin:${PMCPIN%%/bin/pmcpin}/unit:$PATH; "     \
	"export PMCPIN_BACKEND=none; "                                                       \
	"soon() { n=0; until eval \"$1\"; do [ $((n += 1)) = 2000 ] && exit 97; sleep .01; " \
	"done; }; there() { soon \"[ -s $1 ]\"; }; "                                         \
	"cpus() { grep Cpus_allowed_list /proc/$1/status | cut -f2; }; "
#define TRACE	 "pmcpin trace -t -o t "
#define WATCH	 "pmcpin watch --json -I 20 "
#define RECORDER "PMCPIN_TRACE=t "
#define STEPS	 "marker-steps "

static struct found {
	uint64_t threads, passes, open, flaws[NR_FLAWS], nr_flaws;
	uint64_t outer[100000], nr_outer; /* in nanoseconds */
} found;

static void ended(struct walk *walk, struct pass *pass)
{
	double hz = *(double *)walk->user;

	found.passes++;
	if (!pass->depth && found.nr_outer < ARRAY_SIZE(found.outer))
		found.outer[found.nr_outer++] = (uint64_t)(pass->total[0] * (1e9 / hz) + 0.5);
}

static void read_trace(void)
{
	char **names = list_rings("t");

	memset(&found, 0, sizeof(found));
	for (char **name = names; name && *name; name++) {
		struct ring ring;
		double hz;
		struct walk walk = { .ring = &ring, .ended = ended, .user = &hz };

		if (open_ring(&ring, "t", *name))
			abort();
		hz = json_integer(ring.header->description, "node.tsc_hz");
		walk_ring(&walk);
		found.threads++;
		found.open += walk.depth;
		for (int i = 0; i < NR_FLAWS; i++) {
			found.flaws[i] += walk.flaws[i];
			found.nr_flaws += walk.flaws[i];
		}
		end_walk(&walk);
		close_ring(&ring);
	}
	free_list(names);
}

#define EXPECT_WHOLE(nr_threads, nr_passes)           \
	do {                                          \
		read_trace();                         \
		EXPECT_EQ(nr_threads, found.threads); \
		EXPECT_EQ(nr_passes, found.passes);   \
		EXPECT_EQ(0, found.nr_flaws);         \
	} while (0)

#define REMOVE_LIVE "rm -r $(dirname $(readlink t/live))"

TEST_F(folder, trace_follows_forks_execs_and_threads_and_cleans_up)
{
	save("job", "echo $PMCPIN_TRACE >where\n" STEPS
		    "pass=3 in-turn=20 fork pass=2 together=10 exec pass=1; exit 7");
	ASSERT_EQ(7, shell(SH TRACE "sh job"));
	EXPECT_TRUE(shows("33 threads, 1,224 markers kept, 0 entries lost; run: pmcpin report t"));
	EXPECT_EQ(1, times_printed("\n"));
	EXPECT_WHOLE(33, 612);
	EXPECT_EQ(0, shell("grep -q ^/dev/shm/ where && ! [ -e $(dirname $(cat where)) ]"));
	EXPECT_EQ(1, shell("[ -L t/live ]"));
}

TEST_F(folder, trace_keeps_more_than_a_ring_holds)
{
	ASSERT_EQ(0, shell(SH TRACE "--entries 16384 marker-steps slowly=10000"));
	EXPECT_WHOLE(1, 20000);
}

TEST_F(folder, trace_counts_what_it_loses)
{
	ASSERT_EQ(0, shell(SH TRACE
			   "--entries 256 marker-steps say=a await=b pass=1000 say=c & there a\n"
			   "kill -STOP $!; touch b; there c; kill -CONT $!; wait $!"));
	/* Each name also takes two entries. */
	EXPECT_TRUE(shows("256 markers kept, 3,748 entries lost (raise --entries"));
	read_trace();
	EXPECT_EQ(3748, found.flaws[LOSS_OVERWRITTEN]);
}

TEST_F(folder, trace_saves_all_of_a_killed_command)
{
	EXPECT_EQ(137, shell(SH TRACE "marker-steps pass=50 begin say=a await=never & there a\n"
				      "kill -KILL $(cat a); wait $!"));
	EXPECT_WHOLE(1, 100);
	EXPECT_EQ(1, found.open);
}

TEST_F(folder, trace_passes_a_signal_on_and_goes_on_saving)
{
	save("job", "trap 'marker-steps slowly=100 exit=5; exit $?' TERM; echo >a\n"
		    "for i in $(seq 2000); do sleep .01; done");
	EXPECT_EQ(5, shell(SH TRACE "sh job & there a; kill $!; wait $!"));
	EXPECT_WHOLE(1, 200);
}

TEST_F(folder, a_reader_goes_on_where_a_killed_trace_stopped)
{
	ASSERT_EQ(0, shell(SH TRACE "marker-steps pass=100 await=a pass=50 together=2 say=b &\n"
				    "soon '[ 0$(cat t/*.ring 2>&- | wc -c) -gt 60000 ]'\n"
				    "kill -KILL $!; wait; touch a; there b"));
	EXPECT_WHOLE(3, 340);
	EXPECT_EQ(0, shell("cp -rL t kept && " REMOVE_LIVE));
	ASSERT_EQ(0, shell(REPORT "--json kept 2>errors"));
	EXPECT_TRUE(json_has(printed, "", "{'samples':340,'findings':[]}"));
	/* With the link, and without. */
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, shell(REPORT "--json t 2>errors; rm -f t/live"));
		EXPECT_TRUE(json_has(printed, "findings", "[{'cause':'incomplete'}]"));
		EXPECT_TRUE(json_has(printed, "", "{'files':[{'state':'unknown'}],'open':[]}"));
	}
	ASSERT_EQ(0,
		  shell(SH "rm -r t; " TRACE STEPS "pass=1; ln -s gone t/live; pmcpin report t"));
	EXPECT_TRUE(shows("the trace is incomplete"));
}

TEST_F(folder, trace_tells_of_descendants_or_waits_for_them)
{
	EXPECT_EQ(125,
		  shell(SH TRACE "marker-steps pass=1 leave await=a pass=1 say=b; s=$?; touch a\n"
				 "there b; exit $s"));
	EXPECT_TRUE(shows("left a process running, whose later markers are missing; add --wait"));
	EXPECT_TRUE(shows("pmcpin: markers are not recorded"));
	EXPECT_WHOLE(1, 2);
	EXPECT_EQ(0, shell(SH "rm -r t; " TRACE "--wait marker-steps pass=1 leave slowly=500"));
	EXPECT_WHOLE(2, 1002);
}

TEST_F(folder, trace_leaves_the_rings_if_it_cannot_write)
{
	EXPECT_EQ(125, shell(SH "ulimit -f 512; " TRACE "--entries 4096 marker-steps slowly=4000"));
	EXPECT_TRUE(shows("cannot write in 't': File too large"));
	EXPECT_TRUE(shows("the trace is incomplete"));
	read_trace();
	EXPECT_LT(0, found.flaws[LOSS_OVERWRITTEN]);
	EXPECT_GE(8, labs(16000 - (long)(2 * found.passes + found.flaws[LOSS_OVERWRITTEN])));
	EXPECT_EQ(0, shell(REMOVE_LIVE));
}

TEST_F(folder, threads_without_a_ring_are_counted)
{
	save("job", "(ulimit -f 8; " STEPS "in-turn=3); " STEPS "pass=1 say=a await=b");
	EXPECT_EQ(125,
		  shell(SH TRACE "sh job & there a; " WATCH "-n 1 t >lines; touch b; wait $!"));
	EXPECT_TRUE(shows("run: pmcpin report t\npmcpin: 3 threads are missing, as there was no"));
	shell("cat lines");
	EXPECT_TRUE(json_has(printed, "problems", "[{'code':'no-ring'}]"));
	ASSERT_EQ(0, shell(REPORT "--json t 2>errors"));
	EXPECT_TRUE(json_has(printed, "findings", "[{'cause':'no-ring','samples':3}]"));
}

TEST_F(folder, trace_takes_more_threads_than_it_has_files)
{
	ASSERT_EQ(0, shell(SH "ulimit -n 64; " TRACE "--entries 256 marker-steps together=40"));
	EXPECT_WHOLE(40, 800);
	ASSERT_EQ(0, shell(SH "rm -r t; ulimit -Sn 64; " TRACE "sh -c 'echo limit $(ulimit -n).'"));
	EXPECT_TRUE(shows("limit 64."));
}

TEST_F(folder, trace_refuses_and_changes_nothing)
{
	static const struct {
		const char *arguments;
		int status;
		const char *text;
	} cases[] = {
		{ "-t nonesuch", 127, "cannot run 'nonesuch'" },
		{ "-o full touch ran", 125, "'full' is not empty; remove it" },
		{ "-o full/file touch ran", 125, "Not a directory; name another with -o" },
		{ "-t -o no/such touch ran", 125, "No such file or directory; name another" },
		{ "-e cycles:q touch ran", 125, "cycles:q" },
		{ "-f full/file touch ran", 125, "the file has no event" },
		{ "-t -e cycles touch ran", 125, "neither -e nor -f" },
		{ "--entries 3 touch ran", 125, "--entries" },
		{ "", 125, "no command" },
	};

	ASSERT_EQ(0, shell("mkdir full && touch full/file"));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(cases[i].status, shell(SH "pmcpin trace %s", cases[i].arguments));
		EXPECT_TRUE(shows("%s", cases[i].text));
		EXPECT_EQ(1, times_printed("\n"));
		shell("find . | sort");
		EXPECT_STREQ(".\n./full\n./full/file\n", printed);
	}
}

TEST_F(folder, trace_says_what_it_cannot_count_and_that_no_marker_came)
{
	save("events", "cycles # first\r\n\r\nbranches,\r\n");
	ASSERT_EQ(0, shell(SH "mkdir t; pmcpin trace -o t -e instructions -f events env"));
	EXPECT_TRUE(shows("\nPMCPIN_EVENTS=instructions,cycles,branches\n"));
	EXPECT_EQ(1, times_printed("recording time alone (PMCPIN_BACKEND asks for none)"));
	EXPECT_TRUE(shows("no marker was recorded"));
	ASSERT_EQ(0, shell(SH "PMCPIN_EVENTS=cycles " TRACE "env"));
	EXPECT_EQ(0, times_printed("PMCPIN_EVENTS"));
}

TEST_F(folder, trace_and_watch_keep_off_a_pinned_thread)
{
	cpu_set_t ours;
	int cpu = sched_getcpu();

	sched_getaffinity(0, sizeof(ours), &ours);
	if (CPU_COUNT(&ours) < 2)
		SKIP(return, "needs two CPUs");
	EXPECT_EQ(0, shell(SH "on='taskset -c %d'; $on " TRACE
			      "marker-steps pass=1 say=a await=b & t=$!\n"
			      "there a; $on " WATCH "t >lines & there lines; for p in $t $!; do\n"
			      "soon '[ $(cpus $p) != %d ]'; done; echo on $(cpus $(cat a)).\n"
			      "touch b; wait",
			   cpu, cpu));
	EXPECT_TRUE(shows("on %d.", cpu));
}

static int compare(const void *a, const void *b)
{
	return (*(uint64_t *)a > *(uint64_t *)b) - (*(uint64_t *)a < *(uint64_t *)b);
}

static bool is_close(uint64_t value, const uint64_t *sorted, size_t nr, unsigned int thousandths)
{
	uint64_t exact = sorted[(nr * thousandths + 999) / 1000 - 1];

	if (exact < 512 || thousandths == 1000)
		return value == exact;
	return value >= exact && value - exact <= exact / 256;
}

TEST(a_histogram_has_its_precision_everywhere)
{
	struct log_histogram histogram = {};
	static uint64_t values[20000];

	for (uint64_t i = 0; i < ARRAY_SIZE(values); i++) {
		values[i] = i ? i * 0x9e3779b97f4a7c15 >> i % 64 : UINT64_MAX;
		add_to_histogram(&histogram, values[i]);
	}
	qsort(values, ARRAY_SIZE(values), sizeof(*values), compare);
	for (unsigned int share = 1; share <= 1000; share++)
		ASSERT_TRUE(is_close(histogram_quantile(&histogram, share), values,
				     ARRAY_SIZE(values), share));
	clear_histogram(&histogram);
}

/* As one array. */
#define LINES "echo \"[$(paste -sd, lines)]\""

TEST_F(folder, watch_waits_for_a_trace_and_has_its_percentiles)
{
	static const char *const keys[] = { "\"p50\":", "\"p99\":", "\"p99.9\":", "\"max\":" };
	static const unsigned int shares[] = { 500, 990, 999, 1000 };

	ASSERT_EQ(0, shell(SH WATCH "t >lines 2>said & there said\n" TRACE STEPS
				    "slowly=3000 in-turn=5 fork pass=50 exec pass=900; wait $!"));
	EXPECT_WHOLE(8, 8000);
	qsort(found.outer, found.nr_outer, sizeof(*found.outer), compare);
	shell(LINES);
	EXPECT_EQ(8000, json_sum(printed, "*.interval.regions.*.count"));
	EXPECT_LT(5, json_count(printed, "*", "{'version':1,'problems':[]}"));
	shell("tail -1 lines");
	EXPECT_TRUE(json_has(printed, "", "{'threads':0,'total':{'flaws':[]}}"));
	ASSERT_TRUE(json_has(printed, "total.regions.0", "{'name':'outer','count':4000}"));
	EXPECT_GT(0.1, fabs(json_real(printed, "total.regions.0.rate") *
				    json_real(printed, "total.seconds") -
			    4000));
	/* A path cannot name p99.9. */
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const char *text = strstr(strstr(printed, "\"total\""), keys[i]) + strlen(keys[i]);

		EXPECT_TRUE(is_close(strtoull(text, NULL, 10), found.outer, 4000, shares[i]));
	}
	EXPECT_EQ(2, shell(SH "pmcpin watch t"));
	EXPECT_TRUE(shows("the trace in 't' has ended; read it with pmcpin report"));
}

TEST_F(folder, watch_leaves_out_what_came_before_it)
{
	static const char *const ways[] = { RECORDER "PMCPIN_ENTRIES=1024 ", TRACE };
	static const char job[] =
		SH "rm -rf t a b lines\n"
		   "%s " STEPS "pass=10000 in-turn=2 begin say=a await=b pass=7 end &\n"
		   "there a; " WATCH "t >lines & there lines; touch b; wait";

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		ASSERT_EQ(0, shell(job, ways[i]));
		shell("head -1 lines");
		EXPECT_TRUE(json_has(printed, "interval.regions.0",
				     "{'count':0,'columns':[{'count':0,'p50':null,'max':null}]}"));
		shell("tail -1 lines");
		EXPECT_TRUE(json_has(printed, "total.regions",
				     "[{'count':7},{'count':7},{'count':1}]"));
		EXPECT_TRUE(json_has(printed, "total.flaws", "[]"));
	}
}

TEST_F(folder, watch_outlasts_a_flight_recorders_old_rings_and_idle_times)
{
	ASSERT_EQ(0, shell(SH RECORDER
			   "marker-steps pass=5; " WATCH "t >lines 2>said & there said; (" RECORDER
			   "marker-steps in-turn=1 await=a in-turn=2 &); there lines\n"
			   "soon '[ $(wc -l <lines) -gt 10 ]'; touch a; wait $!; tail -1 lines"));
	EXPECT_TRUE(json_has(printed, "total.regions", "[{'count':30},{'count':30}]"));
}

TEST_F(folder, watch_shows_its_losses_and_flaws)
{
	static const char job[] = SH RECORDER
		"PMCPIN_ENTRIES=256 " STEPS "pass=1 say=a await=b end await=c pass=1000 &\n"
		"p=$!; there a; " WATCH "t >lines & there lines; touch b\n"
		"soon 'grep -q unpaired lines'; kill -STOP $!; touch c; wait $p\n"
		"echo junk >t/x.ring; kill -CONT $!; wait $!; tail -1 lines";

	ASSERT_EQ(0, shell(job));
	EXPECT_TRUE(json_has(printed, "total.flaws.0", "{'code':'overwritten','count':3744}"));
	EXPECT_TRUE(json_has(printed, "total.flaws.1", "{'code':'unpaired','count':1}"));
	EXPECT_TRUE(json_has(printed, "total.regions.0", "{'count':64}"));
	EXPECT_TRUE(json_has(printed, "problems", "[{'code':'unread'}]"));
}

TEST_F(folder, a_hung_thread_shows_with_its_time_and_its_kill)
{
	static const char job[] =
		SH TRACE STEPS "pass=1 begin say=a await=never & there a; sleep .3\n"
			       "pmcpin report --json t >report\n" WATCH
			       "t >lines & pmcpin watch -I 20 t >text & there lines; there text\n"
			       "kill -KILL $(cat a); wait";

	ASSERT_EQ(0, shell(job));
	shell("head -1 lines");
	EXPECT_EQ(1, json_count(printed, "open.*", "*"));
	EXPECT_LT(0.29, json_real(printed, "open.0.seconds"));
	shell("tail -1 lines");
	EXPECT_TRUE(json_has(printed, "", "{'open':[],'problems':[{'code':'killed'}]}"));
	shell("cat text");
	EXPECT_TRUE(shows("(marker-steps) has been in a name that is"));
	EXPECT_TRUE(shows("1 thread was killed or called _exit() or exec, the last in a name"));
	shell("cat report");
	EXPECT_TRUE(shows("trace had -t"));
	EXPECT_LT(0.29, (double)json_integer(printed, "open.0.regions.0.tsc_ticks") /
				json_integer(printed, "tsc_hz"));
}

TEST_F(folder, watch_fits_a_terminal_and_appends_elsewhere)
{
	static const char job[] = SH RECORDER STEPS
		"pass=1 begin say=a await=b & there a; sleep .02; w='pmcpin watch -I 10 -n 2 t'; $w >plain\n"
		"for size in 80:14 80:24 50:30; do rows=${size#*:}\n"
		"TERM=xterm script -qec \"stty cols ${size%%:*} rows $rows; $w\" log >$rows </dev/null\n"
		"done; $w --by cycles; echo status $?; touch b; wait";

	ASSERT_EQ(0, shell(job));
	EXPECT_TRUE(shows("records time alone; leave out --by\nstatus 2"));
	shell("cat plain");
	EXPECT_EQ(4, times_printed("\\x1b[31mmuch too long for a terminal's column 0 0 - - - -\n"));
	EXPECT_EQ(0, times_printed("\033"));
	shell("cat 14");
	EXPECT_EQ(2, times_printed("\033[H"));
	EXPECT_TRUE(shows("2 of 3 regions fit"));
	EXPECT_GE(2 * 13, times_printed("\n"));
	shell("tr -d '\\r' <24 | awk 'length > 80 { print \"wide\" } 1'");
	EXPECT_TRUE(shows("a name th..'s column 0"));
	EXPECT_EQ(0, times_printed("wide"));
	shell("sed 's/\r//; s/\033\\[[HJ]//g' 30 | awk 'length > 50 { print \"wide\" } 1'");
	EXPECT_TRUE(shows("a name .. column 0 0 -\n"));
	EXPECT_EQ(0, times_printed("wide"));
}

TEST_HARNESS_MAIN
