// SPDX-License-Identifier: MIT
#include <linux/pmcpin.h>
#include <stdarg.h>

#include "node/core_types.h"
#include "json_out.h"
#include "text.h"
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

void put_counters(struct json_object *parent, const char *key, uint32_t general, uint32_t fixed)
{
	struct json_object *array = put_array(parent, key);

	for (uint64_t mask = join_counters(general, fixed); mask; mask &= mask - 1)
		put_text(array, NULL, pmcpin_counter_name(counter_at(__builtin_ctzll(mask))).text);
}
