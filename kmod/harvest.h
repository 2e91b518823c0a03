/* SPDX-License-Identifier: GPL-2.0 */
/* Adding up the counters that no context switch does. */
#ifndef PMCPIN_HARVEST_H
#define PMCPIN_HARVEST_H

/* For each set, from when it is configured until it ends. */
void pmcpin_harvest_get(void);
void pmcpin_harvest_put(void);

int pmcpin_harvest_init(void);
void pmcpin_harvest_exit(void);

#endif /* PMCPIN_HARVEST_H */
