/* SPDX-License-Identifier: MIT */
/* Finding out whether perf stayed with the command through each of its execs. */
#ifndef EXECS_H
#define EXECS_H

#include <stdbool.h>
#include <stdint.h>

/* Totals over all runs. */
struct execs {
	uint64_t begun;
	uint64_t followed; /* those after which perf still had the thread */
	bool overrun;	   /* records may have been lost, so those two prove nothing */
};

/* Watch the children that we fork from now on, or die. Further calls do nothing. */
void watch_execs(void);

/* Make room for more records, until a signal is pending. */
void read_execs_until_signal(void);

struct execs read_execs(void);

#endif /* EXECS_H */
