/* SPDX-License-Identifier: MIT */
/* What a cell holds, if it is to be a whole number. */
#ifndef REPORT_NUMBER_H
#define REPORT_NUMBER_H

#include <stdint.h>

enum reading {
	WHOLE,
	TOO_LARGE,
	ROUNDED,   /* 1.23457E+15 */
	FORMATTED, /* 1,234 or 1.234, which is either grouped or a fraction */
	NEGATIVE,
	NO_NUMBER,
};

/* Sets *value only for WHOLE. */
enum reading read_number(const char *text, uint64_t *value);

/* The cause and the cure, to follow the cell's text. */
const char *number_trouble(enum reading reading);

#endif /* REPORT_NUMBER_H */
