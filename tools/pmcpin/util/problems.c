// SPDX-License-Identifier: MIT
#include <linux/pmcpin.h>

#include "json.h"
#include "problems.h"

void add_problem(struct problems *problems, const char *code, const char *cure, const char *format,
		 ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = vformat_text(format, args);
	va_end(args);
	if (cure)
		append(&text, "; ", "%s", cure);
	*APPEND(problems->list, problems->nr) = (struct problem){ code, text };
}

void find_disturbances(uint32_t disturbed, struct problems *problems)
{
	const uint32_t named = PMCPIN_DISTURBED_CORE_TYPE | PMCPIN_DISTURBED_NOT_HELD |
			       PMCPIN_DISTURBED_CPU_SET | PMCPIN_DISTURBED_GUEST |
			       PMCPIN_DISTURBED_GAP;

	if (disturbed & PMCPIN_DISTURBED_CPU_SET)
		add_problem(problems, "cpu-set", "close that set, or keep the command off its CPUs",
			    "the command also ran on a CPU that a whole-CPU set counts");
	if (disturbed & PMCPIN_DISTURBED_CORE_TYPE)
		add_problem(problems, "core-type",
			    "keep it on one type with taskset, or let stat count on every type",
			    "the command also ran on a type of core that no event is for");
	if (disturbed & PMCPIN_DISTURBED_GUEST)
		add_problem(problems, "guest", "sample that with perf kvm",
			    "a thread ran a virtual machine, which ended its sampling");
	if (disturbed & PMCPIN_DISTURBED_GAP)
		add_problem(problems, "gap",
			    "turn on or shorten /sys/module/pmcpin/parameters/harvest_seconds",
			    "a counter ran unsaved for so long that it may have wrapped");
	if (disturbed & PMCPIN_DISTURBED_UNBACKED)
		add_problem(problems, "disturbed", "count fewer events at once, or add --split",
			    "the host of this virtual machine took a counter, so counts are wrong");
	else if (disturbed & PMCPIN_DISTURBED_WITHHELD)
		add_problem(problems, "disturbed", "pin the events to other counters",
			    "firmware or a tool has one of the counters, so the counts are wrong");
	else if (disturbed & ~named)
		add_problem(problems, "disturbed", "run pmcpin check to find it",
			    "perf or a tool wrote to the counters, so the counts are wrong");
}

void put_problems(struct json_object *parent, const char *key, const struct problems *problems)
{
	struct json_object *array = put_array(parent, key);

	for (unsigned int i = 0; i < problems->nr; i++) {
		struct json_object *object = put_object(array, NULL);

		put_text(object, "code", problems->list[i].code);
		put_text(object, "text", problems->list[i].text);
	}
}
