/* SPDX-License-Identifier: GPL-2.0 */
/* For the tests of pmcpin stat: a scratch folder to run it in, and reading what it printed. */
#ifndef SELFTESTS_COMMAND_H
#define SELFTESTS_COMMAND_H

#include <fcntl.h>
#include <ftw.h>
#include <pmcpin.h>

#include "kselftest_harness.h"
#include "lib/beside.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/events.h"
#include "lib/eventually.h"
#include "lib/json.h"
#include "lib/printed.h"
#include "lib/settings.h"

/* The instructions that three-of adds. */
#define THREE_OF 75

#define STAT "exec pmcpin stat -e instructions "
#define JSON STAT "--json -o - "

FIXTURE(command) {
	char folder[32];
};

FIXTURE_SETUP(command)
{
	char *path;

	REQUIRE_DEVICE();
	REQUIRE(in_test_machine() || !shell("command -v pmcpin"), "needs pmcpin on the PATH");
	ASSERT_LT(0, asprintf(&path, "%s:%s", beside_test(""), getenv("PATH")));
	ASSERT_EQ(0, setenv("PATH", path, 1));
	ASSERT_NE(NULL, mkdtemp(strcpy(self->folder, "/tmp/pmcpin-XXXXXX")));
	ASSERT_EQ(0, chdir(self->folder));
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk)
{
	return remove(path);
}

FIXTURE_TEARDOWN_PARENT(command)
{
	EXPECT_EQ(0, settings_restore());
	if (*self->folder)
		EXPECT_EQ(0, nftw(self->folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS));
}

/* Make a file's text the output, without the cost of a process. */
static inline bool show_file(const char *path)
{
	FILE *file = fopen(path, "r");

	if (file)
		printed[fread(printed, 1, sizeof(printed) - 1, file)] = '\0';
	return file && !fclose(file);
}

/* Start a shell command whose file 9 is a pipe that is full, and that nobody reads. */
static inline pid_t start_stalled(const char *command)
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

/* Send a signal, and return the status as wait() gives it; or kill it and return -1. */
static inline int status_after(pid_t pid, int signal)
{
	int status;

	kill(pid, signal);
	if (EVENTUALLY(waitpid(pid, &status, WNOHANG) == pid))
		return status;
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return -1;
}

/* The number after the first @text in the output, or -1. */
static inline long number_after(const char *text)
{
	return shows("%s", text) ? strtol(strstr(printed, text) + strlen(text), NULL, 10) : -1;
}

/* The count of the first event in the JSON that was printed, or -1. */
static inline long first_count(void)
{
	return json_integer(printed, "counters.0.value");
}

/* Whether a count that was printed is @expected, by the rule of count_is(). */
static inline bool counts(long expected, long seen)
{
	static const struct event event = { .name = "pmcpin stat" };

	return count_is(&event, expected, seen);
}

/* Whether the JSON that was printed has a problem with this code. */
static inline bool has_problem(const char *code)
{
	return json_has(printed, "problems.*.code", "'%s'", code);
}

/*
 * Whether a count is that of known-loop so many times, and of the shells around it. Outside the
 * test machine other programs may add to it, so there it has no upper limit.
 */
static inline bool about_loops(double count, long loops)
{
	long known = loops * KNOWN_LOOP;

	if (count >= known - (emulated() ? 0 : known / 100 + SILICON_SLACK) &&
	    (count < known + KNOWN_LOOP / 2 || !in_test_machine()))
		return true;
	ksft_print_msg("the count is %.0f, which is not that of %ld loops\n", count, loops);
	return false;
}

enum column {
	CSV_VALUE = 0,
	CSV_RATIO = 7,
	CSV_TIME = 15,
};

/* A number from the CSV's row for @event, after @skip such rows; or -1. No text has a comma. */
static inline double csv_cell(const char *event, unsigned int skip, enum column column)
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

static inline long csv_value(const char *event)
{
	return (long)csv_cell(event, 0, CSV_VALUE);
}

#endif
