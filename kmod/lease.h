/* SPDX-License-Identifier: GPL-2.0 */
/* The hold on the PMU against perf, which each living set shares. */
#ifndef PMCPIN_LEASE_H
#define PMCPIN_LEASE_H

#include <linux/cpumask.h>
#include <linux/pmcpin.h>

int pmcpin_lease_get(const struct cpumask *cpus, struct pmcpin_request *request);
void pmcpin_lease_put(const struct cpumask *cpus);
int pmcpin_lease_check_thread(struct pmcpin_request *request);
ssize_t pmcpin_lease_show_counted(char *text);
void pmcpin_lease_describe(struct pmcpin_info *info);
const char *pmcpin_lease_watchdog(void);
int pmcpin_lease_init(void);
void pmcpin_lease_exit(void);

#endif /* PMCPIN_LEASE_H */
