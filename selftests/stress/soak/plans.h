/* SPDX-License-Identifier: GPL-2.0 */
/* Random plans. On a hybrid they name the type of core that the soak started on. */
#ifndef SELFTESTS_SOAK_PLANS_H
#define SELFTESTS_SOAK_PLANS_H

#include "soak.h"

extern struct plan all_counters;

bool has_special_events(void);
void place_event(struct plan *plan, unsigned int i, const struct event *event);

/* Every plan has the first counter, so threads want different events on it. */
void random_plan(struct plan *plan);

void plans_init(void);

#endif
