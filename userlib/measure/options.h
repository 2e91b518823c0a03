/* SPDX-License-Identifier: MIT */
/* Checking what a caller asks for. */
#ifndef PMCPIN_MEASURE_OPTIONS_H
#define PMCPIN_MEASURE_OPTIONS_H

#include <errno.h>
#include <string.h>

#include "core/error.h"

#define pmcpin_fail_option(why, ...) \
	pmcpin_fail(why, EINVAL, PMCPIN_REASON_MALFORMED, -1, __VA_ARGS__)

static inline int fail_metrics(struct pmcpin_error *why, unsigned int index)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_TOPDOWN, (int)index,
			   "the topdown metrics are shares, and have no delta; leave them out");
}

/* Copy a structure that begins with its size. What this version does not know must be zero. */
static inline int copy_options(void *ours, size_t size, const void *theirs,
			       struct pmcpin_error *why)
{
	uint32_t given = theirs ? *(const uint32_t *)theirs : 0;

	if (given < size || given > 4096)
		return pmcpin_fail_option(why, "the options give their size as %u; set .size to %s",
					  given, "sizeof(options)");
	for (size_t i = size; i < given; i++)
		if (((const char *)theirs)[i])
			return pmcpin_fail_option(why, "an option is too new for this library; %s",
						  "leave it zero, or upgrade libpmcpin");
	memcpy(ours, theirs, size);
	return 0;
}

#endif /* PMCPIN_MEASURE_OPTIONS_H */
