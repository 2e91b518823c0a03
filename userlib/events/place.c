// SPDX-License-Identifier: MIT
/*
 * Which event goes on which counter. This is a bipartite matching, so a list is
 * refused only if no placement exists, and its result depends on nothing but
 * the list and the CPU. Pairs are assigned first, which loses nothing: where they
 * exist, any counter can count any other event.
 */
#include <errno.h>

#include "events.h"

/* perf's mem-loads-aux, without which Golden Cove gives no source for a timed load. */
#define LOADS_AUX_CONFIG 0x8203

struct matching {
	const struct pmcpin_entry *entries;
	uint64_t usable; /* by events that are not pinned */
	uint64_t taken;
	uint32_t unassigned;  /* a bit for each event */
	uint64_t visited;     /* while making room for one event */
	uint8_t assigned[64]; /* the event on each counter that is taken */
};

static void take(struct matching *m, unsigned int bit, unsigned int index)
{
	m->taken |= 1ULL << bit;
	m->assigned[bit] = index;
}

/* Take a free counter, or else one whose event can move to another. */
static bool assign(struct matching *m, unsigned int index)
{
	uint64_t choices = legal_counters(&m->entries[index].event) & m->usable;

	if (choices & ~m->taken) {
		take(m, best_of(choices & ~m->taken), index);
		return true;
	}
	while (choices & ~m->visited) {
		unsigned int bit = best_of(choices & ~m->visited);

		m->visited |= 1ULL << bit;
		if (assign(m, m->assigned[bit])) {
			take(m, bit, index);
			return true;
		}
	}
	return false;
}

/* A pin on a withheld counter is left to the module, which knows whether it still is. */
static int pin(struct matching *m, int index, const struct pmcpin_core_info *core,
	       struct pmcpin_error *why)
{
	const struct pmcpin_event *event = &m->entries[index].event;
	uint64_t mask = counter_mask(event->pin);

	if (!(mask & present_counters(core)))
		return pmcpin_fail_no_counter(why, index, event->name, event->pin, core);
	if (mask & m->entries[index].need_os)
		return pmcpin_fail_reason(why, EOPNOTSUPP, PMCPIN_REASON_USER_ONLY, index,
					  event->name);
	if (!(mask & legal_counters(event)))
		return pmcpin_fail_wrong_counter(why, index, event->name, event->pin,
						 legal_counters(event));
	if (mask & m->taken)
		return pmcpin_fail_twice(why, index,
					 m->entries[m->assigned[best_of(mask)]].event.name,
					 event->name, event->pin);
	take(m, best_of(mask), index);
	m->usable &= ~mask;
	return 0;
}

/* The metrics register is not a counter, so it takes no part in the matching. */
static int check_metrics(const struct pmcpin_entry *entries, unsigned int nr, int index,
			 struct pmcpin_error *why)
{
	const struct pmcpin_event *event = &entries[index].event;

	for (int i = 0; i < index; i++)
		if (entries[i].event.pin == PMCPIN_METRICS)
			return pmcpin_fail_twice(why, index, entries[i].event.name, event->name,
						 PMCPIN_METRICS);
	for (unsigned int i = 0; i < nr; i++)
		if (is_slots_of(&entries[i].event, event))
			return 0;
	return pmcpin_fail_reason(why, EINVAL, PMCPIN_REASON_TOPDOWN, index, event->name);
}

static const char pair_taken[] =
	"'%.*s' on %s takes the next counter too, where '%.*s' is pinned; move one of them";
static const char no_pair[] =
	"no even counter is left with the next one free for '%.*s'; count fewer events at once";

/* Keep the second counter of a pinned pair free, or find both for a pair that is not pinned. */
static int assign_pair(struct matching *m, int index, uint32_t *ecx, struct pmcpin_error *why)
{
	const struct pmcpin_event *event = &m->entries[index].event;
	uint64_t choices = event->general & m->usable & (m->usable >> 1);
	unsigned int bit = event->pin % FIXED_SHIFT;

	if (!(event->traits & PMCPIN_EVENT_PAIR))
		return 0;
	if (event->pin == PMCPIN_NO_ECX) {
		if (!choices)
			return pmcpin_fail(why, ENOSPC, PMCPIN_REASON_NO_ROOM, index, no_pair,
					   MAX_SHOWN, event->name);
		bit = best_of(choices);
		ecx[index] = PMCPIN_PMC(bit);
		m->unassigned &= ~(1U << index);
	} else if (m->taken >> (bit + 1) & 1) {
		return pmcpin_fail(why, EINVAL, PMCPIN_REASON_PAIR, index, pair_taken, MAX_SHOWN,
				   event->name, pmcpin_counter_name(bit).text, MAX_SHOWN,
				   m->entries[m->assigned[bit + 1]].event.name);
	}
	m->usable &= ~(3ULL << bit);
	return 0;
}

