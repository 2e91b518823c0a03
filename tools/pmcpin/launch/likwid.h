/* SPDX-License-Identifier: MIT */
/* LIKWID's performance groups: files with SHORT, EVENTSET, METRICS and LONG. */
#ifndef LAUNCH_LIKWID_H
#define LAUNCH_LIKWID_H

#include "events.h"

/* Whether the text of a file is one. */
bool is_likwid_group(const char *text);

/**
 * read_likwid_group() - take what can be counted of a group, or die if that is nothing
 * @options: receives the metrics, if it takes any, and an optional refusal for all that is left out
 * @path: for messages
 * @text: is cut up
 * @cpu: whose events are known; or NULL to take all
 * @core_type: as for read_events()
 *
 * Return: the events, one on each line, for free().
 */
char *read_likwid_group(struct event_options *options, const char *path, char *text,
			const struct pmcpin_cpu *cpu, uint32_t core_type);

#endif /* LAUNCH_LIKWID_H */
