/* SPDX-License-Identifier: MIT */
/* Text that is built up in pieces. */
#ifndef WORDS_H
#define WORDS_H

#include <stdlib.h>

#include "cli.h"

static inline void free_text(char **text)
{
	free(*text);
}

/* For a char * that is freed at the end of its block. */
#define AUTO_FREE __attribute__((cleanup(free_text)))

/* Add to *text, after @separator unless *text is NULL. */
__attribute__((format(printf, 3, 4))) void append(char **text, const char *separator,
						  const char *format, ...);

/* Such as "pmc0-pmc3,fixed1", or "none". The caller frees the result. */
char *counter_ranges(uint32_t general, uint32_t fixed);

struct json_object;

/* The same as a JSON array, with an element for each counter. */
void put_counters(struct json_object *parent, const char *key, uint32_t general, uint32_t fixed);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif /* WORDS_H */
