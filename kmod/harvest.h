/* SPDX-License-Identifier: GPL-2.0 */
/* Adding up the counters that no context switch does. */
#ifndef PMCPIN_HARVEST_H
#define PMCPIN_HARVEST_H

#include <linux/percpu.h>

/* The jiffies at which this CPU's counters were last started or saved; zero while they stand. */
DECLARE_PER_CPU(unsigned long, pmcpin_unsaved_since);

/* More jiffies than this without a save could hide a wrap. */
extern unsigned long pmcpin_max_unsaved;

/* For each set, from when it is configured until it ends. */
void pmcpin_harvest_get(void);
void pmcpin_harvest_put(void);

int pmcpin_harvest_init(void);
void pmcpin_harvest_exit(void);

#endif /* PMCPIN_HARVEST_H */
