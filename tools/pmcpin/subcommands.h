/* SPDX-License-Identifier: MIT */
/* The subcommands of main.c's table. Each takes its name as argv[0], and returns the status. */
#ifndef SUBCOMMANDS_H
#define SUBCOMMANDS_H

int stat_main(int argc, char **argv);
int run_main(int argc, char **argv);
int record_main(int argc, char **argv);
int trace_main(int argc, char **argv);
int watch_main(int argc, char **argv);
int diff_main(int argc, char **argv);
int report_main(int argc, char **argv);
int list_main(int argc, char **argv);
int encode_main(int argc, char **argv);
int info_main(int argc, char **argv);
int check_main(int argc, char **argv);
int help_main(int argc, char **argv);

#endif /* SUBCOMMANDS_H */
