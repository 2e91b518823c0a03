// SPDX-License-Identifier: MIT
/* The arithmetic is in integers, so that a count exactly at its limit passes. */
#include <ctype.h>
#include <string.h>

#include "util/cli.h"
#include "tolerance.h"

#define DECIMALS 6
#define WHOLE	 100000000 /* 100%, with those decimals */

static bool append_digit(uint64_t *number, int digit)
{
	return !__builtin_mul_overflow(*number, 10, number) &&
	       !__builtin_add_overflow(*number, digit - '0', number);
}

/* Read a number up to @end, and multiply it by ten for each of the decimals that it may have. */
static bool parse_decimal(const char *text, const char *end, int decimals, uint64_t *number)
{
	bool fraction = false, digits = false;

	*number = 0;
	for (; text < end; text++) {
		if (*text == '.' && !fraction && decimals) {
			fraction = true;
			continue;
		}
		decimals -= fraction;
		if (!isdigit((unsigned char)*text) || decimals < 0 || !append_digit(number, *text))
			return false;
		digits = true;
	}
	while (decimals--) {
		if (!append_digit(number, '0'))
			return false;
	}
	return digits;
}

struct tolerance parse_tolerance(char *text)
{
	char *equals = strrchr(text, '='), *amount = equals ? equals + 1 : text;
	char *end = strchr(amount, '\0');
	struct tolerance tolerance = { .relative = end > amount && end[-1] == '%' };

	if (equals == text || !parse_decimal(amount, end - tolerance.relative,
					     tolerance.relative ? DECIMALS : 0, &tolerance.amount))
		usage_error("a tolerance looks like 0.5%%, 2000 or cycles=3%%, not '%s'", text);
	if (equals) {
		*equals = '\0';
		tolerance.event = text;
	}
	return tolerance;
}

static bool is_for(const struct tolerance *tolerance, const char *event)
{
	return tolerance->event && !strcasecmp(tolerance->event, event);
}

uint64_t allowance(const struct tolerance *tolerances, unsigned int nr, const char *event,
		   uint64_t old)
{
	unsigned __int128 relative = 0;
	uint64_t absolute = 0;
	bool has_own = false;

	for (unsigned int i = 0; i < nr; i++)
		has_own |= is_for(&tolerances[i], event);
	for (unsigned int i = 0; i < nr; i++) {
		const struct tolerance *tolerance = &tolerances[i];

		if (has_own ? !is_for(tolerance, event) : !!tolerance->event)
			continue;
		if (tolerance->relative)
			relative = (unsigned __int128)old * tolerance->amount / WHOLE;
		else
			absolute = tolerance->amount;
	}
	if (relative > UINT64_MAX)
		return UINT64_MAX;
	return relative > absolute ? (uint64_t)relative : absolute;
}
