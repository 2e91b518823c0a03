/* SPDX-License-Identifier: GPL-2.0 */
/* What the library's tables say of an event on the caller's type of core. */
#ifndef SELFTESTS_DESCRIBED_H
#define SELFTESTS_DESCRIBED_H

#include <err.h>
#include <pmcpin.h>
#include <stdbool.h>

static inline void ignore_bad_event(const struct pmcpin_bad_event *event, void *context)
{
}

/*
 * Whether @text can be counted, or with PMCPIN_LIST_SAMPLED in @flags sampled. @event then has all
 * its counters, also those that another type of core lacks, and @text as its name.
 */
static inline bool is_described(const char *text, uint32_t flags, struct pmcpin_event *event)
{
	static struct pmcpin_cpu *cpu;
	struct pmcpin_error why;
	struct pmcpin_list *list;
	bool known;

	if ((!cpu && pmcpin_cpu_new(&cpu, NULL, &why)) ||
	    pmcpin_list_new_for(&list, cpu, 0, PMCPIN_NO_RDPMC, &why))
		errx(1, "%s", why.text);
	pmcpin_list_skip_bad(list, flags, ignore_bad_event, NULL);
	known = !pmcpin_list_add(list, text, NULL) && pmcpin_list_count(list);
	if (known) {
		*event = *pmcpin_list_event(list, 0);
		event->name = text;
	}
	pmcpin_list_free(list);
	return known;
}

#endif
