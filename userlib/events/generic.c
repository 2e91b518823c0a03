// SPDX-License-Identifier: MIT
/* perf's generic hardware events, with the encodings that Linux's arch/x86/events gives them. */
#include <string.h>

#include "events.h"

/* CPUs that agree on every generic event. */
enum uarch {
	INTEL,
	NEHALEM, /* and Westmere */
	SANDY_BRIDGE,
	IVY_BRIDGE,
	AMD, /* before Zen */
	ZEN1,
	ZEN2, /* and Zen 3 */
	ZEN4, /* and later */
	NR_UARCHS,
};

struct word {
	const char *text;
	size_t length;
};

/* clang-format off */
#define WORD(text) { "" text, sizeof(text) - 1 }
/* clang-format on */

static const struct generic_event {
	struct word name, alias;
	uint64_t config[NR_UARCHS]; /* in the order above; 0 where there is none */
} generic_events[] = {
	{ WORD("instructions"), WORD(""), { 0xc0, 0xc0, 0xc0, 0xc0, 0xc0, 0xc0, 0xc0, 0xc0 } },
	{ WORD("cycles"), WORD("cpu-cycles"), { 0x3c, 0x3c, 0x3c, 0x3c, 0x76, 0x76, 0x76, 0x76 } },
	{ WORD("branches"),
	  WORD("branch-instructions"),
	  { 0xc4, 0xc4, 0xc4, 0xc4, 0xc2, 0xc2, 0xc2, 0xc2 } },
	{ WORD("branch-misses"), WORD(""), { 0xc5, 0xc5, 0xc5, 0xc5, 0xc3, 0xc3, 0xc3, 0xc3 } },
	{ WORD("cache-references"),
	  WORD(""),
	  { 0x4f2e, 0x4f2e, 0x4f2e, 0x4f2e, 0x77d, 0xff60, 0xff60, 0xff60 } },
	{ WORD("cache-misses"),
	  WORD(""),
	  { 0x412e, 0x412e, 0x412e, 0x412e, 0x77e, 0x964, 0x964, 0x964 } },
	{ WORD("ref-cycles"), WORD(""), { 0x300, 0x300, 0x300, 0x300, 0, 0, 0, 0x100000120 } },
	{ WORD("bus-cycles"), WORD(""), { 0x13c, 0x13c, 0x13c, 0x13c, 0, 0, 0, 0 } },
	{ WORD("stalled-cycles-frontend"),
	  WORD("idle-cycles-frontend"),
	  { 0, 0x180010e, 0x180010e, 0x180010e, 0xd0, 0x287, 0xa9, 0xa9 } },
	{ WORD("stalled-cycles-backend"),
	  WORD("idle-cycles-backend"),
	  { 0, 0x1803fb1, 0x18001b1, 0, 0xd1, 0x187, 0, 0 } },
};

static enum uarch intel_uarch(uint32_t family, uint32_t model)
{
	if (family != 6)
		return INTEL;
	switch (model) {
	case 0x1a:
	case 0x1e:
	case 0x2e:
	case 0x25:
	case 0x2c:
	case 0x2f:
		return NEHALEM;
	case 0x2a:
	case 0x2d:
		return SANDY_BRIDGE;
	case 0x3a:
	case 0x3e:
		return IVY_BRIDGE;
	default:
		return INTEL;
	}
}

static enum uarch amd_uarch(uint32_t family, uint32_t model)
{
	switch (family) {
	case 0x17:
		return model < 0x30 || model >> 4 == 5 ? ZEN1 : ZEN2;
	case 0x18: /* Hygon's Zen 1 */
		return ZEN1;
	case 0x19:
		return model >> 4 == 1 || (model >= 0x60 && model <= 0xaf) ? ZEN4 : ZEN2;
	default:
		return family < 0x17 ? AMD : ZEN4;
	}
}

static inline bool matches(const char *name, size_t length, const struct word *word)
{
	return length == word->length &&
	       (!memcmp(name, word->text, length) || starts_with(name, word->text));
}

const char *pmcpin_generic_name(unsigned int index)
{
	if (index / 2 >= LENGTH(generic_events))
		return NULL;
	return index % 2 ? generic_events[index / 2].alias.text :
			   generic_events[index / 2].name.text;
}

bool pmcpin_generic(const char *name, size_t length, const struct pmcpin_info *info,
		    uint64_t *config)
{
	enum uarch uarch = info->vendor == PMCPIN_VENDOR_AMD ?
				   amd_uarch(info->family, info->model) :
				   intel_uarch(info->family, info->model);

	for (size_t i = 0; length && i < LENGTH(generic_events); i++) {
		const struct generic_event *event = &generic_events[i];

		if (matches(name, length, &event->name) || matches(name, length, &event->alias)) {
			*config = event->config[uarch];
			return true;
		}
	}
	return false;
}
