/* SPDX-License-Identifier: MIT */
/* Finding out ahead of a traced command what its threads will be able to count, and where. */
#ifndef LIVE_BACKEND_H
#define LIVE_BACKEND_H

#include "launch/launch.h"

/*
 * Choose the command's CPUs, and return the text for PMCPIN_EVENTS. It dies if this machine can
 * count, but not these events. *counted is false if there will be time alone.
 */
char *choose_events(struct launch *launch, bool *counted);

#endif /* LIVE_BACKEND_H */
