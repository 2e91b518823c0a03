/* SPDX-License-Identifier: MIT */
/* Arrays that grow. One starts as NULL, with no elements. */
#ifndef ARRAY_H
#define ARRAY_H

#include <stdlib.h>
#include <string.h>

#include "cli.h"

/* The capacity is not stored: it doubles whenever @nr reaches a power of two. */
static inline void *append_element(void *array_address, size_t nr, size_t size)
{
	char *array;

	memcpy(&array, array_address, sizeof(array));
	if (!(nr & (nr - 1))) {
		array = must(reallocarray(array, 2 * nr + 1, size));
		memcpy(array_address, &array, sizeof(array));
	}
	return array + nr * size;
}

/* Count one more element in @nr, and return its address. The caller sets it. */
#define APPEND(array, nr) \
	((typeof(array))append_element(&(array), (nr)++, sizeof(*(typeof(array))NULL)))

#endif /* ARRAY_H */
