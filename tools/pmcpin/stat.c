// SPDX-License-Identifier: MIT
/* pmcpin stat: count the events of an unmodified program, or of whole CPUs. */
#include <signal.h>
#include <string.h>

#include "util/cli.h"
#include "launch/by_perf.h"
#include "launch/confine.h"
#include "node/probe.h"
#include "node/sharing.h"
#include "node/sysroot.h"
#include "stat/result.h"
#include "util/signals.h"
#include "subcommands.h"

#define MAX_REPEATS  100000
#define MIN_INTERVAL 10 /* ms */
#define MAX_INTERVAL 86400000

/* clang-format off */
static const char help[] =
	"usage: pmcpin stat [OPTION...] [--] COMMAND [ARGUMENT...]\n"
	"       pmcpin stat --cpus LIST [OPTION...] [[--] COMMAND [ARGUMENT...]]\n"
	"\n"
	"Count the events of COMMAND, with all its threads and children, from its exec.\n"
	"With --cpus, count all that runs on those CPUs, until COMMAND ends or Ctrl-C.\n"
	"The default events are " DEFAULT_EVENTS ".\n"
	"It also counts task-clock, page-faults, context-switches, cpu-migrations,\n"
	"duration_time and their kin, which take no counter.\n"
	"\n"
	EVENT_OPTIONS_HELP
	METRIC_OPTION_HELP
	SKIP_HELP
	"  -d, --detailed         add the cache events that this CPU has, and --split;\n"
	"                         -dd and -ddd add more\n"
	"      --topdown          also show where the pipeline's slots went\n"
	"  -C, --cpus=LIST        count whole CPUs, such as 0-3,8; it needs CAP_PERFMON\n"
	"  -a, --all-cpus         --cpus with all that are online, or that the module holds\n"
	"  -A, --per-cpu          with --cpus, also show each CPU's counts\n"
	"  -I, --interval=MS      with --cpus, also show the counts of every MS ms\n"
	"  -r, --repeat=N         run it N times, and show the median and the spread\n"
	"      --vs=OTHER         take turns with the command OTHER, and compare the two;\n"
	"                         it is split at spaces and may have quotes, but no shell\n"
	"                         runs it\n"
	"      --split            count more events than fit, by running it more often\n"
	"      --backend=BACKEND  count with the module (the default), or through perf\n"
	WAIT_HELP
	INHERITORS_HELP
	"  -o, --output=FILE      write to FILE, not standard error; - is standard output\n"
	"  -j, --json             write JSON, which pmcpin diff reads\n"
	"      --csv              write CSV\n"
	"  -x, --field-separator=SEP\n"
	"                         write CSV with SEP between the fields\n"
	"  -l, --label=TEXT       record TEXT with the result\n"
	"      --all-user         refuse an event that counts kernel mode\n"
	"  -B, --big-num          as in perf; the table always separates thousands\n"
	"  -h, --help             show this\n"
	"\n"
	"The exit status is COMMAND's; or 125 if the measurement failed or is incomplete,\n"
	"126 if COMMAND cannot be run, and 127 if it is not found.\n"
	"\n"
	"Examples:\n"
	"  pmcpin stat -- gzip -k big.log\n"
	"  pmcpin stat -r 9 -e instructions,cycles:uk -- ./bench\n"
	"  pmcpin stat -M IPC,branch_mpki -M 'stalls=cycles - instructions/4' -- ./bench\n"
	"  pmcpin stat -r 9 --vs './bench-new input' -- ./bench-old input\n"
	"  pmcpin stat --split -f events.txt --json -o new.json -- ./bench\n"
	"  pmcpin stat --backend perf --json -o laptop.json -- ./bench\n"
	"  pmcpin stat --cpus 2-3 -I 1000 -e instructions:uk,cycles:uk\n";
/* clang-format on */

