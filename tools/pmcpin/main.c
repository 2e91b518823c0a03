// SPDX-License-Identifier: MIT
/* Finds the subcommand and runs it. */
#include <fcntl.h>
#include <pmcpin.h>
#include <string.h>
#include <unistd.h>

#include "util/cli.h"
#include "subcommands.h"

/* The help, the manual pages and the completion follow from this table and each --help. */
static const struct subcommand {
	const char *name;
	int (*main)(int argc, char **argv);
	int trouble_status;
	const char *summary;
} subcommands[] = {
	{ "stat", stat_main, EXIT_UNMEASURED, "count the events of a command" },
	{ "run", run_main, EXIT_UNMEASURED, "give counters to a command that uses rdpmc itself" },
	{ "record", record_main, EXIT_UNMEASURED, "take precise samples of a command" },
	{ "trace", trace_main, EXIT_UNMEASURED,
	  "keep every pass through a command's marked regions" },
	{ "watch", watch_main, EXIT_TROUBLE, "show the percentiles of regions while they run" },
	{ "diff", diff_main, EXIT_TROUBLE, "compare two results, recordings or traces" },
	{ "report", report_main, EXIT_TROUBLE,
	  "show the slow samples or hot spots of a recording" },
	{ "list", list_main, EXIT_TROUBLE, "show the events that have names" },
	{ "encode", encode_main, EXIT_TROUBLE, "show events' encodings and their counters" },
	{ "info", info_main, EXIT_TROUBLE, "show the CPU, its counters and who is using them" },
	{ "check", check_main, EXIT_TROUBLE, "see whether this node is fit to measure on" },
	{ "help", help_main, EXIT_TROUBLE, "show this, or a subcommand's options and examples" },
};

static int run_subcommand(int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++) {
		if (!strcmp(argv[0], subcommands[i].name)) {
			cli_begin(subcommands[i].name, subcommands[i].trouble_status);
			return subcommands[i].main(argc, argv);
		}
	}
	cli_begin(NULL, EXIT_TROUBLE);
	usage_error("there is no %s '%s'", argv[0][0] == '-' ? "option" : "subcommand", argv[0]);
}

int help_main(int argc, char **argv)
{
	if (argc > 1 && argv[1][0] != '-')
		return run_subcommand(2, (char *[]){ argv[1], "--help", NULL });

	puts("usage: pmcpin SUBCOMMAND [ARGUMENT...]\n"
	     "       pmcpin --help | --version\n\n"
	     "Pin events to the CPU's performance counters.\n");
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
		printf("  %-8s%s\n", subcommands[i].name, subcommands[i].summary);
	puts("\nExamples:\n"
	     "  pmcpin stat -e instructions,cycles -- gzip -k big.log\n"
	     "  pmcpin help stat");
	return EXIT_SUCCESS;
}

/*
 * Keep our files off the numbers of closed standard streams. The placeholder
 * fails as a closed stream does, and is closed again for a command that we run.
 */
static void reserve_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
	}
}

int main(int argc, char **argv)
{
	int status = EXIT_SUCCESS;

	reserve_standard_streams();
	if (argc < 2)
		usage_error("no subcommand given");
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V"))
		printf("pmcpin %s\n", pmcpin_version());
	else if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		status = help_main(argc - 1, argv + 1);
	else
		status = run_subcommand(argc - 1, argv + 1);
	flush_stdout();
	return status;
}
