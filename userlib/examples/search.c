// SPDX-License-Identifier: MIT
/* Compare a linear and a binary search. The optional argument is a list of events. */
#include <err.h>
#include <inttypes.h>
#include <pmcpin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NR_ITEMS 4096
#define NR_KEYS	 1000

typedef size_t search_fn(int key);

static int items[NR_ITEMS];

/* Both return the index of the first item that is not less than the key. */
static __attribute__((noinline)) size_t linear_search(int key)
{
	size_t i = 0;

	while (i < NR_ITEMS && items[i] < key)
		i++;
	return i;
}

static __attribute__((noinline)) size_t binary_search(int key)
{
	size_t low = 0, high = NR_ITEMS;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (items[middle] < key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Returns the sum of the indexes found. */
static size_t measure(const struct pmcpin_set *set, search_fn *search, uint64_t *counts)
{
	uint64_t before[PMCPIN_MAX_COUNTERS], after[PMCPIN_MAX_COUNTERS];
	const uint32_t *ecx = pmcpin_ecx_array(set);
	unsigned int n = pmcpin_count(set);
	size_t sum = 0;

	pmcpin_rdpmc_array(ecx, before, n);
	for (int i = 0; i < NR_KEYS; i++)
		sum += search(i * 7919 % (2 * NR_ITEMS));
	pmcpin_rdpmc_array(ecx, after, n);

	for (unsigned int i = 0; i < n; i++)
		counts[i] = pmcpin_delta(set, i, before[i], after[i]);
	return sum;
}

static void print_row(const char *name, uint32_t ecx, uint64_t linear, uint64_t binary)
{
	char counter[16];

	snprintf(counter, sizeof(counter), "%s%" PRIu32, ecx & PMCPIN_FIXED(0) ? "fixed" : "pmc",
		 ecx & ~PMCPIN_FIXED(0));
	printf("%-18s %-7s 0x%08" PRIx32 " %12" PRIu64 " %12" PRIu64, name, counter, ecx, linear,
	       binary);
	if (binary)
		printf(" %8.1f", (double)linear / (double)binary);
	putchar('\n');
}

int main(int argc, char **argv)
{
	const char *events = argc > 1 ? argv[1] : "instructions@pmc0,branches@pmc1,cycles";
	const char *machine = getenv("PMCPIN_TEST_MACHINE");
	uint64_t linear[PMCPIN_MAX_COUNTERS] = { 0 }, binary[PMCPIN_MAX_COUNTERS] = { 0 };
	uint64_t totals[PMCPIN_MAX_COUNTERS];
	struct pmcpin_error why;
	struct pmcpin_set *set;

	for (int i = 0; i < NR_ITEMS; i++)
		items[i] = 2 * i;

	if (pmcpin_open(&set, events, 0, &why) < 0)
		errx(1, "%s", why.text);
	if (measure(set, linear_search, linear) != measure(set, binary_search, binary))
		errx(1, "the two searches disagree");
	/* Bare reads cannot tell whether something else wrote to the counters; this can. */
	if (pmcpin_totals(set, totals, PMCPIN_MAX_COUNTERS, &why) < 0)
		errx(1, "%s", why.text);

	printf("%d searches in %d sorted integers, counted with bare rdpmc\n\n", NR_KEYS, NR_ITEMS);
	printf("%-18s %-7s %-10s %12s %12s %8s\n", "event", "PMC", "ECX", "linear", "binary",
	       "ratio");
	for (unsigned int i = 0; i < pmcpin_count(set); i++)
		print_row(pmcpin_name(set, i), pmcpin_ecx(set, i), linear[i], binary[i]);
	if (machine && strcmp(machine, "kvm") != 0)
		printf("\nThe PMU is emulated (%s): counts are exact, but cycles are synthetic.\n",
		       machine);
	return pmcpin_close(set) < 0;
}
