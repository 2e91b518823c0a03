// SPDX-License-Identifier: MIT
/* Filling in a struct pmcpin_error, and the sentences for system errors and disturbed counts. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "error.h"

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

/* The first that applies is told. A caller may accept incomplete counts, so they come last. */
static const struct {
	uint32_t bits;
	const char *sentence;
} disturbances[] = {
	{
		PMCPIN_DISTURBED_WITHHELD,
		"the set ran on a CPU where firmware or a tool has one of its counters; choose others",
	},
	{
		PMCPIN_DISTURBED_UNBACKED,
		"the host of this virtual machine has taken a counter, usually for its NMI watchdog; count fewer events at once",
	},
	{
		PMCPIN_DISTURBED_ELSEWHERE,
		"the thread left the CPU whose counters it reads; keep it confined to that CPU, and reset",
	},
	{
		PMCPIN_DISTURBED_OFF_PMU,
		"perf did not have the events on the counters all the time; end their other users, count fewer, keep off other types of core and the module's cpus= with taskset, or use the module",
	},
	{
		PMCPIN_DISTURBED_EXEC,
		"this kernel's perf loses an inheritor's last counts at its exec, or one exited while off the counters; add PMCPIN_KEEP_ON_EXEC, or use the module",
	},
	{
		PMCPIN_DISTURBED_GUEST,
		"a thread ran a virtual machine, which ended its sampling; sample that with perf kvm",
	},
	{
		~(PMCPIN_DISTURBED_GAP | PMCPIN_DISTURBED_CORE_TYPE | PMCPIN_DISTURBED_NOT_HELD |
		  PMCPIN_DISTURBED_CPU_SET),
		"perf or a tool wrote to the counters; stop it, keep sysfs rdpmc below 2, and reset",
	},
	{
		PMCPIN_DISTURBED_NOT_HELD,
		"the counts are incomplete, since a thread ran on a CPU that is left to perf; keep it on those that pmcpin info shows as held, and reset",
	},
	{
		PMCPIN_DISTURBED_CPU_SET,
		"the counts are incomplete, since a thread ran on a CPU that a whole-CPU set counts; keep it off those that pmcpin info shows as counted, and reset",
	},
	{
		PMCPIN_DISTURBED_GAP,
		"a counter ran so long without being added up that its total may have lost a wrap; turn on or shorten /sys/module/pmcpin/parameters/harvest_seconds, and reset",
	},
	{
		PMCPIN_DISTURBED_CORE_TYPE,
		"the counts are incomplete, since a thread ran on a type of core that no event is for; confine it to one type, or give events for each",
	},
};

int pmcpin_check_totals(struct pmcpin_error *why, const struct pmcpin_totals *totals)
{
	static const char lost[] =
		"%u of the threads went uncounted; raise PMCPIN_INHERIT_UP_TO(), or avoid set-uid";

	for (size_t i = 0; totals->disturbed && i < LENGTH(disturbances); i++)
		if (totals->disturbed & disturbances[i].bits)
			return pmcpin_fail(why, EIO, PMCPIN_REASON_DISTURBED, -1, "%s",
					   disturbances[i].sentence);
	if (totals->lost)
		return pmcpin_fail(why, EOVERFLOW, PMCPIN_REASON_LOST, -1, lost, totals->lost);
	return 0;
}
