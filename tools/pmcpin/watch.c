// SPDX-License-Identifier: MIT
/* pmcpin watch: the rates and percentiles of a running program's regions. */
#include <dirent.h>
#include <errno.h>
#include <sys/param.h>

#include "live/watcher.h"
#include "subcommands.h"
#include "util/text.h"

#define MIN_INTERVAL 10
#define MAX_INTERVAL 86400000

/* clang-format off */
static const char help[] =
	"usage: pmcpin watch [OPTION...] DIR\n"
	"\n"
	"Show each region's rate, p50, p99, p99.9 and maximum while a program runs, for\n"
	"the last interval and since watch began. DIR is that of pmcpin trace, or of\n"
	"PMCPIN_TRACE. It waits for the program to start, and ends when that has ended.\n"
	"A percentile is at most 0.4% too high, and a maximum is exact. Regions that have\n"
	"been open for longer than the interval are listed too.\n"
	"\n"
	"  -I, --interval=MS      show the figures every MS ms (default 1000)\n"
	"  -n, --count=N          end after N intervals\n"
	"      --by=EVENT         show that event's counts in place of the time\n"
	"      --json             print a line for each interval, with all the events\n"
	"  -h, --help             show this\n"
	"\n"
	"Examples:\n"
	"  pmcpin watch pmcpin.trace\n"
	"  pmcpin watch --json -I 60000 /dev/shm/feed >>minutes.jsonl\n";
/* clang-format on */

struct request {
	uint64_t interval, count;
	const char *by, *folder;
	bool json;
};

static void parse_request(struct request *request, int argc, char **argv)
{
	DIR *folder;

	while (next_option(argc, argv, help)) {
		if (option_is("interval"))
			request->interval =
				NS_PER_MS * parse_number(optarg, MIN_INTERVAL, MAX_INTERVAL);
		else if (option_is("count"))
			request->count = parse_number(optarg, 1, UINT32_MAX);
		else if (option_is("by"))
			request->by = optarg;
		else if (option_is("json"))
			request->json = true;
	}
	if (argc - optind != 1 || !*argv[optind])
		usage_error("give one folder");
	if (request->json && request->by)
		usage_error("--json has every event, so --by does not apply");
	request->folder = argv[optind];
	folder = opendir(request->folder);
	if (folder)
		closedir(folder);
	else if (errno != ENOENT)
		die("cannot read the folder '%s': %s; name that of pmcpin trace or PMCPIN_TRACE",
		    printable(request->folder), strerror(errno));
}

static size_t find_column(const struct watcher *watcher, const char *name)
{
	char *names = NULL;

	for (size_t i = 0; i < watcher->nr_columns; i++) {
		if (!strcasecmp(watcher->columns[i], name)) {
			free(names);
			return i;
		}
		if (i)
			append(&names, ", ", "%s", watcher->columns[i]);
	}
	if (!names)
		die("the program records time alone; leave out --by");
	die("the program does not count '%s'; give --by one of: %s", printable(name),
	    printable(names));
}

static void doze(uint64_t ns)
{
	nanosleep(&(struct timespec){ .tv_nsec = (long)ns }, NULL);
}

/* Returns the last time at which no thread had been seen, or now. */
static uint64_t await_program(struct watcher *watcher)
{
	AUTO_FREE char *shown = printable(watcher->finder.folder);
	uint64_t start = monotonic_ns(), sleep;

	for (bool told = false; !watcher->started; told = true) {
		uint64_t now = monotonic_ns();

		sleep = poll_threads(watcher);
		if (watcher->started)
			break;
		if (watcher->nr_unread)
			die("the ring %s; remove it, or watch another folder",
			    printable(watcher->why_unread));
		if (!sleep)
			die("the trace in '%s' has ended; read it with pmcpin report", shown);
		if (!told)
			complain("waiting for a program's markers in '%s'", shown);
		start = now;
		doze(sleep);
	}
	return start;
}

int watch_main(int argc, char **argv)
{
	struct request request = { .interval = NS_PER_SECOND, .count = UINT64_MAX };
	static struct watcher watcher;
	uint64_t start, last, due;

	parse_request(&request, argc, argv);
	/* So that a terminal gets a whole screen at once. */
	setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
	watcher.interval = request.interval;
	begin_watching(&watcher, request.folder);
	start = await_program(&watcher);
	last = start;
	due = start + request.interval;
	while (request.count) {
		uint64_t now = monotonic_ns(), sleep = poll_threads(&watcher);
		double seconds[NR_PERIODS] = { in_seconds(now - last), in_seconds(now - start) };

		if (sleep && now < due) {
			doze(MIN(sleep, due - MIN(due, monotonic_ns())));
			continue;
		}
		if (request.json)
			print_watched_json(&watcher, seconds);
		else
			print_watched_tables(&watcher, seconds,
					     find_column(&watcher, request.by ?: TIME_COLUMN));
		flush_stdout();
		begin_interval(&watcher);
		last = now;
		due = now - (now - start) % request.interval + request.interval;
		request.count = sleep ? request.count - 1 : 0;
	}
	return EXIT_SUCCESS;
}