static const struct perf_option perf_stat_options[] = {
	{ " -i --no-inherit ", "threads and children always count, so start the program itself" },
	{ " -D --delay --control ", "to measure a part of a program, use libpmcpin in it" },
	{ " -G --cgroup --for-each-cgroup ", "start the program under pmcpin, or use perf" },
	{ " -p --pid -t --tid ", "start the program under pmcpin, or count its CPUs with --cpus" },
	{ " --per-thread ", "threads are summed, so use libpmcpin in each that is to be shown" },
	{ " --no-aggr --no-merge --per-core --per-socket --per-die --per-node --per-cache ",
	  "use --cpus with -A, which shows each CPU" },
	{ " --metric-only --metric-no-group --metric-no-merge --metric-no-threshold ",
	  "leave it out, since a metric's events are always shown, and counted in one run" },
	{ " -T --transaction --smi-cost ", "write the formula, as in -M 'NAME=FORMULA'" },
	{ " --td-level ", "use --topdown, which shows each level that the CPU has" },
	{ " --all-kernel ", "add :k to each event" },
	{ " --cputype ", "name the type, as in cpu_core/cycles/, or run pmcpin under taskset" },
	{ " --pfm-events ", "use -e, which takes libpfm4's names" },
	{ " -n --null ", "use -e duration_time" },
	{ " -v --verbose ", "pmcpin encode shows the encodings" },
	{ " --interval-print ", "use -I" },
	{ " --json-output --table ", "use --json, which also has each run's counts" },
	{ " --append --log-fd ", "use -o /dev/fd/3, with 3>>FILE" },
	{ " --timeout --interval-count ", "give timeout or sleep as the command" },
	{ " --pre --post -S --sync ", "do that around pmcpin, in a loop of the shell's" },
	{ " --no-big-num ", "use --csv or --json" },
	{ " --scale --no-scale --summary --hybrid-merge ",
	  "leave it out, since totals are always shown and never scaled" },
	{},
};

struct request {
	struct launch launch;
	struct delivery delivery;
	struct cpus cpus;
	bool topdown, split, all_cpus;
	const char *output;
	char **other; /* the command of --vs */
};

static const char *parse_separator(const char *text)
{
	if (!strcmp(text, "\\t"))
		return "\t";
	if (!*text || text[strspn(text, " \t!#$&*,/:;^|~")])
		usage_error("-x takes a separator such as ',', ';' or '\\t', not '%s'", text);
	return text;
}

/* As &result.perf. */
static const char *parse_backend(const char *name)
{
	if (!strcmp(name, "perf"))
		return "--backend asks for perf";
	if (strcmp(name, "module") != 0)
		usage_error("--backend takes module or perf, not '%s'", name);
	return NULL;
}

static void take_option(struct request *request, struct result *result)
{
	if (option_is("topdown"))
		request->topdown = true;
	else if (option_is("skip-unsupported"))
		request->launch.events.skip = true;
	else if (option_is("detailed"))
		result->detail++;
	else if (option_is("all-user"))
		request->launch.events.all_user = true;
	else if (option_is("all-cpus"))
		request->all_cpus = true;
	else if (option_is("cpus"))
		request->cpus = parse_cpus_option(optarg);
	else if (option_is("per-cpu"))
		result->per_cpu = true;
	else if (option_is("interval"))
		request->launch.interval =
			NS_PER_MS * parse_number(optarg, MIN_INTERVAL, MAX_INTERVAL);
	else if (option_is("repeat"))
		result->repeats = parse_number(optarg, 1, MAX_REPEATS);
	else if (option_is("vs") && request->other)
		usage_error("--vs compares two commands, so give it once");
	else if (option_is("vs"))
		request->other = split_command(optarg);
	else if (option_is("split"))
		request->split = true;
	else if (option_is("backend"))
		result->perf = parse_backend(optarg);
	else if (option_is("output"))
		request->output = optarg;
	else if (option_is("json"))
		request->delivery.json = true;
	else if (option_is("csv"))
		request->delivery.separator = request->delivery.separator ?: ",";
	else if (option_is("field-separator"))
		request->delivery.separator = parse_separator(optarg);
	else if (option_is("label"))
		result->label = optarg;
	else if (option_is("big-num"))
		return; /* the table has no other form */
}