static int check_register(const struct pmcpin_entry *entries, int index, struct pmcpin_error *why)
{
	static const char one_register[] =
		"'%.*s' and '%.*s' need different values in the %s register; count them apart";
	const struct pmcpin_entry *entry = &entries[index];
	const char *name = entry->msr == MSR_FRONTEND ? "one front-end" : "one load-latency";

	for (int i = 0; i < index; i++)
		if (aux_conflict(entry, &entries[i]))
			return pmcpin_fail(why, ENOSPC, PMCPIN_REASON_AUX_CONFLICT, index,
					   one_register, MAX_SHOWN, entries[i].event.name,
					   MAX_SHOWN, entry->event.name,
					   is_offcore(entry->msr) ? "last usable offcore" : name);
	return 0;
}

static const char none_left[] =
	"no counter is left for '%.*s', which needs one of %s%s%s%s; count fewer events at once";

static int no_room(const struct pmcpin_entry *entry, int index, const struct pmcpin_core_info *core,
		   struct pmcpin_error *why)
{
	const struct pmcpin_event *event = &entry->event;
	uint64_t withheld = legal_counters(event) & withheld_counters(core);

	return pmcpin_fail(why, ENOSPC, PMCPIN_REASON_NO_ROOM, index, none_left, MAX_SHOWN,
			   event->name, pmcpin_counter_names(legal_counters(event)).text,
			   entry->need_os ?
				   ", as Broadwell's others count nothing in user mode alone" :
				   "",
			   withheld ? ", and firmware or a tool is using " : "",
			   pmcpin_counter_names(withheld).text);
}

static const char taken_alone[] =
	"'%.*s' leaves no general counter for '%.*s', by Intel's TakenAlone; count them apart";

/*
 * Intel's TakenAlone: the other general counters cannot count other events. As fixed counters are
 * preferred, an event that has been put on a general one had no choice.
 */
static __attribute__((cold)) int check_alone(const struct pmcpin_entry *entries, int nr,
					     const uint32_t *ecx, struct pmcpin_error *why)
{
	const struct pmcpin_entry *alone = entries;

	while (!(alone->event.traits & PMCPIN_EVENT_ALONE))
		alone++;
	for (int i = 0; i < nr; i++) {
		const struct pmcpin_event *event = &entries[i].event;

		if (ecx[i] >= FIXED_SHIFT || event->config == alone->event.config ||
		    (event->config == LOADS_AUX_CONFIG && alone->msr == MSR_LOAD_LATENCY))
			continue;
		return pmcpin_fail(why, ENOSPC, PMCPIN_REASON_NO_ROOM, i, taken_alone, MAX_SHOWN,
				   alone->event.name, MAX_SHOWN, event->name);
	}
	return 0;
}

static int place(const struct pmcpin_entry *entries, unsigned int nr,
		 const struct pmcpin_core_info *core, uint32_t *ecx, struct pmcpin_error *why)
{
	struct matching m = { .entries = entries, .usable = ~withheld_counters(core) };
	uint32_t traits = 0;

	for (int i = 0; i < (int)nr; i++) {
		const struct pmcpin_event *event = &entries[i].event;
		int err = 0;

		traits |= event->traits;
		ecx[i] = event->pin;
		if (event->pin == PMCPIN_NO_ECX)
			m.unassigned |= 1U << i;
		else if (event->pin == PMCPIN_METRICS)
			err = check_metrics(entries, nr, i, why);
		else
			err = pin(&m, i, core, why);
		if (!err && entries[i].msr)
			err = check_register(entries, i, why);
		if (err)
			return err;
	}
	for (int i = 0; traits & PMCPIN_EVENT_PAIR && i < (int)nr; i++) {
		int err = assign_pair(&m, i, ecx, why);

		if (err)
			return err;
	}
	for (; m.unassigned; m.unassigned &= m.unassigned - 1) {
		int i = __builtin_ctz(m.unassigned);

		m.visited = 0;
		if (!assign(&m, i))
			return no_room(&entries[i], i, core, why);
	}

	for (m.taken &= m.usable; m.taken; m.taken &= m.taken - 1) {
		unsigned int bit = __builtin_ctzll(m.taken);

		ecx[m.assigned[bit]] = counter_at(bit);
	}
	return traits & PMCPIN_EVENT_ALONE ? check_alone(entries, (int)nr, ecx, why) : 0;
}

