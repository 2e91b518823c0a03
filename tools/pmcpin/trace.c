// SPDX-License-Identifier: MIT
/* pmcpin trace: run a program with its markers on, and keep all that they record. */
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "live/backend.h"
#include "live/drain.h"
#include "subcommands.h"
#include "util/signals.h"
#include "util/text.h"

#define DEFAULT_FOLDER	"pmcpin.trace"
#define DEFAULT_ENTRIES "262144"

/* clang-format off */
static const char help[] =
	"usage: pmcpin trace [OPTION...] [--] COMMAND [ARGUMENT...]\n"
	"\n"
	"Run COMMAND with the markers of <pmcpin/regions.h> on, in all its threads and\n"
	"children, and keep what they record for pmcpin watch and pmcpin report. The\n"
	"default events are instructions, branches and cycles, as far as they fit.\n"
	"Without the module it counts through perf, or else records time alone.\n"
	"\n"
	EVENT_OPTIONS_HELP
	METRIC_OPTION_HELP
	"  -t, --time-only        count no events, and leave the counters to COMMAND\n"
	"  -o, --output=DIR       write to DIR, which is new or empty (default\n"
	"                         " DEFAULT_FOLDER ")\n"
	"      --entries=N        give each thread a ring of N markers, which is emptied\n"
	"                         every millisecond (default " DEFAULT_ENTRIES ")\n"
	"      --backend=BACKEND  count by module or by perf, or else fail\n"
	WAIT_HELP
	"  -h, --help             show this\n"
	"\n"
	"The exit status is COMMAND's; or 125 if the trace could not be saved, a thread\n"
	"got no ring or COMMAND left a process running, 126 if it cannot be run, and 127\n"
	"if it is not found. Entries that a full ring has lost are counted, and leave the\n"
	"status alone.\n"
	"\n"
	"Examples:\n"
	"  pmcpin trace -- ./feed && pmcpin report " DEFAULT_FOLDER "\n"
	"  pmcpin trace -e instructions,cache-misses -o monday -- ./feed --live\n";
/* clang-format on */

struct trace {
	struct launch launch;
	struct drain drain;
	uint64_t entries;
	bool time_only, counted;
};

static void set_variable(const char *name, const char *value)
{
	if (value ? setenv(name, value, 1) : unsetenv(name))
		must(NULL);
}

static void take_option(struct trace *trace)
{
	if (option_is("output")) {
		trace->drain.folder = optarg;
	} else if (option_is("entries")) {
		trace->entries = parse_number(optarg, TRACE_MIN_CAPACITY, TRACE_MAX_CAPACITY);
	} else if (option_is("time-only")) {
		trace->time_only = true;
	} else if (option_is("backend")) {
		if (strcmp(optarg, "module") != 0 && strcmp(optarg, "perf") != 0)
			usage_error("--backend takes module or perf, not '%s'", printable(optarg));
		set_variable("PMCPIN_BACKEND", optarg);
	}
}

/* Only now, since the command inherits our limits and our affinity. */
static void forked(void *data, pid_t child __attribute__((unused)))
{
	struct trace *trace = data;

	trace->drain.most_open = files_for_rings() / 2;
	trace->drain.command_cpus = trace->launch.cpus;
	if (!cpus_count(&trace->launch.cpus))
		add_pinned_cpus(&trace->drain.command_cpus, 0);
	keep_off(&trace->drain.command_cpus);
}

static bool tick(void *data, uint64_t elapsed __attribute__((unused)))
{
	struct trace *trace = data;
	uint64_t *interval = &trace->launch.interval;

	*interval = drain_rings(&trace->drain) ? NS_PER_MS :
						 MIN(2 * *interval, longest_sleep(trace->entries));
	return true;
}

