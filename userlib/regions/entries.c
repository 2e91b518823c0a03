// SPDX-License-Identifier: MIT
/* Writing entries where the assembly does not, and measuring what a marker adds to the counts. */
#include <assert.h>

#include "regions.h"

#define TRIALS 16

#define SAME(offset, type, member) static_assert((offset) == offsetof(struct type, member), #member)

SAME(HOT_KNOWN, hot, known);
SAME(HOT_OFF, hot, off);
SAME(HOT_MASK, hot, mask);
SAME(HOT_STRIDE, hot, stride);
SAME(HOT_READ, hot, read);
SAME(AT_HEAD - AT_RING, trace_header, head);
SAME(PAGE_DISTURBED, pmcpin_page, disturbed);
SAME(PAGE_KERNEL_ENTRIES, pmcpin_page, tallies.kernel_entries);
SAME(PAGE_SWITCHES, pmcpin_page, tallies.switches);
SAME(ENTRY_TSC, trace_entry, tsc);
SAME(ENTRY_TAG, trace_entry, tag);
SAME(ENTRY_SITE, trace_entry, site);
SAME(ENTRY_DISTURBED, trace_entry, disturbed);
SAME(ENTRY_EARLIER_ENTRIES, trace_entry, earlier_entries);
SAME(ENTRY_KERNEL_ENTRIES, trace_entry, kernel_entries);
SAME(ENTRY_SWITCHES, trace_entry, switches);
SAME(ENTRY_SEAL, trace_entry, seal);
SAME(ENTRY_COUNTS, trace_entry, counts);
static_assert(AT_ENTRIES - AT_RING == sizeof(struct trace_header), "the entries follow");
static_assert(MOST_COUNTS == PMCPIN_MAX_COUNTERS, "a way in for any set");
static_assert(PMCPIN_SITE_BEGIN % MARK_KINDS == MARK_BEGIN, "programs have it compiled in");
static_assert(PMCPIN_SITE_NEXT % MARK_KINDS == MARK_NEXT, "likewise");
static_assert(PMCPIN_SITE_END == MARK_END, "likewise");
#ifdef __x86_64__
SAME(HOT_ECX, hot, ecx);

static const void *const marker = pmcpin_marker_code;
#endif

static struct hot not_set_up;

__thread struct hot *pmcpin_hot __attribute__((tls_model("initial-exec"))) = &not_set_up;

static struct trace_entry *entry_at(const struct writer *writer, uint64_t number)
{
	return (void *)((char *)(writer->ring + 1) +
			(number & writer->hot->mask) * writer->hot->stride);
}

/* As the assembly does, but by the checked read. */
static __attribute__((noinline)) void write_entry(struct writer *writer, uint32_t site,
						  uint64_t tag)
{
	const volatile struct pmcpin_page *page = (void *)((char *)writer->hot + AT_PAGE);
	uint64_t number = __atomic_fetch_add(&writer->ring->head, 1, __ATOMIC_ACQ_REL);
	volatile struct trace_entry *entry = entry_at(writer, number);
	size_t nr = (writer->hot->stride - sizeof(*entry)) / sizeof(uint64_t);
	uint32_t retries = pmcpin_thread.retries;

	entry->site = site;
	entry->tag = tag;
	entry->earlier_entries = page->tallies.kernel_entries;
	if (nr && pmcpin_read(writer->set, (uint64_t *)entry->counts, nr))
		entry->disturbed = writer->set->page->disturbed & ~PMCPIN_DISTURBED_GAP ?:
					   PMCPIN_DISTURBED_OFF_PMU;
	else
		entry->disturbed = 0;
	/* The reader takes every marker's cost to be the same. */
	writer->retries += pmcpin_thread.retries - retries;
	for (size_t i = 0; i < nr; i++)
		entry->counts[i] -= writer->retries * writer->retry_cost[i];
	entry->switches = page->tallies.switches;
	entry->kernel_entries = page->tallies.kernel_entries;
	entry->tsc = __builtin_ia32_rdtsc();
	entry->seal = number + 1;
}

static void write_own_entry(struct writer *writer, enum mark_kind kind)
{
#ifdef __x86_64__
	struct pmcpin_site site = { kind, NULL };

	if (writer->by_assembly) {
		__asm__ __volatile__(PMCPIN_ASM_CALL_MARKER(site)
				     : [site] "+m"(site)
				     : [marker] "m"(marker), [tag] "e"(0)
				     : PMCPIN_ASM_CLOBBERS);
		return;
	}
#endif
	write_entry(writer, kind, 0);
}

