/* SPDX-License-Identifier: MIT */
#ifndef LAUNCH_OPERANDS_H
#define LAUNCH_OPERANDS_H

#include "events.h"

/* For read_events(): resolve the metrics, add the events that @list lacks, and set the sources. */
void add_operands(struct event_options *options, struct pmcpin_list *list,
		  const struct pmcpin_cpu *cpu, uint32_t core_type);

#endif /* LAUNCH_OPERANDS_H */