static const char *cure_for_loss(const struct trace *trace)
{
	if (!trace->drain.nr_lost[LOSS_OVERWRITTEN])
		return trace->drain.nr_lost[LOSS_DAMAGED] ? " (a ring was written over)" :
							    " (a thread ended in a marker)";
	if (trace->drain.lacked_files)
		return " (raise ulimit -Hn)";
	if (trace->drain.least_capacity < trace->entries)
		return " (the rings were cut down, so make room in /dev/shm)";
	return " (raise --entries, or give pmcpin a CPU and a faster disk)";
}

static const char likely_causes[] =
	"is built without -DPMCPIN_DISABLE, keeps its environment and user, and is not set-uid";

static void summarize(const struct trace *trace)
{
	AUTO_FREE char *quoted = command_line((char *[]){ (char *)trace->drain.folder, NULL });
	AUTO_FREE char *folder = printable(quoted);
	const struct drain *drain = &trace->drain;
	uint64_t lost = 0;

	if (!drain->nr_threads && drain->nr_missing)
		return;
	if (!drain->nr_threads)
		return complain("no marker was recorded; see that the command passes one, %s",
				likely_causes);
	if (trace->counted && drain->nr_uncounted)
		complain("%s thread%s got no counters, and so time alone; the report says why",
			 with_commas(drain->nr_uncounted).text, plural(drain->nr_uncounted));
	for (int i = 0; i < NR_LOSSES; i++)
		lost += drain->nr_lost[i];
	complain("%s thread%s, %s marker%s kept, %s %s lost%s; run: pmcpin report %s%s",
		 with_commas(drain->nr_threads).text, plural(drain->nr_threads),
		 with_commas(drain->nr_markers).text, plural(drain->nr_markers),
		 with_commas(lost).text, lost == 1 ? "entry" : "entries",
		 lost ? cure_for_loss(trace) : "", *folder == '-' ? "./" : "", folder);
}

static void drop_metrics(const struct trace *trace)
{
	AUTO_FREE char *path = metrics_path(trace->drain.folder);

	unlink(path);
}

static void keep_metrics(struct trace *trace)
{
	const struct metrics *metrics = &trace->launch.events.metrics;
	int err = metrics->nr ? save_metrics(metrics, trace->drain.folder) : 0;

	if (!err)
		return;
	drop_metrics(trace);
	end_drain(&trace->drain, false);
	die("cannot write in '%s': %s; name another folder with -o", printable(trace->drain.folder),
	    strerror(err));
}

int trace_main(int argc, char **argv)
{
	static struct trace trace = {
		.launch = { .interval = NS_PER_MS, .tick = tick, .forked = forked, .data = &trace },
		.drain.folder = DEFAULT_FOLDER,
	};
	AUTO_FREE char *events = NULL, *entries = NULL;
	struct outcome outcome;

	trace.entries = strtoull(DEFAULT_ENTRIES, NULL, 10);
	while (next_launch_option(argc, argv, help, &trace.launch))
		take_option(&trace);
	if (!*trace.launch.command)
		usage_error("no command was given");
	if (trace.time_only && (trace.launch.events.nr || trace.launch.events.metrics.nr))
		usage_error("--time-only counts nothing, so it takes neither -e nor -f nor -M");
	check_folder(trace.drain.folder);
	if (!trace.time_only)
		events = choose_events(&trace.launch, &trace.counted);
	entries = format_text("%llu", (unsigned long long)trace.entries);

	hold_signals();
	begin_drain(&trace.drain);
	keep_metrics(&trace);
	set_variable("PMCPIN_TRACE", trace.drain.live);
	set_variable("PMCPIN_EVENTS", events);
	set_variable("PMCPIN_ENTRIES", entries);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	launch_command(&trace.launch, NULL, &outcome);
	if (outcome.started && has_descendants(&outcome.usage))
		add_problem(&trace.drain.problems, "running",
			    trace.launch.wait ? "let it end" : "add --wait",
			    "the command left a process running, whose later markers are missing");
	if (!outcome.started)
		drop_metrics(&trace);
	end_drain(&trace.drain, outcome.started);
	if (outcome.started && !trace.drain.failed)
		summarize(&trace);
	return conclude(outcome.status, &trace.drain.problems);
}
