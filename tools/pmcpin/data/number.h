/* SPDX-License-Identifier: MIT */
/* The numbers in cells, as programs and spreadsheets write them. */
#ifndef NUMBER_H
#define NUMBER_H

#include "util/cli.h"

/* A double holds every whole number below this. */
#define MAX_EXACT (1ULL << 53)

enum reading {
	WHOLE, /* 12, 12.0 or 1.2e1 */
	FRACTION,
	MISSING, /* nan */
	OUT_OF_RANGE,
	ROUNDED, /* 1.23457E+15 */
	GROUPED, /* 1 234 or 1,234.5 */
	NEGATIVE,
	NO_NUMBER,
};

/* Of a cell that is WHOLE or a FRACTION. */
struct number {
	uint64_t whole; /* rounded down */
	double real;
	char mark;	/* the point or the comma in it, or 0 */
	bool doubtful;	/* that may set off thousands instead, as in 1,234 */
	bool shortened; /* an exponent stands for its last whole digits, as in 1.23457e+06 */
	bool too_long;	/* @real does not have all of its digits */
};

enum reading read_number(const char *text, struct number *number);

/* For each reading after MISSING, the cause and the cure, to follow the cell's text. */
extern const char *const number_troubles[];

#endif /* NUMBER_H */
