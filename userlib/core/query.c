// SPDX-License-Identifier: MIT
/* What a set tells without reading a counter. */
#include <errno.h>
#include <string.h>

#include "set.h"
#include "valgrind.h"

#define STRING(tokens)	 #tokens
#define EXPANDED(tokens) STRING(tokens)

unsigned int pmcpin_count(const struct pmcpin_set *set)
{
	return set->batch->nr;
}

uint32_t pmcpin_ecx(const struct pmcpin_set *set, unsigned int index)
{
	return index < set->batch->nr ? set->ecx[index] : PMCPIN_NO_ECX;
}

const uint32_t *pmcpin_ecx_array(const struct pmcpin_set *set)
{
	return set->ecx;
}

/* Whether the difference of two reads is a count. */
static bool subtracts(const struct pmcpin_set *set, unsigned int index)
{
	return set->ecx[index] != PMCPIN_METRICS &&
	       !(set->batch->counters[index].flags & PMCPIN_COUNT_SAMPLE);
}

uint64_t pmcpin_delta(const struct pmcpin_set *set, unsigned int index, uint64_t before,
		      uint64_t after)
{
	if (index >= set->batch->nr || !subtracts(set, index))
		return UINT64_MAX;
	return (after - before) & set->masks[index];
}

const char *pmcpin_name(const struct pmcpin_set *set, unsigned int index)
{
	return index < set->batch->nr ? pmcpin_batch_name(set->batch, index) : NULL;
}

const volatile struct pmcpin_page *pmcpin_page(const struct pmcpin_set *set)
{
	return set->page;
}

int pmcpin_fd(const struct pmcpin_set *set)
{
	return set->fd;
}

int pmcpin_can_rdpmc(void)
{
	struct pmcpin_info info;
	int saved = errno, granted;

	if (has_owner(pmcpin_owned->page))
		return !(pmcpin_owned->flags & PMCPIN_NO_RDPMC);
	/* An inheritor, or a program executed in a set. Under Valgrind, only owners can read. */
	granted = !pmcpin_on_valgrind() && !pmcpin_info(&info, sizeof(info), NULL) && info.granted;
	errno = saved;
	return granted;
}

const char *pmcpin_version(void)
{
	return EXPANDED(PMCPIN_VERSION);
}

void pmcpin_meter_init(struct pmcpin_meter *meter, const struct pmcpin_set *set)
{
	memset(meter, 0, sizeof(*meter));
	memcpy(meter->ecx, set->ecx, set->batch->nr * sizeof(*set->ecx));
	for (unsigned int i = 0; i < set->batch->nr; i++)
		meter->masks[i] = subtracts(set, i) ? set->masks[i] : 0;
	pmcpin_meter_stamp(meter, set);
}
