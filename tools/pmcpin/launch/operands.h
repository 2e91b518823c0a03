/* SPDX-License-Identifier: MIT */
#ifndef LAUNCH_OPERANDS_H
#define LAUNCH_OPERANDS_H

#include "events.h"

/* For read_events(): resolve the metrics, add the events that @list lacks, and set the sources. */
void add_operands(struct event_options *options, struct pmcpin_list *list,
		  const struct pmcpin_cpu *cpu, uint32_t core_type);

/* Whether a string of @events has the event @name, under any spelling. */
bool has_operand(const struct pmcpin_cpu *cpu, const char *events, const char *name);

#endif /* LAUNCH_OPERANDS_H */
