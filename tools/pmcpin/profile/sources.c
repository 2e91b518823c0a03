// SPDX-License-Identifier: MIT
/* Where a load found its data. Codes whose meaning varies among these CPUs have no name. */
#include <string.h>

#include "util/cli.h"
#include "util/json_in.h"
#include "profile.h"

#define FORMAT_LION_COVE 6

struct encoding {
	unsigned int mask;
	const char *names[NR_SOURCES];
};

/* Above the lowest four bits are flags. */
static const struct encoding classic = {
	0xf,
	{
		[0x1] = "L1",
		[0x2] = "fill buffer",
		[0x3] = "L2",
		[0x4] = "L3",
		[0x5] = "L3",
		[0x6] = "L3",
		[0x7] = "L3",
		[0xa] = "RAM",
		[0xb] = "remote RAM",
		[0xe] = "I/O",
		[0xf] = "uncached",
	},
};

static const struct encoding lion_cove = {
	0x1f,
	{
		[0x01] = "L1",
		[0x02] = "L1",
		[0x03] = "fill buffer",
		[0x05] = "L2",
		[0x06] = "L2 miss buffer",
		[0x08] = "L3",
		[0x0c] = "L3",
		[0x0d] = "L3",
		[0x10] = "memory-side cache",
		[0x11] = "RAM",
	},
};

static const struct encoding unknown = { .mask = NR_SOURCES - 1 };

const struct encoding *encoding_of(struct json_object *start, const char *core_type)
{
	/* Lunar Lake and Arrow Lake. */
	static const uint8_t models[] = { 0xbd, 0xc5, 0xc6 };
	struct json_object *cpu = typed_member(start, "cpu", json_type_object);

	if (number_member(cpu, "family") != 6)
		return &unknown;
	if (core_type && memchr(models, (int)number_member(cpu, "model"), sizeof(models)))
		return strcmp(core_type, "cpu_core") ? &classic : &lion_cove;
	return number_member(start, "pebs_format") < FORMAT_LION_COVE ? &classic : &unknown;
}

/* The first of the codes that have the same name. */
unsigned int source_code(const struct encoding *encoding, uint64_t source)
{
	const char *name = encoding->names[source & encoding->mask];
	unsigned int code = name ? 0 : source & encoding->mask;

	while (name && strcmp(encoding->names[code] ?: "", name) != 0)
		code++;
	return code;
}

char *source_name(const struct encoding *encoding, unsigned int code)
{
	return encoding->names[code] ? format_text("%s", encoding->names[code]) :
				       format_text("0x%x", code);
}
