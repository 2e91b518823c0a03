// SPDX-License-Identifier: MIT
/*
 * Columns with fractions. Their values are the bits of doubles. Since none is negative, these have
 * the order of the numbers, so quantiles, ranks and groups need not know.
 */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "util/text.h"
#include "dataset.h"
#include "number.h"

#define MAX_SCALE 1e22 /* the greatest power of ten that a double holds */
#define MAX_STEPS 1e15
#define MIN_STEPS 1e3

/* In decimals. */
#define MAX_PADDED 9
#define MAX_PLAIN  24

bool allow_fractions(struct column *column)
{
	for (uint32_t row = 0; row < column->nr; row++) {
		if (value_at(column, row) >= MAX_EXACT)
			return false;
		set_value(column, row, bits_of_real((double)value_at(column, row)));
	}
	column->has_fractions = true;
	return true;
}

void choose_step(struct column *column)
{
	double scale = 1, least = INFINITY, min = INFINITY, max = 0;

	for (uint32_t row = 0; row < column->nr; row++) {
		double real = real_of(column, value_at(column, row));

		while (scale <= MAX_SCALE && round(real * scale) / scale != real)
			scale *= 10;
		least = real ? MIN(least, real) : least;
		min = has_value(column, row) ? MIN(min, real) : min;
		max = MAX(max, real);
	}
	column->on_steps = scale <= MAX_SCALE && max * scale < MAX_STEPS;
	if (!column->on_steps) {
		least = max > min ? MIN(least, max - min) : least;
		scale = 1;
		while (least * scale < MIN_STEPS && max * scale * 10 < MAX_STEPS &&
		       scale < MAX_SCALE)
			scale *= 10;
	}
	column->steps_per_unit = scale;
}

uint64_t steps_of(const struct column *column, uint64_t value)
{
	double real = real_of(column, value), steps;

	if (!column->has_fractions)
		return value;
	steps = round(real * column->steps_per_unit);
	return (uint64_t)steps - (steps / column->steps_per_unit > real);
}

int decimals_of(const struct column *column, uint64_t value)
{
	int padded = column->on_steps ? (int)lround(log10(column->steps_per_unit)) : 0, digits = 0;
	double real = real_of(column, value);
	char text[32];
	int exponent;

	do
		snprintf(text, sizeof(text), "%.*e", digits, real);
	while (strtod(text, NULL) != real && ++digits < DBL_DECIMAL_DIG);
	exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
	padded = padded <= MAX_PADDED ? padded : 0;
	/* Zeros past the digits that it was rounded to would claim more. */
	if (column->derived)
		padded = MAX(MIN(padded, METRIC_DIGITS - 1 - exponent), 0);
	return MAX(digits - exponent, padded);
}

struct value_text value_text(const struct column *column, uint64_t value, bool commas)
{
	int decimals = column->has_fractions ? decimals_of(column, value) : 0;
	double real = real_of(column, value);
	uint64_t whole = column->has_fractions ? (uint64_t)real : value;
	struct value_text result, plain;

	if (decimals > MAX_PLAIN) {
		snprintf(result.text, sizeof(result.text), "%.*e",
			 MAX(decimals + (int)floor(log10(real)), 0), real);
		return result;
	}
	snprintf(plain.text, sizeof(plain.text), "%.*f", decimals, real);
	if (commas)
		snprintf(result.text, sizeof(result.text), "%s%.25s", with_commas(whole).text,
			 strchrnul(plain.text, '.'));
	else
		snprintf(result.text, sizeof(result.text), "%" PRIu64 "%.25s", whole,
			 strchrnul(plain.text, '.'));
	return result;
}
