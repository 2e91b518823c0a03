// SPDX-License-Identifier: GPL-2.0
/* Checks the requests about branches. Only the owner changes them, so nothing is in doubt. */
#include <sys/resource.h>

#include "branches.h"
#include "lib/chain.h"

static uint32_t implied_filter(uint32_t filter)
{
	if (filter && !(filter & ~(BRANCH_MODES | PMCPIN_BRANCHES_NO_HISTORY)))
		filter |= PMCPIN_BRANCHES_ANY;
	return !filter || filter & PMCPIN_BRANCHES_KERNEL ? filter : filter | PMCPIN_BRANCHES_USER;
}

uint64_t branch_flaws(const struct call *call, const struct recording *recording)
{
	const uint32_t call_stack = PMCPIN_BRANCHES_CALL_STACK | PMCPIN_BRANCHES_USER;
	uint32_t filter = implied_filter(call->config.request.flags);

	if (needs_recording(call->op)) {
		if (!recording->filter)
			return REASON(NO_BRANCHES);
		filter = call->op == SNAPSHOT ? recording->filter : 0;
	}
	if (!filter)
		return 0;
	filter &= ~PMCPIN_BRANCHES_NO_HISTORY;
	if (filter & PMCPIN_BRANCHES_CALL_STACK && filter != call_stack)
		return REASON(MALFORMED);
	if (machine.lbr.reason)
		return 1ULL << machine.lbr.reason;
	if (filter & ~machine.lbr.filters)
		return REASON(BRANCH_FILTER);
	return filter & PMCPIN_BRANCHES_KERNEL && !call->caller.privileged ? REASON(PRIVILEGE) : 0;
}

void note_recording(const struct call *call, struct recording *recording)
{
	if (attaches(call))
		*recording = (struct recording){ 0 };
	if (call->op == BRANCHES)
		*recording = (struct recording){ implied_filter(call->config.request.flags) };
	if (call->op == RESUME)
		recording->had_gap |= recording->frozen;
	if (call->op == FREEZE || call->op == RESUME)
		recording->frozen = call->op == FREEZE;
}

static bool may_show(uint32_t filter, uint64_t address)
{
	return address && address != UINT64_MAX &&
	       filter & ((int64_t)address < 0 ? PMCPIN_BRANCHES_KERNEL : PMCPIN_BRANCHES_USER);
}

void check_snapshot(const void *answer, const struct recording *recording)
{
	/* The way to a request may push the kernel's own branches out. */
	bool gaps = recording->had_gap || !is_held(0) ||
		    recording->filter & (PMCPIN_BRANCHES_KERNEL | PMCPIN_BRANCHES_NO_HISTORY);
	uint32_t flags = recording->frozen ? PMCPIN_SNAPSHOT_FROZEN : 0;
	static const struct pmcpin_branch unused;
	struct pmcpin_branches seen;

	memcpy(&seen, answer, sizeof(seen));
	/* The workload leaves calls on a call stack, which overflows and then unwinds. */
	gaps |= recording->filter & PMCPIN_BRANCHES_CALL_STACK && seen.nr < machine.lbr.depth;
	CHECK(seen.nr <= machine.lbr.depth && seen.filter == recording->filter && !seen.reserved,
	      "%u branches with filter %#x", seen.nr, seen.filter);
	CHECK(!seen.request.flags || PMCPIN_SNAPSHOT_NEWEST(seen.nr) <= seen.request.flags,
	      "%u branches for flags %#x", seen.nr, seen.request.flags);
	CHECK((seen.flags & ~(gaps ? PMCPIN_SNAPSHOT_GAP : 0)) == flags, "flags %#x", seen.flags);
	for (unsigned int i = 0; i < seen.nr; i++) {
		const struct pmcpin_branch *branch = &seen.entries[i];

		CHECK(may_show(seen.filter, branch->from) && may_show(seen.filter, branch->to),
		      "filter %#x shows %#llx to %#llx", seen.filter, branch->from, branch->to);
		CHECK(branch->flags < (gaps ? 2 : 1) * PMCPIN_BRANCH_AFTER_GAP,
		      "a branch has flags %#x", branch->flags);
		CHECK(branch->cycles <= UINT16_MAX, "a branch took %u cycles", branch->cycles);
	}
	for (unsigned int i = seen.nr; i < PMCPIN_MAX_BRANCHES; i++)
		CHECK(!memcmp(&seen.entries[i], &unused, sizeof(unused)), "entry %u is set", i);
}

static long nr_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

bool check_chain(int fd, const struct recording *recording)
{
	struct pmcpin_branches newest;
	long switches = nr_switches();
	struct chain chain;
	unsigned int nr;

	if (!recording->filter || recording->frozen || recording->filter & PMCPIN_BRANCHES_KERNEL)
		return false;
	chain_init(&chain, fd, recording->filter, 1);
	chain.calls[CHAIN_BEGIN][1] = chain_nothing();
	chain.calls[CHAIN_MIDDLE][0] = chain_newest(&chain, &newest, 1);
	/* The first run takes the mark of any gap. */
	chain_run(&chain);
	chain_run(&chain);
	check_snapshot(&newest, recording);
	if (recording->filter & PMCPIN_BRANCHES_NO_HISTORY && nr_switches() != switches)
		return false;

	nr = chain_expect(&chain, CHAIN_END).nr;
	if (chain.seen.nr > nr)
		chain.seen.nr = nr;
	CHECK(chain_is_exact(&chain), "filter %#x", recording->filter);
	return true;
}
