/* SPDX-License-Identifier: MIT */
/* What every subcommand needs: messages, options and memory. */
#ifndef CLI_H
#define CLI_H

#include <getopt.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef ARRAY_SIZE /* kselftest has it too */
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif

#define EXIT_TROUBLE	2   /* as diff and grep */
#define EXIT_UNMEASURED 125 /* as env, where lower statuses belong to a command */

/* Name the subcommand, and the status with which die() and usage_error() exit. */
void cli_begin(const char *name, int status);

/* Print "pmcpin: cause; cure" and a newline on standard error. */
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);
__attribute__((format(printf, 1, 2), noreturn)) void die(const char *format, ...);

/* The same, with a pointer to --help as the cure. */
__attribute__((format(printf, 1, 2), noreturn)) void usage_error(const char *format, ...);

/**
 * next_option() - getopt_long() that takes its table from the help, and deals with mistakes
 * @argc: as given to the subcommand
 * @argv: likewise
 * @help: printed for --help. Each option starts a line, as "  -o, --output=FILE" or "      --csv".
 *	If it has "[--] COMMAND", the options end at the first operand.
 *
 * Return: false after the last option. Otherwise option_name and optarg are set.
 */
bool next_option(int argc, char **argv, const char *help);

/* What next_option() says of options that only perf has. The last row is zeros. */
extern const struct perf_option {
	const char *names; /* with a space before and after each */
	const char *advice;
} *perf_options;

/* The long name of that option, however the user spelled it. */
extern const char *option_name;
bool option_is(const char *name);

/* @text, from that option's argument, as a decimal number from @min to @max; or a usage error. */
uint64_t parse_number(const char *text, uint64_t min, uint64_t max);

/* Die unless all that was printed has been written. main() ends with this. */
void flush_stdout(void);

/* Returns the result of an allocation, or dies if it is NULL. */
__attribute__((returns_nonnull)) void *must(void *allocated);

/* asprintf() that cannot fail. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *format_text(const char *format, ...);
__attribute__((format(printf, 1, 0), returns_nonnull)) char *vformat_text(const char *format,
									  va_list args);

/* Add to *text, after @separator unless *text is NULL. */
__attribute__((format(printf, 3, 4))) void append(char **text, const char *separator,
						  const char *format, ...);

static inline void free_text(char **text)
{
	free(*text);
}

/* For a char * that is freed at the end of its block. */
#define AUTO_FREE __attribute__((cleanup(free_text)))

/* For an array that starts as NULL: count one more element in @nr, and return its address. */
#define APPEND(array, nr) \
	((typeof(array))append_element(&(array), (nr)++, sizeof(*(typeof(array))NULL)))
void *append_element(void *array_address, size_t nr, size_t size);

#endif /* CLI_H */
