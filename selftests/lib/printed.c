// SPDX-License-Identifier: GPL-2.0
/* Running a shell command, and looking at what it printed. The unit tests use this too. */
#include <stdarg.h>

#include "printed.h"

char printed[1 << 22];

int shell(const char *format, ...)
{
	char command[2048], *end = printed;
	int c, last = '\n', status;
	va_list arguments;
	FILE *pipe;

	va_start(arguments, format);
	vsnprintf(command, sizeof(command), format, arguments);
	va_end(arguments);

	pipe = popen(command, "r");
	if (!pipe)
		return -1;
	for (; (c = getc(pipe)) != EOF && end < printed + sizeof(printed) - 1; last = c) {
		if (c == ' ' && (last == ' ' || last == '\n'))
			continue;
		*end++ = (char)c;
	}
	*end = '\0';
	status = pclose(pipe);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

unsigned int times_printed(const char *text)
{
	unsigned int nr = 0;

	for (const char *at = printed; (at = strstr(at, text)); at++)
		nr++;
	return nr;
}

bool shows(const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	if (strstr(printed, text))
		return true;
	fprintf(stderr, "# wanted: %s\n# in: ", text);
	for (const char *c = printed; *c && c < printed + 4096; c++)
		fprintf(stderr, *c == '\n' ? "%c#     " : "%c", *c);
	fputc('\n', stderr);
	return false;
}
