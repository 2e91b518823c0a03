// SPDX-License-Identifier: MIT
#include <linux/pmcpin.h>
#include <stdarg.h>

#include "node/core_types.h"
#include "json_out.h"
#include "text.h"
#include "words.h"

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

static void append_ranges(char **text, const char *kind, uint64_t mask)
{
	for (unsigned int n = 0; n < 32; n++) {
		unsigned int first = n;

		if (!(mask >> n & 1))
			continue;
		while (mask >> (n + 1) & 1)
			n++;
		append(text, ",", "%s%u", kind, first);
		if (n != first)
			append(text, "-", "%s%u", kind, n);
	}
}

char *counter_ranges(uint32_t general, uint32_t fixed)
{
	char *text = NULL;

	append_ranges(&text, "pmc", general);
	append_ranges(&text, "fixed", fixed);
	return text ?: format_text("none");
}

char *event_notes(const struct pmcpin_event *event)
{
	AUTO_FREE char *notes = NULL;

	if (event->type)
		append(&notes, ", ", "%s", type_name(event->type));
	if (event->traits & PMCPIN_EVENT_PAIR)
		append(&notes, ", ", "and the next counter");
	if (event->traits & PMCPIN_EVENT_UNCHECKED)
		append(&notes, ", ", "unchecked");
	return notes ? format_text("  (%s)", notes) : format_text("%s", "");
}

void put_event_notes(struct json_object *object, const struct pmcpin_event *event)
{
	put_bool(object, "unchecked", event->traits & PMCPIN_EVENT_UNCHECKED);
	put_bool(object, "pair", event->traits & PMCPIN_EVENT_PAIR);
	put_text(object, "type", type_name(event->type));
}

static void put_kind(struct json_object *array, uint32_t first, uint32_t mask)
{
	for (; mask; mask &= mask - 1)
		put_text(array, NULL, counter_name(first + __builtin_ctz(mask)).text);
}

void put_counters(struct json_object *parent, const char *key, uint32_t general, uint32_t fixed)
{
	struct json_object *array = put_array(parent, key);

	put_kind(array, PMCPIN_PMC(0), general);
	put_kind(array, PMCPIN_FIXED(0), fixed);
}
