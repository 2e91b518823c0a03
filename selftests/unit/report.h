/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of pmcpin report share. Run them from the top of the tree. */
#ifndef SELFTESTS_UNIT_REPORT_H
#define SELFTESTS_UNIT_REPORT_H

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "../lib/json.h"
#include "../lib/printed.h"
#include "kselftest_harness.h"

#define REPORT "\"$PMCPIN\" report "

FIXTURE(folder) {
	char path[32];
};

/* Each test runs in an empty folder. */
FIXTURE_SETUP(folder)
{
	char *command = realpath("build/bin/pmcpin", NULL);

	ASSERT_NE(NULL, command);
	setenv("PMCPIN", command, 1);
	free(command);
	strcpy(self->path, "/tmp/pmcpin-report-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->path));
	ASSERT_EQ(0, chdir(self->path));
}

FIXTURE_TEARDOWN(folder)
{
	shell("rm -r %s", self->path);
}

static inline FILE *create(const char *name)
{
	FILE *file = fopen(name, "w");

	if (!file)
		abort();
	return file;
}

static inline void save(const char *name, const char *text)
{
	FILE *file = create(name);

	fputs(text, file);
	fclose(file);
}

struct report_case {
	const char *csv, *options;
	int status;
	const char *output; /* a part of it, or of the errors */
	const char *path;   /* if it is set, @output is a pattern for the JSON there */
};

static inline bool report_is_as_in(const struct report_case *example)
{
	int status;

	save("a.csv", example->csv);
	status = shell(REPORT "%s a.csv 2>errors; status=$?; %s exit $status", example->options,
		       example->path ? "" : "cat errors;");
	if (status != example->status)
		fprintf(stderr, "# exit status %d for: %s\n", status, example->output);
	if (example->path)
		return json_has(printed, example->path, "%s", example->output) &&
		       status == example->status;
	return shows("%s", example->output) && status == example->status &&
	       (!status || times_printed("\n") == 1);
}

static inline void check(struct __test_metadata *_metadata, const struct report_case *cases,
			 size_t nr)
{
	for (size_t i = 0; i < nr; i++)
		EXPECT_TRUE(report_is_as_in(&cases[i]));
}

#endif
