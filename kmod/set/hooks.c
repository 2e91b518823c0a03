// SPDX-License-Identifier: GPL-2.0
/* Calls the hooks of a context's features. */

#include "set.h"

static const struct pmcpin_hooks *hooks __ro_after_init;
u8 pmcpin_features_with[NR_HOOKS] __ro_after_init;
static_assert(BIT(NR_FEATURES - 1) <= U8_MAX);

/* A hook may add a later feature, whose hook then runs too. */
void __pmcpin_call_hooks(struct pmcpin_context *context, enum pmcpin_hook hook)
{
	unsigned long left = pmcpin_features_with[hook];

	lockdep_assert_irqs_disabled();
	do {
		unsigned long feature = __ffs(left & context->features);

		left &= ~1UL << feature;
		hooks[feature].on[hook](context);
	} while (left & context->features);
}

/* @table has a row for each feature. */
void __init pmcpin_hooks_init(const struct pmcpin_hooks *table)
{
	hooks = table;
	for (unsigned int hook = 0; hook < NR_HOOKS; hook++)
		for (unsigned int feature = 0; feature < NR_FEATURES; feature++)
			pmcpin_features_with[hook] |= !!table[feature].on[hook] << feature;
}
