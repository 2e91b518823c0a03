// SPDX-License-Identifier: MIT
/* The sentences for counts that the module has marked. */
#include <errno.h>

#include "error.h"

static const char met_withheld[] =
	"the set ran on a CPU where firmware or a tool has one of its counters";
static const char unbacked[] =
	"the host of this virtual machine has taken a counter, usually for its NMI watchdog";
static const char incomplete[] =
	"the counts are incomplete, since a thread ran on a type of core that no event is for";
static const char gap[] =
	"a counter ran so long without being added up that its total may have lost a wrap";
static const char gap_cure[] =
	"turn on or shorten /sys/module/pmcpin/parameters/harvest_seconds, and reset";
static const char lost[] =
	"%u of the threads went uncounted; raise PMCPIN_INHERIT_UP_TO(), or avoid set-uid";

static int disturbed(struct pmcpin_error *why, const char *cause, const char *cure)
{
	return pmcpin_fail(why, EIO, PMCPIN_REASON_DISTURBED, -1, "%s; %s", cause, cure);
}

int pmcpin_check_totals(struct pmcpin_error *why, const struct pmcpin_totals *totals)
{
	if (totals->disturbed & PMCPIN_DISTURBED_WITHHELD)
		return disturbed(why, met_withheld, "choose others");
	if (totals->disturbed & PMCPIN_DISTURBED_UNBACKED)
		return disturbed(why, unbacked, "count fewer events at once");
	if (totals->disturbed & PMCPIN_DISTURBED_ELSEWHERE)
		return disturbed(why, "the thread left the CPU whose counters it reads",
				 "keep it confined to that CPU, and reset");
	if (totals->disturbed & PMCPIN_DISTURBED_GUEST)
		return disturbed(why, "a thread ran a virtual machine, which ended its sampling",
				 "sample that with perf kvm");
	/* A caller may accept counts that are only incomplete, so wrong ones outrank them. */
	if (totals->disturbed == PMCPIN_DISTURBED_CORE_TYPE)
		return disturbed(why, incomplete,
				 "confine it to one type, or give events for each");
	if ((totals->disturbed & ~PMCPIN_DISTURBED_CORE_TYPE) == PMCPIN_DISTURBED_GAP)
		return disturbed(why, gap, gap_cure);
	if (totals->disturbed)
		return disturbed(why, "perf or a tool wrote to the counters",
				 "stop it, keep sysfs rdpmc below 2, and reset");
	if (totals->lost)
		return pmcpin_fail(why, EOVERFLOW, PMCPIN_REASON_LOST, -1, lost, totals->lost);
	return 0;
}
