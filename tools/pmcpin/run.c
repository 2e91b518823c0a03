// SPDX-License-Identifier: MIT
/* pmcpin run: give counters to a program that reads them by itself, with rdpmc. */
#include "launch/confine.h"
#include "node/holders.h"
#include "subcommands.h"
#include "util/signals.h"
#include "util/text.h"
#include "userlib/core/counters.h"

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

static struct pmcpin_set *open_events(struct launch *launch)
{
	struct pmcpin_cpu *cpu = confine_command(launch, true);
	struct pmcpin_list *list = read_events(&launch->events, cpu, FOR_RDPMC);
	struct pmcpin_error why;
	struct pmcpin_set *set;

	if (open_launch_set(&set, list, NULL, 0, launch, &why)) {
		complain_of_refusal(&why);
		exit(EXIT_UNMEASURED);
	}
	pmcpin_list_free(list);
	pmcpin_cpu_free(cpu);
	return set;
}

/* Tell the command each event's counter, and with @verbose the user too. */
static void export_counters(const struct pmcpin_set *set, bool verbose)
{
	AUTO_FREE char *fd = format_text("%d", pmcpin_fd(set));
	AUTO_FREE char *all = NULL;

	for (unsigned int i = 0; i < pmcpin_count(set); i++) {
		AUTO_FREE char *name = printable(pmcpin_name(set, i));
		uint32_t ecx = pmcpin_ecx(set, i);

		append(&all, ",", "%u", ecx);
		if (verbose)
			fprintf(stderr, "%-6s  ecx 0x%-8x  %s\n", pmcpin_counter_name(ecx).text,
				ecx, name);
	}
	if (setenv("PMCPIN_ECX", all ?: "", 1) || setenv("PMCPIN_FD", fd, 1))
		must(NULL);
}

int run_main(int argc, char **argv)
{
	/* If the set ended under a thread, its next rdpmc would fault. So we wait for them all. */
	struct launch launch = { .wait = true, .rdpmc = true };
	struct problems problems = {};
	struct pmcpin_totals totals;
	struct outcome outcome;
	struct pmcpin_set *set;
	bool verbose = false;

	while (next_launch_option(argc, argv, help, &launch))
		verbose |= option_is("verbose");
	if (!launch.events.nr)
		usage_error("no event was given");
	if (!*launch.command)
		usage_error("no command was given");

	set = open_events(&launch);
	export_counters(set, verbose);
	hold_signals();
	launch_command(&launch, set, &outcome);
	read_totals(set, &totals);
	if (outcome.started)
		find_problems(&launch, &totals, &problems);
	if (!totals.nr_threads)
		pmcpin_close(set);
	return conclude(outcome.status, &problems);
}
