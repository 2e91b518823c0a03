// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "signals.h"

#define NO_MEMORY "out of memory; free some, or raise ulimit -v"

static const char *subcommand;
static int trouble_status = EXIT_TROUBLE;

/* The subcommand's options, as getopt_long() takes them. */
static struct option *options;
static char *letters;
const char *option_name;
const struct perf_option *perf_options;

void cli_begin(const char *name, int status)
{
	subcommand = name;
	trouble_status = status;
}

/* Not through stdio, which would wait for a stalled reader beyond any signal. */
static __attribute__((format(printf, 2, 0))) void say(const char *end, const char *format,
						      va_list args)
{
	static const char no_memory[] = "pmcpin: " NO_MEMORY "\n";
	char *text = NULL;
	size_t size = 0;
	FILE *memory = open_memstream(&text, &size);

	if (memory) {
		fputs("pmcpin: ", memory);
		vfprintf(memory, format, args);
		fprintf(memory, "%s\n", end);
	}
	if (memory && !fclose(memory) && text)
		write_all(STDERR_FILENO, text, size);
	else
		write_all(STDERR_FILENO, no_memory, strlen(no_memory));
	free(text);
}

void complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("", format, args);
	va_end(args);
}

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("", format, args);
	va_end(args);
	exit(trouble_status);
}

void usage_error(const char *format, ...)
{
	va_list args;
	char cure[64];

	snprintf(cure, sizeof(cure), "; see: pmcpin %s%s--help", subcommand ?: "",
		 subcommand ? " " : "");
	va_start(args, format);
	say(cure, format, args);
	va_end(args);
	exit(trouble_status);
}

static void read_options(const char *help)
{
	int nr = 0;

	letters = format_text("%s", strstr(help, "[--] COMMAND") ? "+" : "");
	for (const char *line = help; (line = strstr(line + 1, "\n  "));) {
		char lead[4], after = '\0', *name;
		struct option option = { .val = UCHAR_MAX + 1 + nr };

		if (sscanf(line + strlen("\n  "), "%4c--%m[-a-z]%c", lead, &name, &after) < 2)
			continue;
		option.name = name;
		option.has_arg = after == '=' ? required_argument : no_argument;
		if (lead[0] == '-') {
			option.val = (unsigned char)lead[1];
			append(&letters, "", "%c%s", lead[1], option.has_arg ? ":" : "");
		}
		*APPEND(options, nr) = option;
	}
	*APPEND(options, nr) = (struct option){};
}

static void advise_on(const char *typed)
{
	AUTO_FREE char *name = format_text(" %.*s ", (int)strcspn(typed, "="), typed);

	for (const struct perf_option *row = perf_options; row && row->names; row++) {
		if (strstr(row->names, name))
			die("there is no%sas in perf; %s", name, row->advice);
	}
}

bool next_option(int argc, char **argv, const char *help)
{
	const struct option *option;
	int value;

	if (!options)
		read_options(help);
	opterr = 0;
	value = getopt_long(argc, argv, letters, options, NULL);
	if (value == -1)
		return false;
	if (value == '?')
		advise_on(optopt ? (char[]){ '-', (char)optopt, '\0' } : argv[optind - 1]);
	if (value == '?' && !optopt)
		usage_error("the option '%s' is unknown or ambiguous", argv[optind - 1]);
	for (option = options; option->val != (value == '?' ? optopt : value); option++) {
		if (!option->name)
			usage_error("there is no option '-%c'", optopt);
	}
	if (value == '?')
		usage_error("--%s %s argument", option->name,
			    option->has_arg ? "needs an" : "takes no");
	option_name = option->name;
	if (option_is("help")) {
		fputs(help, stdout);
		flush_stdout();
		exit(EXIT_SUCCESS);
	}
	return true;
}

bool option_is(const char *name)
{
	return !strcmp(option_name, name);
}

uint64_t parse_number(const char *text, uint64_t min, uint64_t max)
{
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno || number < min || number > max)
		usage_error("--%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			    option_name, min, max, text);
	return number;
}

void flush_stdout(void)
{
	errno = 0;
	if (fflush(stdout) || ferror(stdout))
		die("cannot write to standard output: %s; send it elsewhere",
		    strerror(errno ?: EIO));
}

void *must(void *allocated)
{
	if (!allocated)
		die(NO_MEMORY);
	return allocated;
}

char *vformat_text(const char *format, va_list args)
{
	char *text;

	return must(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *format_text(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = vformat_text(format, args);
	va_end(args);
	return text;
}

void append(char **text, const char *separator, const char *format, ...)
{
	va_list args;
	char *piece, *whole;

	va_start(args, format);
	piece = vformat_text(format, args);
	va_end(args);
	whole = format_text("%s%s%s", *text ?: "", *text ? separator : "", piece);
	free(piece);
	free(*text);
	*text = whole;
}

/* The capacity is not stored: it doubles whenever @nr reaches a power of two. */
void *append_element(void *array_address, size_t nr, size_t size)
{
	char *array;

	memcpy(&array, array_address, sizeof(array));
	if (!(nr & (nr - 1))) {
		array = must(reallocarray(array, 2 * nr + 1, size));
		memcpy(array_address, &array, sizeof(array));
	}
	return array + nr * size;
}
