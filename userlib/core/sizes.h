/* SPDX-License-Identifier: MIT */
/*
 * The public structures that grow at the end. A program passes the size that it was built with,
 * so each is accepted from the size of its first release, which these constants keep.
 */
#ifndef PMCPIN_CORE_SIZES_H
#define PMCPIN_CORE_SIZES_H

#include <errno.h>
#include <pmcpin.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof(*(array)))
#define SIZE_UP_TO(type, member) \
	(offsetof(struct type, member) + sizeof(((struct type *)0)->member))

#define SAMPLING_SIZE_VER0 SIZE_UP_TO(pmcpin_sampling, periods)
#define TOTALS_SIZE_VER0   SIZE_UP_TO(pmcpin_totals, values)
#define BRANCHES_SIZE_VER0 SIZE_UP_TO(pmcpin_branches, entries)

/* Copy between two versions of a structure. The fields that @from lacks become zero. */
static inline void copy_struct(void *to, size_t to_size, const void *from, size_t from_size)
{
	memset(to, 0, to_size);
	memcpy(to, from, to_size < from_size ? to_size : from_size);
}

/*
 * The same from a caller's structure that begins with its size. Returns -EINVAL for a size that
 * it never had, and -E2BIG if it sets a field that this library does not know.
 */
static inline int copy_struct_in(void *ours, size_t size, const void *theirs, size_t first_size)
{
	uint32_t given = theirs ? *(const uint32_t *)theirs : 0;

	if (given < first_size || given > 4096)
		return -EINVAL;
	for (size_t i = size; i < given; i++)
		if (((const char *)theirs)[i])
			return -E2BIG;
	copy_struct(ours, size, theirs, given);
	return 0;
}

#endif /* PMCPIN_CORE_SIZES_H */
