// SPDX-License-Identifier: MIT
/* Reading a number. A whole one is exact to 64 bits, and a fraction is the nearest double. */
#include <errno.h>
#include <float.h>
#include <string.h>

#include "number.h"

#define MAX_LENGTH 128

/* From here on, a spreadsheet gives a whole number an exponent, and drops its last digits. */
#define MIN_ROUNDED 1e11

#define DIGITS "0123456789"
/* The last are the bytes of the no-break spaces and the apostrophe that some locales group with. */
#define MARKS ".,'_ \xc2\xa0\xe2\x80\xaf\x99"

/* Copy the digits before the exponent, without the zeros at both ends. Returns how many. */
static int significant_digits(const char *text, char *digits)
{
	int nr = 0;

	for (text += strspn(text, "0."); *text && *text != 'e' && *text != 'E'; text++) {
		if (*text != '.')
			digits[nr++] = *text;
	}
	while (nr && digits[nr - 1] == '0')
		nr--;
	digits[nr] = '\0';
	return nr;
}

/* However many digits a double was printed with, it gives them again. */
static bool has_all_digits(double real, const char *text)
{
	char written[MAX_LENGTH], kept[2 * MAX_LENGTH], again[2 * MAX_LENGTH];
	int nr = significant_digits(text, written);

	if (nr <= DBL_DIG)
		return true;
	snprintf(again, sizeof(again), "%.*e", nr - 1, real);
	significant_digits(again, kept);
	return !strcmp(written, kept);
}

static enum reading read_unsigned(const char *text, struct number *number)
{
	size_t before = strspn(text, DIGITS), after = 0, length = strlen(text);
	const char *rest = text + before;
	char copy[MAX_LENGTH], *end;
	long exponent = 0;

	errno = 0;
	if (before && !*rest) {
		number->whole = strtoull(text, NULL, 10);
		number->real = (double)number->whole;
		return errno ? OUT_OF_RANGE : WHOLE;
	}
	if (*rest == '.' || *rest == ',') {
		number->mark = *rest;
		after = strspn(rest + 1, DIGITS);
		rest += 1 + after;
	}
	number->doubtful = !*rest && after == 3 && before && before <= 3 && *text != '0';
	if ((*rest == 'e' || *rest == 'E') && strspn(rest + 1, "+-" DIGITS)) {
		exponent = strtol(rest + 1, &end, 10);
		rest = end;
	}
	if (*rest || before + after == 0)
		return before && !text[strspn(text, DIGITS MARKS)] ? GROUPED : NO_NUMBER;
	if (length >= sizeof(copy))
		return OUT_OF_RANGE;

	memcpy(copy, text, length + 1);
	if (number->mark)
		copy[before] = '.';
	number->real = strtod(copy, NULL);
	number->shortened = exponent > (long)after;
	if (errno)
		return OUT_OF_RANGE;
	if (number->real >= (number->shortened ? MIN_ROUNDED : (double)MAX_EXACT))
		return ROUNDED;
	number->too_long = !has_all_digits(number->real, copy);
	number->whole = (uint64_t)number->real;
	return (double)number->whole == number->real ? WHOLE : FRACTION;
}

enum reading read_number(const char *text, struct number *number)
{
	bool minus = *text == '-';
	enum reading reading;

	*number = (struct number){};
	if (!strcasecmp(text + minus, "nan"))
		return MISSING;
	reading = read_unsigned(text + minus, number);
	/* A small negative number may have been printed as -0.0. */
	if (minus && reading != NO_NUMBER && (reading != WHOLE || number->whole))
		return NEGATIVE;
	return reading;
}

const char *const number_troubles[] = {
	[OUT_OF_RANGE] = "does not fit in 64 bits; mend or delete the line",
	[ROUNDED] =
		"has an exponent or a point, so digits may be lost; use the original file, or delete the column",
	[GROUPED] =
		"is grouped, or is several numbers; save plain numbers, with commas, semicolons or tabs between them",
	[NEGATIVE] = "is negative, which no count or time is; mend the line, or delete the column",
	[NO_NUMBER] = "is not a number; mend or delete the line",
};
