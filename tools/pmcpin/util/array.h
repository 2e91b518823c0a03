/* SPDX-License-Identifier: MIT */
/* Arrays that grow. One starts as NULL, with no elements. */
#ifndef ARRAY_H
#define ARRAY_H

#include <stdlib.h>

#include "cli.h"

/* The capacity is not stored: it doubles whenever @nr reaches a power of two. */
static inline void *make_room(void *array, size_t nr, size_t size)
{
	return nr & (nr - 1) ? array : must(reallocarray(array, 2 * nr + 1, size));
}

/* Count one more element in @nr, and return its address. The caller sets it. */
#define APPEND(array, nr) ((array) = make_room(array, nr, sizeof(*(array))), &(array)[(nr)++])

#endif /* ARRAY_H */
