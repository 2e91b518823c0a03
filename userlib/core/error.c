// SPDX-License-Identifier: MIT
/* Putting failures into words: the parts of sentences, and the ones that many places share. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "error.h"

static const char no_permission[] =
	"no permission to open %s; run as root, or join the group pmcpin and log in again";
static const char no_node[] =
	"the module is loaded, but %s is missing here; in a container, pass the device in";
static const char no_pmu[] =
	"this machine has no PMU; run on Intel or AMD hardware, or give the guest a virtual PMU";
static const char no_counter[] =
	"this CPU has no counter %s for '%.*s', only %d general and %d fixed; choose from %s";
static const char would_fault[] =
	"'%.*s' needs %s, which another type of core lacks; use another, or PMCPIN_NO_RDPMC";
static const char no_type[] = "this machine has no %s cores; name a type that it has, or none";
static const char bad_bit[] =
	"'%.*s' sets the forbidden selector bit %d%s; use 0x%llx as its encoding";

struct pmcpin_words pmcpin_ordinal(unsigned int index)
{
	static const char *const endings[] = { "th", "st", "nd", "rd" };
	unsigned int n = index + 1;
	struct pmcpin_words words;

	snprintf(words.text, sizeof(words.text), "%u%s", n,
		 endings[n % 10 > 3 || n / 10 % 10 == 1 ? 0 : n % 10]);
	return words;
}

int pmcpin_fail(struct pmcpin_error *why, int err, int reason, int index, const char *format, ...)
{
	va_list arguments;

	if (!why)
		return -err;
	why->reason = reason;
	why->index = index;
	va_start(arguments, format);
	vsnprintf(why->text, sizeof(why->text), format, arguments);
	va_end(arguments);

	/* The user's text may hold line breaks, escapes or half a character. */
	for (char *c = why->text; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
	return -err;
}

static const char *system_cure(int err)
{
	switch (err) {
	case ENOMEM:
		return "free some memory, or raise the limit on it";
	case EMFILE:
	case ENFILE:
		return "close some files, or raise the limit on them";
	case EBADF:
		return "leave the set's file to pmcpin_close()";
	case ENOTTY:
	case E2BIG:
		return "install a module that is as new as the library";
	default:
		return "see whether dmesg says why";
	}
}

int pmcpin_fail_system(struct pmcpin_error *why, int err, const char *action)
{
	return pmcpin_fail(why, err, PMCPIN_REASON_SYSTEM, -1, "cannot %s (%s); %s", action,
			   strerror(err), system_cure(err));
}

int pmcpin_fail_nr_counters(struct pmcpin_error *why)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_NR_COUNTERS, -1,
			   "there is no event, or there are too many; give from 1 to %d",
			   PMCPIN_MAX_COUNTERS);
}

int pmcpin_fail_no_counter(struct pmcpin_error *why, int index, const char *name, uint32_t ecx,
			   const struct pmcpin_core_info *core)
{
	if (ecx == PMCPIN_PMC(3) && core->features & PMCPIN_CORE_TSX)
		return pmcpin_fail_reason(why, EOPNOTSUPP, PMCPIN_REASON_TSX, index, name);
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_NO_COUNTER, index, no_counter,
			   pmcpin_counter_name(ecx).text, MAX_SHOWN, name,
			   __builtin_popcount(core->general), __builtin_popcount(core->fixed),
			   pmcpin_counter_names(present_counters(core)).text);
}

int pmcpin_fail_wrong_counter(struct pmcpin_error *why, int index, const char *name, uint32_t ecx,
			      uint64_t legal)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_WRONG_COUNTER, index,
			   "%s cannot count '%.*s'; choose from %s", pmcpin_counter_name(ecx).text,
			   MAX_SHOWN, name, pmcpin_counter_names(legal).text);
}

int pmcpin_fail_twice(struct pmcpin_error *why, int index, const char *first, const char *name,
		      uint32_t ecx)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_COUNTER_TWICE, index,
			   "'%.*s' and '%.*s' are both on %s; give each a counter of its own",
			   MAX_SHOWN, first, MAX_SHOWN, name, pmcpin_counter_name(ecx).text);
}

int pmcpin_fail_would_fault(struct pmcpin_error *why, int index, const char *name, uint32_t ecx)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_WOULD_FAULT, index, would_fault, MAX_SHOWN,
			   name, pmcpin_counter_name(ecx).text);
}

int pmcpin_fail_no_type(struct pmcpin_error *why, int index, uint32_t type)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_NO_CORE_TYPE, index, no_type,
			   (type ? pmcpin_core_type_name(type) : NULL) ?: "such");
}

int pmcpin_locate(struct pmcpin_error *why, int err, const char *path, unsigned int line)
{
	char sentence[sizeof(why->text)], number[16] = "";
	size_t length = strlen(path), room;

	if (!why)
		return err;
	memcpy(sentence, why->text, sizeof(sentence));
	if (line)
		snprintf(number, sizeof(number), ":%u", line);

	/* A long path loses its start, rather than the sentence its cure. */
	room = strlen(sentence) + strlen(number) + sizeof("...: ") + 1;
	room = room < sizeof(sentence) ? sizeof(sentence) - room : 0;
	return pmcpin_fail(why, -err, why->reason, why->index, "%s%s%s: %s",
			   length > room ? "..." : "", path + (length > room ? length - room : 0),
			   number, sentence);
}

int pmcpin_fail_open(struct pmcpin_error *why, int err, bool has_pmu, bool module_loaded)
{
	if (err == EACCES || err == EPERM)
		return pmcpin_fail(why, EACCES, PMCPIN_REASON_NO_PERMISSION, -1, no_permission,
				   PMCPIN_DEVICE);
	if (err != ENOENT && err != ENXIO && err != ENODEV)
		return pmcpin_fail_system(why, err, "open " PMCPIN_DEVICE);
	if (module_loaded)
		return pmcpin_fail(why, ENOENT, PMCPIN_REASON_NO_MODULE, -1, no_node,
				   PMCPIN_DEVICE);
	if (!has_pmu)
		return pmcpin_fail(why, ENODEV, PMCPIN_REASON_NO_PMU, -1, no_pmu);
	return pmcpin_fail(why, ENOENT, PMCPIN_REASON_NO_MODULE, -1,
			   "the pmcpin module is not loaded; run: modprobe pmcpin");
}

static const char *selector_bit_name(int bit)
{
	switch (bit) {
	case 16:
		return " (USR, which :u sets)";
	case 17:
		return " (OS, which :k sets)";
	case 19:
		return " (PC, pin control)";
	case 20:
		return " (INT, interrupt on overflow)";
	case 21:
		return " (ANY, count the sibling thread)";
	case 22:
		return " (EN, which the module sets)";
	default:
		return "";
	}
}

int pmcpin_fail_bits(struct pmcpin_error *why, int index, const char *name, uint64_t config,
		     uint64_t allowed)
{
	int bit = __builtin_ctzll(config & ~allowed);

	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_CONFIG, index, bad_bit, MAX_SHOWN, name, bit,
			   selector_bit_name(bit), (unsigned long long)(config & allowed));
}
