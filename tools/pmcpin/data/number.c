// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <string.h>

#include "number.h"

#define DIGITS "0123456789"
/* The last are the bytes of the no-break spaces and the apostrophe that some locales group with. */
#define MARKS ".,'_ \xc2\xa0\xe2\x80\xaf\x99"

/* pandas writes a column with empty cells as doubles. Three zeros could be a group of thousands. */
static bool is_zero_fraction(const char *text, uint64_t whole)
{
	return (*text == '.' || *text == ',') && whole < 1ULL << 53 &&
	       (!strcmp(text + 1, "0") || !strcmp(text + 1, "00"));
}

static enum reading classify(const char *text)
{
	const char *start = text + (*text == '-'), *rest = start + strspn(start, DIGITS MARKS);

	if (!strspn(start, DIGITS))
		return NO_NUMBER;
	if (!*rest)
		return start == text ? FORMATTED : NEGATIVE;
	if ((*rest == 'e' || *rest == 'E') && rest[1] && !rest[1 + strspn(rest + 1, "+-" DIGITS)])
		return ROUNDED;
	return NO_NUMBER;
}

enum reading read_number(const char *text, uint64_t *value)
{
	const char *at = text;
	uint64_t number = 0;

	for (unsigned int digit; (digit = *at - '0') < 10; at++) {
		if (number >= UINT64_MAX / 10 &&
		    (number > UINT64_MAX / 10 || digit > UINT64_MAX % 10))
			return TOO_LARGE;
		number = 10 * number + digit;
	}
	if (at == text || (*at && !is_zero_fraction(at, number)))
		return classify(text);
	*value = number;
	return WHOLE;
}

const char *number_trouble(enum reading reading)
{
	static const char *const troubles[] = {
		[TOO_LARGE] = "does not fit in 64 bits; mend or delete the line",
		[ROUNDED] =
			"has an exponent, so digits may be lost; use the original file, or delete the column",
		[FORMATTED] =
			"is grouped or has a fraction; save the column as plain whole numbers, or delete it",
		[NEGATIVE] = "is negative, which no count is; mend the line, or delete the column",
		[NO_NUMBER] = "is not a number; mend or delete the line",
	};

	return troubles[reading];
}
