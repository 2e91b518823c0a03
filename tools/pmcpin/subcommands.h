/* SPDX-License-Identifier: MIT */
/*
 * The list of subcommands. To add one, give it a line here and write NAME_main() in NAME.c. The
 * build, the help, the manual pages and the completion follow from those two.
 */
#ifndef SUBCOMMANDS_H
#define SUBCOMMANDS_H

/* X(name, the exit status of its own errors, summary) */
#define SUBCOMMANDS(X)                                                               \
	X(stat, EXIT_UNMEASURED, "count the events of a command")                    \
	X(run, EXIT_UNMEASURED, "give counters to a command that uses rdpmc itself") \
	X(record, EXIT_UNMEASURED, "take precise samples of a command")              \
	X(diff, EXIT_TROUBLE, "compare two results of stat, with tolerances")        \
	X(report, EXIT_TROUBLE, "show the slow samples or hot spots of a recording") \
	X(list, EXIT_TROUBLE, "show the events that have names")                     \
	X(encode, EXIT_TROUBLE, "show events' encodings and their counters")         \
	X(info, EXIT_TROUBLE, "show the CPU, its counters and who is using them")    \
	X(check, EXIT_TROUBLE, "see whether this node is fit to measure on")         \
	X(help, EXIT_TROUBLE, "show this, or a subcommand's options and examples")

/* Each takes its own name as argv[0], and returns the exit status. */
#define DECLARE_SUBCOMMAND(name, status, summary) int name##_main(int argc, char **argv);
SUBCOMMANDS(DECLARE_SUBCOMMAND)

#endif /* SUBCOMMANDS_H */
