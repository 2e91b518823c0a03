/* SPDX-License-Identifier: GPL-2.0 */
/* What each request does to a set. The arguments are well formed; each returns 0 or an errno. */
#ifndef PMCPIN_CONTROL_H
#define PMCPIN_CONTROL_H

#include "set/set.h"

int pmcpin_configure(struct pmcpin_set *set, struct pmcpin_config *config,
		     struct pmcpin_events *events);
int pmcpin_attach(struct pmcpin_set *set, struct pmcpin_request *request);
int pmcpin_change(struct pmcpin_set *set, struct pmcpin_request *request,
		  struct pmcpin_events *events);
int pmcpin_totals(struct pmcpin_set *set, struct pmcpin_totals *totals);
int pmcpin_run(struct pmcpin_set *set, bool running);
int pmcpin_reset(struct pmcpin_set *set);
int pmcpin_drain(struct pmcpin_set *set);
int pmcpin_destroy(struct pmcpin_set *set);
void pmcpin_release(struct pmcpin_set *set);

#endif /* PMCPIN_CONTROL_H */
