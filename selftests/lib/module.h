/* SPDX-License-Identifier: GPL-2.0 */
/* Loading and unloading the module. */
#ifndef SELFTESTS_MODULE_H
#define SELFTESTS_MODULE_H

#include <stdlib.h>

#include "machine.h"

#define REQUIRE_MODULE_FILE()                            \
	REQUIRE(disruptive() && getenv("PMCPIN_MODULE"), \
		"needs PMCPIN_TEST_DISRUPTIVE=1, and the path of pmcpin.ko in PMCPIN_MODULE")

bool module_is_loaded(void);

/* All return 0 or a negative errno; -EPERM unless disruptive(). */
int module_load(const char *parameters);
int module_unload(void);

/* Load it anew, as it was but to hold these CPUs: a bit for each index of cpus.h. */
int module_hold(unsigned int cpus);

/* module_load(), and the last line that the module logged meanwhile, or "". */
int module_load_logged(const char *parameters, char *line, size_t size);

/* The parameters that it had when the program started. */
const char *module_parameters(void);

/* Load or unload it, to be as then, parameters included. For FIXTURE_TEARDOWN_PARENT(). */
int module_restore(void);

#endif
