// SPDX-License-Identifier: MIT
/*
 * A hybrid's types of core. Parsing and placing know of one type only, so this
 * shows them each in turn as if it were the whole CPU.
 */
#include <errno.h>

#include "core/error.h"
#include "table.h"

bool pmcpin_view(struct pmcpin_cpu *view, const struct pmcpin_cpu *cpu, uint32_t type)
{
	const struct pmcpin_core_info *core = pmcpin_core_of(&cpu->info, type);

	if (!core)
		return false;
	*view = *cpu;
	view->info.nr_core_types = 1;
	view->info.cores[0] = *core;
	if (core != cpu->info.cores)
		view->table = pmcpin_table_for(&view->info);
	return true;
}

void pmcpin_restrict(struct pmcpin_core_info *core, const struct pmcpin_info *info, uint64_t flags)
{
	for (unsigned int i = 0; !(flags & PMCPIN_NO_RDPMC) && i < info->nr_core_types; i++) {
		core->general &= info->cores[i].general;
		core->fixed &= info->cores[i].fixed;
		core->features &= info->cores[i].features | ~PMCPIN_CORE_TOPDOWN_1;
	}
}

/* The events of one type, and where they were among the rest. */
struct share {
	unsigned int nr;
	unsigned int indices[PMCPIN_MAX_COUNTERS];
	struct pmcpin_entry entries[PMCPIN_MAX_COUNTERS];
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
};

static int place_share(struct share *share, const struct pmcpin_core_info *core,
		       const struct pmcpin_info *info, uint64_t flags, struct pmcpin_error *why)
{
	struct pmcpin_core_info allowed = *core;
	int err = pmcpin_place(share->entries, share->nr, core, share->ecx, why);

	if (err || flags & PMCPIN_NO_RDPMC)
		return err;

	/* They fit on their own type, so whatever fails now is for another type's sake. */
	pmcpin_restrict(&allowed, info, flags);
	for (unsigned int i = 0; i < share->nr; i++) {
		struct pmcpin_event *event = &share->entries[i].event;
		uint64_t wanted = event->pin == PMCPIN_NO_ECX ? legal_counters(event) :
								counter_mask(event->pin);

		if (event->pin == PMCPIN_METRICS ? !(allowed.features & PMCPIN_CORE_TOPDOWN_1) :
						   !(wanted & present_counters(&allowed)))
			return pmcpin_fail_would_fault(why, (int)i, event->name, share->ecx[i]);
		event->general &= allowed.general;
		event->fixed &= allowed.fixed;
	}
	return pmcpin_place(share->entries, share->nr, &allowed, share->ecx, why);
}

int pmcpin_place_hybrid(const struct pmcpin_entry *entries, unsigned int nr,
			const struct pmcpin_info *info, uint64_t flags, uint32_t *ecx,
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
		struct share share = { 0 };
		int err;

		for (unsigned int i = 0; i < nr; i++) {
			if (entries[i].event.type != info->cores[type].type)
				continue;
			share.indices[share.nr] = i;
			share.entries[share.nr++] = entries[i];
		}
		err = place_share(&share, &info->cores[type], info, flags, why);
		if (err && why)
			why->index = (int)share.indices[why->index];
		if (err)
			return err;
		for (unsigned int i = 0; i < share.nr; i++)
			ecx[share.indices[i]] = share.ecx[i];
	}
	return 0;
}
