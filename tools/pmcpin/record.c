// SPDX-License-Identifier: MIT
/* pmcpin record: take precise samples of an unmodified program. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "profile/recording.h"
#include "subcommands.h"
#include "util/signals.h"
#include "util/text.h"

#define DEFAULT_PERIOD "100003"
#define DEFAULT_OUTPUT "pmcpin.data"

/* clang-format off */
static const char help[] =
	"usage: pmcpin record [OPTION...] [--] COMMAND [ARGUMENT...]\n"
	"\n"
	"Take precise samples of COMMAND's user mode, with all its threads and children,\n"
	"for pmcpin report. It needs an Intel CPU, and the module loaded with pebs=1.\n"
	"The default event is cycles; before Ice Lake it is instructions.\n"
	"\n"
	EVENT_OPTIONS_HELP
	"  -c, --period=N[,N...]  sample every N events (default " DEFAULT_PERIOD "); give\n"
	"                         one for all or one for each, where 0 only counts\n"
	"  -o, --output=FILE      write to FILE (default " DEFAULT_OUTPUT ")\n"
	"      --ring=N           hold N samples, a power of two (default 16384, or\n"
	"                         more for a short period); it is emptied every 10 ms\n"
	"      --follow=METHOD    learn what COMMAND maps by perf, by ptrace, or none\n"
	"                         (default: perf if it is allowed, else ptrace)\n"
	WAIT_HELP
	INHERITORS_HELP
	"  -h, --help             show this\n"
	"\n"
	"The exit status is COMMAND's; or 125 if the recording failed or is incomplete,\n"
	"126 if COMMAND cannot be run, and 127 if it is not found.\n"
	"\n"
	"Examples:\n"
	"  pmcpin record -- ./bench && pmcpin report " DEFAULT_OUTPUT "\n"
	"  pmcpin record -e instructions,branch-misses -c 100003,1009 -o a.data -- ./bench\n";
/* clang-format on */

static const struct perf_option perf_record_options[] = {
	{ " -i --no-inherit ", "threads and children always count, so start the program itself" },
	{ " -D --delay --control ", "to measure a part of a program, use libpmcpin in it" },
	{ " -G --cgroup --for-each-cgroup ", "start the program under pmcpin, or use perf" },
	{ " -p --pid -t --tid -u --uid -a --all-cpus -C --cpu ",
	  "only a command that pmcpin starts is sampled, so give one, or use perf" },
	{ " -g --call-graph ", "samples have no call stacks, so leave it out, or use perf" },
	{ " -F --freq ", "the period is fixed, so give it with -c" },
	{ " --count ", "use -c or --period" },
	{ " -m --mmap-pages ", "use --ring" },
	{ " -b --branch-any -j --branch-filter ",
	  "samples have no branches, so use libpmcpin's recorder, or perf" },
	{ " -d --data -W --weight ",
	  "leave it out, since samples have addresses and latencies if their event does" },
	{ " --all-user --all-kernel ", "only user mode is sampled, so leave it out" },
	{ " -q --quiet -v --verbose -B --no-buildid -N --no-buildid-cache ", "leave it out" },
	{},
};

static void parse_periods(struct recording *recording, const char *text)
{
	AUTO_FREE char *copy = must(strdup(text));
	uint32_t any = 0, nr = 0;

	for (char *rest = copy; rest; any |= recording->given_periods[nr++]) {
		if (nr == ARRAY_SIZE(recording->given_periods))
			usage_error("there are more periods than a set has events");
		recording->given_periods[nr] =
			parse_number(strsep(&rest, ","), 0, PMCPIN_MAX_PERIOD);
	}
	if (!any)
		usage_error("with a period of 0 an event only counts, so nothing would be sampled");
	recording->nr_given_periods = nr;
}

static enum follow_method parse_method(const char *text)
{
	for (enum follow_method method = FOLLOW_PERF; method <= FOLLOW_NONE; method++) {
		if (!strcmp(text, follow_method_names[method]))
			return method;
	}
	usage_error("--follow takes perf, ptrace or none, not '%s'", printable(text));
}

static void choose_output(struct output *output, const char *name)
{
	struct stat file;

	prepare_output(output, name);
	if (output->path || fstat(output->fd, &file))
		return;
	if (isatty(output->fd) || (output->fd <= STDERR_FILENO && !S_ISCHR(file.st_mode)))
		die("'%s' is a terminal, or where the command prints; give -o a file of its own",
		    output->name);
}

int record_main(int argc, char **argv)
{
	static struct recording recording;
	const char *output = DEFAULT_OUTPUT;
	struct outcome outcome;

	perf_options = perf_record_options;
	parse_periods(&recording, DEFAULT_PERIOD);
	while (next_launch_option(argc, argv, help, &recording.launch)) {
		if (option_is("period"))
			parse_periods(&recording, optarg);
		else if (option_is("output"))
			output = optarg;
		else if (option_is("follow"))
			recording.method = parse_method(optarg);
		else if (option_is("ring"))
			recording.sampling.capacity = parse_number(optarg, PMCPIN_RING_MIN_RECORDS,
								   PMCPIN_RING_MAX_RECORDS);
	}
	if (!*recording.launch.command)
		usage_error("no command was given");
	choose_output(&recording.writer.output, output);
	if (!open_recording(&recording))
		return EXIT_UNMEASURED;

	hold_signals();
	if (!begin_recording(&recording))
		return conclude(EXIT_UNMEASURED, &recording.problems);
	launch_command(&recording.launch, recording.set, &outcome);
	if (!outcome.started) {
		cancel_stream(&recording.writer.output);
		return outcome.status;
	}
	if (!end_recording(&recording, outcome.status))
		outcome.status = EXIT_UNMEASURED;
	return conclude(outcome.status, &recording.problems);
}
