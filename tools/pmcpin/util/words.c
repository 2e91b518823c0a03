// SPDX-License-Identifier: MIT
/* Text that is built up in pieces. */
#include <stdarg.h>

#include "json_out.h"
#include "words.h"
#include "userlib/core/counters.h"

void append(char **text, const char *separator, const char *format, ...)
{
	va_list arguments;
	char *piece, *whole;

	va_start(arguments, format);
	piece = vformat_text(format, arguments);
	va_end(arguments);
	whole = format_text("%s%s%s", *text ?: "", *text ? separator : "", piece);
	free(piece);
	free(*text);
	*text = whole;
}

char *counter_ranges(uint32_t general, uint32_t fixed)
{
	char text[64 * sizeof("fixed31")] = "";

	pmcpin_append_counters(text, sizeof(text), join_counters(general, fixed), ",");
	return format_text("%s", *text ? text : "none");
}

void put_counters(struct json_object *parent, const char *key, uint32_t general, uint32_t fixed)
{
	struct json_object *array = put_array(parent, key);

	for (uint64_t mask = join_counters(general, fixed); mask; mask &= mask - 1)
		put_text(array, NULL, pmcpin_counter_name(counter_at(__builtin_ctzll(mask))).text);
}
