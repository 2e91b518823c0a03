/* SPDX-License-Identifier: GPL-2.0 */
/* What is done to the machine while sets count, and between two leases. */
#ifndef SELFTESTS_SOAK_PHASES_H
#define SELFTESTS_SOAK_PHASES_H

#include "soak.h"

void set_to(const char *path, const char *text);
void suspend_once(void);

extern const struct phase phases[];

extern const unsigned int nr_phases;

/* This also leaves perf with counters that it will zero under rdpmc=2. */
void let_perf_count(const struct plan *plan);

/* A stopped child still has the context of a set that ended under it. */
void reload_module(const struct plan *plan);

#endif
