// SPDX-License-Identifier: MIT
/*
 * The begin and the end of a sample that may get a snapshot. Each has a section to
 * itself, so its branches are known by their addresses, however the program was built.
 * Those of the end are dropped, and those of the begin show where the sample starts.
 * Each branch that the end takes still pushes one of the sample's off the stack.
 */
#include "recorder.h"

#define BEGINS static __attribute__((section("pmcpin_begins"))) void
#define ENDS   static __attribute__((section("pmcpin_ends"))) void

static bool touches(const struct pmcpin_branch *branch, const char *start, const char *stop)
{
	return branch->from - (uintptr_t)start < (size_t)(stop - start) ||
	       branch->to - (uintptr_t)start < (size_t)(stop - start);
}

static void remove_own_branches(struct pmcpin_branches *branches, unsigned int limit)
{
	unsigned int nr = 0;

	for (unsigned int i = 0; i < branches->nr && nr < limit; i++) {
		const struct pmcpin_branch *branch = &branches->entries[i];

		if (touches(branch, begins_start, begins_stop))
			break;
		if (!touches(branch, ends_start, ends_stop))
			branches->entries[nr++] = *branch;
		else if (nr)
			break;
		else if (branch->flags & PMCPIN_BRANCH_AFTER_GAP)
			branches->flags |= PMCPIN_SNAPSHOT_GAP;
	}
	memset(branches->entries + nr, 0, (branches->nr - nr) * sizeof(*branches->entries));
	branches->nr = nr;
}

/* @result is that of the snapshot, or positive if none was taken. */
static __attribute__((noinline)) void finish(struct recorder *recorder,
					     struct pmcpin_raw_sample *raw, int result)
{
	struct snapshots *snapshots = &recorder->snapshots;

	__builtin_prefetch((char *)raw + recorder->hot.stride + 128, 1);
	if (!pmcpin_finish_sample(recorder, raw))
		return;
	if (!result)
		remove_own_branches(&snapshots->newest, snapshots->limit);
	snapshots->refused += result < 0;
	if (snapshots->capacity)
		pmcpin_snapshots_update(recorder, raw, result ? NULL : &snapshots->newest);
}

/* In 32-bit code, a call of an exported function would have each end find its own address first. */
static __attribute__((noinline)) void drop_foreign(struct pmcpin_recorder *hot)
{
	pmcpin_record_drop_foreign(hot);
}

PMCPIN_PRIVATE void begin_sample(struct pmcpin_recorder *hot, int fenced)
{
	const struct pmcpin_set *set = ((struct recorder *)hot)->snapshots.set;

	/* Else this sample would get the branches of the one that froze them. */
	if (__builtin_expect(hot->page->frozen, 0) && set)
		pmcpin_branches_request(set, PMCPIN_IOC_RESUME, NULL);
	/* The other filters see the call or the return. */
	__asm__ __volatile__("cmp {%%eax, %%eax|eax, eax}; je 1f; nop; 1:" : : : "cc");
	pmcpin_begin_sample(hot, fenced);
}

#define ECX_TO_NR_EVENTS                                    \
	((int)offsetof(struct pmcpin_recorder, nr_events) - \
	 (int)offsetof(struct pmcpin_recorder, ecx))

/* With one taken branch, however many there are. */
PMCPIN_PRIVATE void subtract_counters(const struct pmcpin_recorder *hot,
				      struct pmcpin_raw_sample *raw)
{
	__asm__ __volatile__(".set .Levent, 0\n"
			     ".rept %c[most]\n"
			     "	mov {4*.Levent(%[ecx]), %%ecx|ecx, [%[ecx]+4*.Levent]}\n"
			     "	rdpmc\n"
			     "	sub {%%eax, 8*.Levent(%[to])|[%[to]+8*.Levent], eax}\n"
			     "	sbb {%%edx, 8*.Levent+4(%[to])|[%[to]+8*.Levent+4], edx}\n"
			     "	.set .Levent, .Levent + 1\n"
			     "	cmp{l $.Levent, %c[n](%[ecx])| dword ptr %c[n][%[ecx]], .Levent}\n"
			     "	je 1f\n"
			     ".endr\n"
			     "1:"
			     :
			     : [ecx] "r"(hot->ecx), [to] "r"(raw + 1),
			       [most] "i"(PMCPIN_MAX_COUNTERS), [n] "i"(ECX_TO_NR_EVENTS)
			     : "eax", "ecx", "edx", "cc", "memory");
}

PMCPIN_PRIVATE void end_sample(struct pmcpin_recorder *hot, uint64_t tag, int fenced)
{
	struct recorder *recorder = (struct recorder *)hot;
	struct snapshots *snapshots = &recorder->snapshots;
	struct pmcpin_raw_sample *raw = hot->next;
	int result = 1;
	uint64_t value;

	if (__builtin_expect(!pmcpin_is_owner(hot), 0)) {
		drop_foreign(hot);
		return;
	}
	pmcpin_lfence_if(fenced);
	pmcpin_store_tsc(&raw->tsc[1]);
	subtract_counters(hot, raw);
	pmcpin_lfence_if(fenced);
	pmcpin_end_tallies(hot, raw);
	raw->tag = tag;

	/* The hint is for the layout: the way to the snapshot should take no branch. */
	value = (raw->tsc[1] & snapshots->tsc_mask) - ((uint64_t *)raw)[snapshots->word];
	if (__builtin_expect(((value & snapshots->mask) > snapshots->trigger) & !!raw->tsc[0], 1))
		result =
			pmcpin_branches_fetch(snapshots->set, &snapshots->newest, snapshots->flags);
	finish(recorder, raw, result);
}

BEGINS begin(struct pmcpin_recorder *hot)
{
	begin_sample(hot, 0);
}

BEGINS begin_fenced(struct pmcpin_recorder *hot)
{
	begin_sample(hot, 1);
}

ENDS end(struct pmcpin_recorder *hot, uint64_t tag)
{
	end_sample(hot, tag, 0);
}

ENDS end_fenced(struct pmcpin_recorder *hot, uint64_t tag)
{
	end_sample(hot, tag, 1);
}

void pmcpin_set_branch_functions(struct pmcpin_recorder *recorder)
{
	recorder->begin[0] = begin;
	recorder->begin[1] = begin_fenced;
	recorder->end[0] = end;
	recorder->end[1] = end_fenced;
}
