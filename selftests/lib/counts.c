// SPDX-License-Identifier: GPL-2.0
/* Running the command, and reading the counts that it printed. */
#include <fcntl.h>
#include <kselftest.h>
#include <signal.h>

#include "beside.h"
#include "counts.h"
#include "events.h"
#include "eventually.h"
#include "json.h"
#include "machine.h"
#include "printed.h"

bool show_file(const char *path)
{
	FILE *file = fopen(path, "r");

	if (file)
		printed[fread(printed, 1, sizeof(printed) - 1, file)] = '\0';
	return file && !fclose(file);
}

pid_t start_stalled(const char *command)
{
	static const char page[4096];
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_NONBLOCK | O_CLOEXEC))
		return -1;
	while (write(ends[1], page, sizeof(page)) > 0)
		;
	fcntl(ends[1], F_SETFL, 0);
	pid = fork();
	if (!pid) {
		signal(SIGINT, SIG_DFL);
		dup2(fcntl(ends[1], F_DUPFD_CLOEXEC, 10), 9);
		execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(1);
	}
	close(ends[1]);
	return pid;
}

int status_after(pid_t pid, int signal)
{
	int status;

	kill(pid, signal);
	if (EVENTUALLY(waitpid(pid, &status, WNOHANG) == pid))
		return status;
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return -1;
}

long number_after(const char *text)
{
	return shows("%s", text) ? strtol(strstr(printed, text) + strlen(text), NULL, 10) : -1;
}

long first_count(void)
{
	return json_integer(printed, "counters.0.value");
}

bool counts(long expected, long seen)
{
	static const struct event event = { .name = "pmcpin stat" };

	return count_is(&event, expected, seen);
}

bool has_problem(const char *code)
{
	return json_has(printed, "problems.*.code", "'%s'", code);
}

static bool is_of_loops(double count, long loops, bool alone)
{
	long known = loops * KNOWN_LOOP;

	if (count >= known - (emulated() ? 0 : known / 100 + SILICON_SLACK) &&
	    (count < known + KNOWN_LOOP / 2 || !alone))
		return true;
	ksft_print_msg("the count is %.0f, which is not that of %ld loops\n", count, loops);
	return false;
}

bool about_loops(double count, long loops)
{
	return is_of_loops(count, loops, in_test_machine());
}

bool about_loops_alone(double count, long loops)
{
	return is_of_loops(count, loops, true);
}

double csv_cell(const char *event, unsigned int skip, enum column column)
{
	const char *at = printed;
	char key[64];

	snprintf(key, sizeof(key), ",%s,", event);
	while ((at = strstr(at + 1, key)) && skip)
		skip--;
	if (!at)
		return -1;
	while (at > printed && at[-1] != '\n')
		at--;
	for (unsigned int i = 0; i < column; i++)
		at = strchr(at, ',') + 1;
	return *at == ',' || *at == '\n' ? -1 : strtod(at, NULL);
}

long csv_value(const char *event)
{
	return (long)csv_cell(event, 0, CSV_VALUE);
}
