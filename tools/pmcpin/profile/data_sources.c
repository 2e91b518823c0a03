// SPDX-License-Identifier: MIT
/* Where a load found its data. Codes whose meaning varies among these CPUs have no name. */
#include <string.h>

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

const struct encoding *encoding_of(const struct machine *machine, uint64_t pebs_format,
				   const char *core_type)
{
	/* Lunar Lake and Arrow Lake. */
	static const uint8_t models[] = { 0xbd, 0xc5, 0xc6 };

	if (machine_number(machine, CPU_FAMILY) != 6)
		return &unknown;
	if (core_type && memchr(models, (int)machine_number(machine, CPU_MODEL), sizeof(models)))
		return strcmp(core_type, "cpu_core") ? &classic : &lion_cove;
	return pebs_format < FORMAT_LION_COVE ? &classic : &unknown;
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

struct short_text source_name(const struct encoding *encoding, unsigned int code)
{
	struct short_text name;

	if (encoding->names[code])
		snprintf(name.text, sizeof(name.text), "%s", encoding->names[code]);
	else
		snprintf(name.text, sizeof(name.text), "0x%x", code);
	return name;
}