void pmcpin_restrict_counters(struct pmcpin_core_info *core, const struct pmcpin_info *info,
			      uint64_t flags)
{
	for (unsigned int i = 0; !(flags & PMCPIN_NO_RDPMC) && i < info->nr_core_types; i++) {
		core->general &= info->cores[i].general;
		core->fixed &= info->cores[i].fixed;
		core->features &= info->cores[i].features | ~PMCPIN_CORE_TOPDOWN_1;
	}
}

/* A hybrid's events are placed one core type at a time. These are the events of one type. */
struct of_type {
	unsigned int nr;
	unsigned int indices[PMCPIN_MAX_COUNTERS];
	struct pmcpin_entry entries[PMCPIN_MAX_COUNTERS];
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
};

static int place_on_type(struct of_type *part, const struct pmcpin_core_info *core,
			 const struct pmcpin_info *info, uint64_t flags, struct pmcpin_error *why)
{
	struct pmcpin_core_info allowed = *core;
	int err = place(part->entries, part->nr, core, part->ecx, why);

	if (err || flags & PMCPIN_NO_RDPMC)
		return err;

	/* They fit on their own type, so a failure now means that another type lacks a counter. */
	pmcpin_restrict_counters(&allowed, info, flags);
	for (unsigned int i = 0; i < part->nr; i++) {
		struct pmcpin_event *event = &part->entries[i].event;
		uint64_t wanted = event->pin == PMCPIN_NO_ECX ? legal_counters(event) :
								counter_mask(event->pin);

		if (event->pin == PMCPIN_METRICS ? !(allowed.features & PMCPIN_CORE_TOPDOWN_1) :
						   !(wanted & present_counters(&allowed)))
			return pmcpin_fail_would_fault(why, (int)i, event->name, part->ecx[i]);
		event->general &= allowed.general;
		event->fixed &= allowed.fixed;
	}
	return place(part->entries, part->nr, &allowed, part->ecx, why);
}

static __attribute__((noinline)) int place_hybrid(const struct pmcpin_entry *entries,
						  unsigned int nr, const struct pmcpin_info *info,
						  uint64_t flags, uint32_t *ecx,
						  struct pmcpin_error *why)
{
	for (int i = 0; i < (int)nr; i++) {
		const struct pmcpin_event *event = &entries[i].event;

		if (!pmcpin_core_of(info, event->type))
			return pmcpin_fail_no_type(why, i, event->type);
		if (event->type != entries[0].event.type && !(flags & PMCPIN_NO_RDPMC))
			return pmcpin_fail_reason(why, EINVAL, PMCPIN_REASON_CORE_TYPES, i,
						  event->name);
	}

	for (unsigned int type = 0; type < info->nr_core_types; type++) {
		struct of_type part = { 0 };
		int err;

		for (unsigned int i = 0; i < nr; i++) {
			if (entries[i].event.type != info->cores[type].type)
				continue;
			part.indices[part.nr] = i;
			part.entries[part.nr++] = entries[i];
		}
		err = place_on_type(&part, &info->cores[type], info, flags, why);
		if (err && why)
			why->index = (int)part.indices[why->index];
		if (err)
			return err;
		for (unsigned int i = 0; i < part.nr; i++)
			ecx[part.indices[i]] = part.ecx[i];
	}
	return 0;
}

int pmcpin_group_place(struct pmcpin_group *group, const struct pmcpin_entry *entries,
		       const struct pmcpin_info *info, uint64_t flags, struct pmcpin_error *why)
{
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	bool hybrid = info->cores[0].type;
	int err = hybrid ? place_hybrid(entries, group->nr, info, flags, ecx, why) :
			   place(entries, group->nr, info->cores, ecx, why);

	if (err)
		return err;
	group->raw = false;
	for (unsigned int i = 0; i < group->nr; i++) {
		const struct pmcpin_event *event = &entries[i].event;

		group->names[i] = event->name;
		group->counters[i] = (struct pmcpin_counter){
			.ecx = ecx[i],
			.flags = event->flags | (hybrid ? PMCPIN_COUNT_ON(event->type) : 0),
			/* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): no failure is 0 */
			.config = is_fixed(ecx[i]) ? 0 : event->config,
			.aux = event->aux,
		};
	}
	return 0;
}