/* All that takes more instructions for one name than for another lies within the pause. */
static void learn_name(struct writer *writer, struct pmcpin_site *site)
{
	write_own_entry(writer, MARK_PAUSE);
	writer->learning = true;
	pmcpin_number_site(site);
	pmcpin_copy_names(writer);
	if (writer->by_assembly)
		writer->hot->known = (writer->nr_names + 1) * MARK_KINDS;
	writer->learning = false;
	write_own_entry(writer, MARK_RESUME);
}

void pmcpin_write_slowly(struct writer *writer, struct pmcpin_site *site, uint64_t tag)
{
	/* A signal handler's markers within a pause mean nothing to the reader anyway. */
	if (writer->learning)
		return;
	if (writer->by_assembly || site->word / MARK_KINDS > writer->nr_names)
		learn_name(writer, site);
	if (!writer->by_assembly)
		write_entry(writer, site->word, tag);
}

/* With nothing between them. */
static void mark_twice(struct pmcpin_site *first, struct pmcpin_site *second)
{
#ifdef __x86_64__
	__asm__ __volatile__(PMCPIN_ASM_CALL_MARKER(one) PMCPIN_ASM_CALL_MARKER(two)
			     : [one] "+m"(*first), [two] "+m"(*second)
			     : [marker] "m"(marker), [tag] "e"(0)
			     : PMCPIN_ASM_CLOBBERS);
#else
	PMCPIN_ASM_MARK(*first, 0);
	PMCPIN_ASM_MARK(*second, 0);
#endif
}

/* Column 0 is the TSC. */
static uint64_t step_after(const struct writer *writer, uint64_t number, unsigned int column)
{
	const struct trace_entry *from = entry_at(writer, number),
				 *to = entry_at(writer, number + 1);

	if (!column--)
		return to->tsc - from->tsc;
	return (to->counts[column] - from->counts[column]) & writer->ring->masks[column];
}

/*
 * Whatever disturbs a trial only adds. Each has the entries END, END; END, PAUSE, RESUME, BEGIN;
 * and END, END with a retry under perf.
 */
static void calibrate(struct writer *writer)
{
	struct trace_header *ring = writer->ring;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct pmcpin_site end = { PMCPIN_SITE_END, NULL };
		struct pmcpin_site unknown = { PMCPIN_SITE_BEGIN, NULL };

		mark_twice(&end, &end);
		mark_twice(&end, &unknown);
		pmcpin_thread.forced_retries = 1 << 1;
		mark_twice(&end, &end);
		pmcpin_thread.forced_retries = 0;
	}
	for (unsigned int column = 0; column <= ring->nr_counts; column++) {
		uint64_t plain = UINT64_MAX, paused = UINT64_MAX, retried[TRIALS];

		for (uint64_t trial = 0, at = 0; trial < TRIALS; trial++, at += 8) {
			plain = MIN(plain, step_after(writer, at, column));
			paused = MIN(paused, step_after(writer, at + 2, column) +
						     step_after(writer, at + 4, column));
			retried[trial] = step_after(writer, at + 6, column);
		}
		ring->marker_cost[column] = plain;
		ring->pause_cost[column] = paused - MIN(paused, plain);
		/* Here the median, since a real retry may take the place of the forced one. */
		qsort(retried, TRIALS, sizeof(*retried), compare_u64);
		if (column)
			writer->retry_cost[column - 1] =
				retried[TRIALS / 2] - MIN(retried[TRIALS / 2], plain);
	}
	memset(ring + 1, 0, ring->head * writer->hot->stride);
	ring->head = 0;
}

/* A narrow counter is read by a system call, which would be every region's kernel entry. */
static bool reads_by_rdpmc(const struct pmcpin_set *set)
{
	if (!set || is_fallback(set) || set->by_ioctl)
		return false;
	for (unsigned int i = 0; i < pmcpin_count(set); i++)
		if (set->masks[i] <= UINT32_MAX)
			return false;
	return true;
}

void pmcpin_start_writing(struct writer *writer)
{
	struct trace_header *ring = writer->ring;
	struct hot *hot = writer->hot;

	if (reads_by_rdpmc(writer->set))
		ring->flags |= TRACE_HAS_TALLIES;
#ifdef __x86_64__
	writer->by_assembly = !ring->nr_counts || ring->flags & TRACE_HAS_TALLIES;
	hot->read = pmcpin_ways_in[MOST_COUNTS - ring->nr_counts];
#endif
	for (unsigned int i = 0; i < ring->nr_counts; i++) {
		hot->ecx[i] = writer->set->ecx[i];
		ring->masks[i] = writer->by_assembly ? writer->set->masks[i] : UINT64_MAX;
	}
	hot->known = writer->by_assembly ? MARK_KINDS : 0;
	hot->writer = writer;
	pmcpin_hot = hot;
	calibrate(writer);
}
