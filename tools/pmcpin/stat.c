// SPDX-License-Identifier: MIT
/* pmcpin stat: count the events of an unmodified program, or of whole CPUs. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "util/cli.h"
#include "node/probe.h"
#include "stat/series.h"
#include "util/signals.h"
#include "subcommands.h"

#define DEFAULT_EVENTS "instructions,cycles,branches,branch-misses"
#define MAX_REPEATS    100000
#define MIN_INTERVAL   10 /* ms */
#define MAX_INTERVAL   86400000

/* clang-format off */
static const char help[] =
	"usage: pmcpin stat [OPTION...] [--] COMMAND [ARGUMENT...]\n"
	"       pmcpin stat --cpus LIST [OPTION...] [[--] COMMAND [ARGUMENT...]]\n"
	"\n"
	"Count the events of COMMAND, with all its threads and children, from its exec.\n"
	"With --cpus, count all that runs on those CPUs, until COMMAND ends or Ctrl-C.\n"
	"The default events are " DEFAULT_EVENTS ".\n"
	"\n"
	EVENT_OPTIONS_HELP
	"      --topdown          also show where the pipeline's slots went\n"
	"  -C, --cpus=LIST        count whole CPUs, such as 0-3,8; it needs CAP_PERFMON\n"
	"  -A, --per-cpu          with --cpus, also show each CPU's counts\n"
	"  -I, --interval=MS      with --cpus, also show the counts of every MS ms\n"
	"  -r, --repeat=N         run it N times, and show the median and the spread\n"
	"      --split            count more events than fit, by running it more often\n"
	WAIT_HELP
	INHERITORS_HELP
	"  -o, --output=FILE      write to FILE, not standard error; - is standard output\n"
	"  -j, --json             write JSON, which pmcpin diff reads\n"
	"      --csv              write CSV\n"
	"  -x, --field-separator=SEP\n"
	"                         write CSV with SEP between the fields\n"
	"  -l, --label=TEXT       record TEXT with the result\n"
	"  -h, --help             show this\n"
	"\n"
	"The exit status is COMMAND's; or 125 if the measurement failed or is incomplete,\n"
	"126 if COMMAND cannot be run, and 127 if it is not found.\n"
	"\n"
	"Examples:\n"
	"  pmcpin stat -- gzip -k big.log\n"
	"  pmcpin stat -r 9 -e instructions,cycles:uk -- ./bench\n"
	"  pmcpin stat --split -f events.txt --json -o new.json -- ./bench\n"
	"  pmcpin stat --cpus 2-3 -I 1000 -e instructions:uk,cycles:uk\n";
/* clang-format on */

enum {
	TOPDOWN = OPTION_OWN,
	SPLIT,
	CSV
};

static const struct option options[] = {
	{ "event", required_argument, NULL, 'e' },
	{ "file", required_argument, NULL, 'f' },
	{ "topdown", no_argument, NULL, TOPDOWN },
	{ "cpus", required_argument, NULL, 'C' },
	{ "per-cpu", no_argument, NULL, 'A' },
	{ "interval", required_argument, NULL, 'I' },
	{ "repeat", required_argument, NULL, 'r' },
	{ "split", no_argument, NULL, SPLIT },
	{ "wait", no_argument, NULL, OPTION_WAIT },
	{ "inheritors", required_argument, NULL, OPTION_INHERITORS },
	{ "output", required_argument, NULL, 'o' },
	{ "json", no_argument, NULL, 'j' },
	{ "csv", no_argument, NULL, CSV },
	{ "field-separator", required_argument, NULL, 'x' },
	{ "label", required_argument, NULL, 'l' },
	{ "help", no_argument, NULL, 'h' },
	{},
};

struct request {
	struct launch launch;
	struct delivery delivery;
	struct cpus cpus;
	unsigned int repeats;
	bool topdown, per_cpu, split;
	const char *output, *label;
};

static const char *parse_separator(const char *text)
{
	if (!strcmp(text, "\\t"))
		return "\t";
	if (!*text || text[strspn(text, " \t!#$&*,/:;^|~")])
		usage_error("-x takes a separator such as ',', ';' or '\\t', not '%s'", text);
	return text;
}

static void take_option(struct request *request, int option)
{
	switch (option) {
	case TOPDOWN:
		request->topdown = true;
		break;
	case 'C':
		request->cpus = parse_cpus_option(optarg);
		break;
	case 'A':
		request->per_cpu = true;
		break;
	case 'I':
		request->launch.interval =
			NS_PER_MS * parse_number("--interval", optarg, MIN_INTERVAL, MAX_INTERVAL);
		break;
	case 'r':
		request->repeats = parse_number("--repeat", optarg, 1, MAX_REPEATS);
		break;
	case SPLIT:
		request->split = true;
		break;
	case 'o':
		request->output = optarg;
		break;
	case 'j':
		request->delivery.json = true;
		break;
	case CSV:
		request->delivery.separator = request->delivery.separator ?: ",";
		break;
	case 'x':
		request->delivery.separator = parse_separator(optarg);
		break;
	default:
		request->label = optarg;
	}
}

static void check_request(const struct request *request)
{
	const struct launch *launch = &request->launch;
	bool whole_cpus = cpus_count(&request->cpus);

	if (request->delivery.json && request->delivery.separator)
		usage_error("the result can be JSON or CSV, but not both");
	if (!whole_cpus && (launch->interval || request->per_cpu))
		usage_error("--interval and --per-cpu need --cpus");
	if (!whole_cpus && !*launch->command)
		usage_error("no command was given");
	if (whole_cpus && (launch->wait || launch->inheritors))
		usage_error("--cpus follows no threads, so --wait and --inheritors do not apply");
	if ((request->repeats > 1 || request->split) && (launch->interval || !*launch->command))
		usage_error("--repeat and --split need a command, and exclude --interval");
}

static void parse_request(struct request *request, int argc, char **argv)
{
	int option;

	*request = (struct request){ .repeats = 1 };
	while ((option = next_launch_option(argc, argv, options, help, &request->launch)) != -1)
		take_option(request, option);
	check_request(request);
	if (!request->launch.events.nr)
		add_event_option(&request->launch.events, 'e', DEFAULT_EVENTS);
}

int stat_main(int argc, char **argv)
{
	static struct request request;
	static struct result result;

	parse_request(&request, argc, argv);
	prepare_output(&request.delivery.output, request.output);
	probe_limit(&request.cpus, request.split);

	result = (struct result){
		.command = request.launch.command,
		.label = request.label,
		.date = time(NULL),
		.cpu = must_describe_cpu(NULL),
		.cpus = cpus_count(&request.cpus) ? &request.cpus : NULL,
		.per_cpu = request.per_cpu,
		.repeats = request.repeats,
	};
	plan_result(&result, &request.launch.events, request.split, request.topdown);
	/* The shares are 8-bit fractions of the whole count, so a difference soon says nothing. */
	if (result.metrics.event && (request.launch.interval || request.per_cpu))
		usage_error("topdown goes with neither --interval nor --per-cpu");

	hold_signals();
	/* A script's background job starts with SIGINT ignored. */
	if (!*result.command)
		hold_even_if_ignored(SIGINT);
	if (run_series(&result, &request.launch, &request.delivery) &&
	    !deliver_result(&request.delivery, &result))
		result.status = EXIT_UNMEASURED;
	return conclude(result.status, &result.problems);
}
