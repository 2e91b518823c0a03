/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture of the tests that run the command: a scratch folder to run it in. */
#ifndef SELFTESTS_COMMAND_H
#define SELFTESTS_COMMAND_H

#include <fcntl.h>
#include <ftw.h>
#include <pmcpin.h>

#include "beside.h"
#include "counts.h"
#include "cpus.h"
#include "device.h"
#include "events.h"
#include "eventually.h"
#include "json.h"
#include "kselftest_harness.h"
#include "printed.h"
#include "settings.h"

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

#endif
