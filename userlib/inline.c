// SPDX-License-Identifier: MIT
/* Every inline function once more, as a symbol for other languages. */
#define PMCPIN_UNLESS_EXPORTED(...)
#include <pmcpin.h>
#include <pmcpin/measure.h>
#include <pmcpin/regions.h>
