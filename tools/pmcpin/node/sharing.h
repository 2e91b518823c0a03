/* SPDX-License-Identifier: MIT */
/* Which CPUs are pmcpin's, which are perf's, and which the kernel keeps its work from. */
#ifndef SHARING_H
#define SHARING_H

#include "util/cpus.h"

/* Of online CPUs only, but for the last. */
struct sharing {
	bool by_cpu;	     /* the module has cpus= */
	struct cpus held;    /* with that, its CPUs; else none */
	struct cpus perfs;   /* with that, the others; else none */
	struct cpus counted; /* by whole-CPU sets */
	struct cpus offline; /* the rest of cpus= */
};

struct sharing find_sharing(void);

/* "cause; cure" if no CPU of cpus= is online, or else NULL. It lasts until the next call. */
const char *none_online(const struct sharing *sharing);

/* Those of @cpus on which a thread can be counted. */
struct cpus countable_cpus(const struct sharing *sharing, const struct cpus *cpus);

/* The scheduler balances no load on these. */
struct cpus isolated_cpus(void);

/* Those, and the ones of nohz_full. */
struct cpus quiet_cpus(void);

#endif /* SHARING_H */
