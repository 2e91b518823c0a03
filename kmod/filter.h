/* SPDX-License-Identifier: GPL-2.0 */
/* Keeping perf off the held CPUs by its own CPU filter. The lease serialises these calls. */
#ifndef PMCPIN_FILTER_H
#define PMCPIN_FILTER_H

#include <linux/cpumask.h>

int pmcpin_filter_init(void);
void pmcpin_filter_exit(void);
int pmcpin_filter_on(void);
void pmcpin_filter_off(void);
void pmcpin_filter_flush(const struct cpumask *cpus);

#endif /* PMCPIN_FILTER_H */
