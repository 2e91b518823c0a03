// SPDX-License-Identifier: MIT
/* What every subcommand needs: messages, options and memory. */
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

static __attribute__((noreturn)) void refuse_option(const struct option *options, const char *word)
{
	if (!optopt)
		usage_error("the option '%s' is unknown or ambiguous", word);
	for (; options->name; options++) {
		if (options->val == optopt)
			usage_error("--%s %s argument", options->name,
				    options->has_arg ? "needs an" : "takes no");
	}
	usage_error("there is no option '-%c'", optopt);
}

static int get_option(int argc, char **argv, const struct option *options, const char *help,
		      const char *mode)
{
	char letters[3 * 52 + 2], *end = stpcpy(letters, mode);
	int value;

	for (const struct option *option = options; option->name; option++) {
		if (option->val <= CHAR_MAX && isalpha(option->val))
			end += sprintf(end, "%c%.*s", option->val, option->has_arg, "::");
	}
	opterr = 0;
	value = getopt_long(argc, argv, letters, options, NULL);
	if (value == '?')
		refuse_option(options, argv[optind - 1]);
	if (value == 'h') {
		fputs(help, stdout);
		flush_stdout();
		exit(EXIT_SUCCESS);
	}
	return value;
}

int next_option(int argc, char **argv, const struct option *options, const char *help)
{
	return get_option(argc, argv, options, help, "");
}

int next_option_before_command(int argc, char **argv, const struct option *options,
			       const char *help)
{
	return get_option(argc, argv, options, help, "+");
}

uint64_t parse_number(const char *option, const char *text, uint64_t min, uint64_t max)
{
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno || number < min || number > max)
		usage_error("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
			    min, max, text);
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
