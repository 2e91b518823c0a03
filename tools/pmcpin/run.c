// SPDX-License-Identifier: MIT
/* pmcpin run: give counters and the grant to a program that reads them by itself. */
#include <stdlib.h>

#include "util/cli.h"
#include "launch/event_options.h"
#include "node/holders.h"
#include "launch/launch.h"
#include "util/signals.h"
#include "subcommands.h"
#include "util/text.h"

/* clang-format off */
static const char help[] =
	"usage: pmcpin run (-e EVENTS | -f FILE) [OPTION...] [--] COMMAND [ARGUMENT...]\n"
	"\n"
	"Run COMMAND with EVENTS on the counters, and let it and all its threads and\n"
	"children use rdpmc. It returns when the last of them has ended.\n"
	"\n"
	EVENT_OPTIONS_HELP
	INHERITORS_HELP
	"  -v, --verbose          first show each event's counter, on standard error\n"
	"  -h, --help             show this\n"
	"\n"
	"COMMAND finds each event's ECX in $PMCPIN_ECX, with commas between, and the\n"
	"set's file in $PMCPIN_FD. On a hybrid CPU it must stay on one type of core: start\n"
	"pmcpin under taskset, with CPUs that pmcpin info lists for one type.\n"
	"\n"
	"The exit status is COMMAND's; or 125 if it did not have the counters to itself\n"
	"throughout, 126 if it cannot be run, and 127 if it is not found.\n"
	"\n"
	"Examples:\n"
	"  pmcpin run -e instructions@pmc0,branch-misses@pmc1 -- ./reads-ecx-0-and-1\n"
	"  pmcpin run -v -f events.txt -- ./bench\n";
/* clang-format on */

enum {
	INHERITORS = 256
};

static const struct option options[] = {
	{ "event", required_argument, NULL, 'e' },
	{ "file", required_argument, NULL, 'f' },
	{ "inheritors", required_argument, NULL, INHERITORS },
	{ "verbose", no_argument, NULL, 'v' },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static struct pmcpin_set *open_events(struct event_options *events, const struct launch *launch)
{
	struct pmcpin_error why;
	struct pmcpin_list *list;
	struct pmcpin_cpu *cpu;
	struct pmcpin_set *set;

	if (pmcpin_cpu_new(&cpu, NULL, &why))
		die("%s", why.text);
	list = read_events(events, cpu, FOR_BARE_READS);
	if (pmcpin_open_list(&set, list, NULL, 0, launch_flags(launch), &why)) {
		complain_of_refusal(&why);
		exit(EXIT_UNMEASURED);
	}
	pmcpin_list_free(list);
	pmcpin_cpu_free(cpu);
	return set;
}

static void export_assignment(const struct pmcpin_set *set)
{
	char ecx[PMCPIN_MAX_COUNTERS * sizeof("4294967295")] = "", fd[16], *end = ecx;

	for (unsigned int i = 0; i < pmcpin_count(set); i++)
		end += sprintf(end, "%s%u", i ? "," : "", pmcpin_ecx(set, i));
	sprintf(fd, "%d", pmcpin_fd(set));
	if (setenv("PMCPIN_ECX", ecx, 1) || setenv("PMCPIN_FD", fd, 1))
		must(NULL);
}

static void show_assignment(const struct pmcpin_set *set)
{
	for (unsigned int i = 0; i < pmcpin_count(set); i++) {
		uint32_t ecx = pmcpin_ecx(set, i);
		char *name = printable(pmcpin_name(set, i));

		fprintf(stderr, "%-6s  ecx 0x%-8x  %s\n", counter_name(ecx).text, ecx, name);
		free(name);
	}
}

int run_main(int argc, char **argv)
{
	/* If the set ended under a thread, its next rdpmc would fault. So we wait, and share it. */
	struct launch launch = {
		.inheritors = PMCPIN_DEFAULT_INHERITORS,
		.wait = true,
		.pass_fd = true,
	};
	struct event_options events = {};
	struct problems problems = {};
	struct pmcpin_totals totals;
	struct outcome outcome;
	struct pmcpin_set *set;
	bool verbose = false;
	int option;

	while ((option = next_option_before_command(argc, argv, options, help)) != -1) {
		if (option == INHERITORS)
			launch.inheritors = parse_inheritors(optarg);
		else if (option == 'v')
			verbose = true;
		else
			add_event_option(&events, option, optarg);
	}
	if (!events.nr)
		usage_error("no event was given");
	if (optind == argc)
		usage_error("no command was given");
	launch.command = argv + optind;

	set = open_events(&events, &launch);
	export_assignment(set);
	if (verbose)
		show_assignment(set);
	hold_signals();
	launch_command(&launch, set, &outcome);
	read_totals(set, &totals);
	if (outcome.started)
		find_problems(&launch, &totals, &problems);
	if (!totals.nr_threads)
		pmcpin_close(set);
	return conclude(outcome.status, &problems);
}
