/* SPDX-License-Identifier: GPL-2.0 */
/* Setting the scene for each row of the table. */
#ifndef BENCH_ROWS_H
#define BENCH_ROWS_H

#include "contender.h"

/* How many events a row has, unless it says otherwise. */
extern unsigned int nr_events;

/* Makes that three if @contender has no room for four. */
void fit_events(const struct contender *contender);

/* Valid until the next call. */
const char *row_name(enum row row);

/* Whether @keys, which ends in NULL, is empty or names @row. Exits if it names no row. */
bool row_is_chosen(enum row row, char *const *keys);

/* Measure pmcpin first: perf leaves hooks in the scheduler for a second after its last event. */
struct cost measure_row(const struct contender *contender, enum row row);

#endif
