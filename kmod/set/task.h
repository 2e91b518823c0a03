/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's life in a set. */
#ifndef PMCPIN_TASK_H
#define PMCPIN_TASK_H

#include "cpu.h"
#include "set.h"

/* The caller's context if it owns @set, else NULL. Nobody else can change the answer. */
static inline struct pmcpin_context *pmcpin_owned(const struct pmcpin_set *set)
{
	struct pmcpin_context *context = pmcpin_current_context();

	return context && context->set == set && pmcpin_is_owner(context) ? context : NULL;
}

bool pmcpin_task_is_busy(void);
void pmcpin_task_attach(struct pmcpin_set *set);
void pmcpin_task_detach(struct pmcpin_set *set);

int pmcpin_tasks_init(void);
void pmcpin_tasks_exit(void);

#endif /* PMCPIN_TASK_H */
