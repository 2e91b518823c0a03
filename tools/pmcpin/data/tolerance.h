/* SPDX-License-Identifier: MIT */
/* How far a count may move: diff's option --tolerance. */
#ifndef TOLERANCE_H
#define TOLERANCE_H

#include <stdbool.h>
#include <stdint.h>

struct tolerance {
	const char *event; /* NULL for the default */
	bool relative;
	uint64_t amount; /* a count, or if relative, millionths of a per cent */
};

/* [EVENT=]N or [EVENT=]N.N%, or a usage error. This cuts @text after the event. */
struct tolerance parse_tolerance(char *text);

/*
 * The change that is allowed from @old. An event's own tolerances replace the default ones.
 * Of two of one kind the later holds, and of the two kinds the wider.
 */
uint64_t allowance(const struct tolerance *tolerances, unsigned int nr, const char *event,
		   uint64_t old);

#endif /* TOLERANCE_H */