static void check_request(const struct request *request, const struct result *result)
{
	const struct launch *launch = &request->launch;
	bool whole_cpus = cpus_count(&request->cpus);

	if (request->delivery.json && request->delivery.separator)
		usage_error("the result can be JSON or CSV, but not both");
	if (request->other &&
	    (request->delivery.separator || launch->interval || !*launch->command))
		usage_error("--vs needs a first command, and goes with neither CSV nor --interval");
	if (!whole_cpus && (launch->interval || result->per_cpu))
		usage_error("--interval and --per-cpu need --cpus or -a");
	if (!whole_cpus && !*launch->command)
		usage_error("no command was given");
	if (whole_cpus && (launch->wait || launch->inheritors))
		usage_error("--cpus follows no threads, so --wait and --inheritors do not apply");
	if ((result->repeats > 1 || request->split) && (launch->interval || !*launch->command))
		usage_error("--repeat and --split need a command, and exclude --interval");
}

static void choose_perf(struct request *request, const char *reason)
{
	if (request->all_cpus || cpus_count(&request->cpus))
		die("%s, which counts only a command; for whole CPUs, use --backend module",
		    reason);
	request->launch.perf = true;
}

static struct cpus all_cpus(bool tell)
{
	struct sharing sharing = find_sharing();
	struct cpus cpus = sharing.by_cpu ? sharing.held : node_cpus(SYS_CPU "/online");

	if (!cpus_count(&cpus))
		die("%s",
		    none_online(&sharing) ?:
			    "sysfs does not say which CPUs are online; list them with --cpus");
	if (tell && cpus_count(&sharing.perfs))
		complain("-a counts the held CPU %s, and nothing that runs on CPU %s",
			 cpus_format(&cpus).text, cpus_format(&sharing.perfs).text);
	return cpus;
}

int stat_main(int argc, char **argv)
{
	static struct request request;
	static struct result result = { .repeats = 1 };
	const char *backend = getenv("PMCPIN_BACKEND");
	bool tell;

	/* The other values are for the measured program alone. */
	if (backend && !strcmp(backend, "perf"))
		result.perf = "PMCPIN_BACKEND asks for perf";
	else if (backend && *backend && strcmp(backend, "module") != 0 &&
		 strcmp(backend, "none") != 0)
		die("PMCPIN_BACKEND is '%s'; set it to module, perf or none, or unset it",
		    printable(backend));
	perf_options = perf_stat_options;
	while (next_launch_option(argc, argv, help, &request.launch))
		take_option(&request, &result);
	/* A remark must not come before JSON or CSV on standard error. */
	tell = request.output || !(request.delivery.json || request.delivery.separator);
	if (result.perf)
		choose_perf(&request, result.perf);
	/* As in perf, a list narrows -a. */
	if (request.all_cpus && !cpus_count(&request.cpus))
		request.cpus = all_cpus(tell);
	check_request(&request, &result);
	request.split |= result.detail && *request.launch.command && !request.launch.interval;
	if (!request.launch.events.nr && !request.launch.events.metrics.nr && !request.topdown)
		add_event_option(&request.launch.events, 'e', DEFAULT_EVENTS);
	prepare_output(&request.delivery.output, request.output);
	if (result.perf)
		request.launch.events.no_migrations = !perf_allows_kernel();
	else
		probe_limit(&request.cpus, request.split || request.topdown);

	result.command = request.launch.command;
	result.date = time(NULL);
	result.cpus = cpus_count(&request.cpus) ? &request.cpus : NULL;
	if (result.cpus)
		leave_held_cpus(&request.launch, result.cpus, tell);
	result.cpu = result.cpus ? must_describe_cpu(NULL) :
		     result.perf ? confine_to_perf(&request.launch, tell) :
				   confine_command(&request.launch, tell);
	result.affinity = cpus_count(&request.launch.cpus) ? &request.launch.cpus : NULL;
	plan_result(&result, &request.launch.events, request.split, request.topdown);
	/* The register has 8-bit shares of the whole count, so a difference soon says nothing. */
	if (has_topdown(&result) && (request.launch.interval || result.per_cpu))
		usage_error("topdown goes with neither --interval nor --per-cpu");
	if (request.other)
		plan_other(&result, request.other);

	hold_signals();
	/* A script's background job starts with SIGINT ignored. */
	if (!*result.command)
		hold_even_if_ignored(SIGINT);
	if (!run_series(&result, &request.launch, &request.delivery))
		return conclude(result.status, &result.problems);
	if (result.other)
		compare_commands(&result);
	if (!deliver_result(&request.delivery, &result))
		result.status = EXIT_UNMEASURED;
	return conclude(result.status, &result.problems);
}
