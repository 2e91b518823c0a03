// SPDX-License-Identifier: MIT
/* The nearest valid spelling. */
#include <string.h>

#include "names.h"

#define MAX_LENGTH (sizeof(((struct pmcpin_nearest *)0)->name) - 1)

static unsigned int least(unsigned int a, unsigned int b)
{
	return a < b ? a : b;
}

/* Insertions, deletions, substitutions, and swaps of two neighbours; at most limit. */
static unsigned int edits(const char *a, size_t a_length, const char *b, size_t b_length,
			  unsigned int limit)
{
	unsigned char cost[MAX_LENGTH + 1][MAX_LENGTH + 1];

	for (size_t i = 0; i <= a_length; i++) {
		unsigned int lowest = limit;

		for (size_t j = 0; j <= b_length; j++) {
			unsigned int best = i + j;

			if (i && j)
				best = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
					     cost[i - 1][j - 1] +
						     (fold(a[i - 1]) != fold(b[j - 1])));
			if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
			    fold(a[i - 2]) == fold(b[j - 1]))
				best = least(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
			lowest = least(lowest, best);
		}
		if (lowest == limit)
			return limit;
	}
	return least(cost[a_length][b_length], limit);
}

void pmcpin_try_spelling(struct pmcpin_nearest *nearest, const char *name)
{
	size_t typed = strlen(nearest->typed), length = strlen(name), common = 0;
	size_t limit = nearest->name[0] ? nearest->distance : typed / 3 + 2;
	unsigned int distance = limit;

	if (!length || length > MAX_LENGTH || typed > MAX_LENGTH)
		return;
	while (common < typed && fold(nearest->typed[common]) == fold(name[common]))
		common++;
	if (length < typed + limit && typed < length + limit)
		distance = edits(nearest->typed, typed, name, length, limit);
	/* The start of a name is near to it, however much is missing. */
	if (common == typed && typed >= 4)
		distance = least(distance, 2);

	if (distance < limit) {
		nearest->distance = distance;
		memcpy(nearest->name, name, length + 1);
	}
}
