/* SPDX-License-Identifier: MIT */
/* Which CPUs are pmcpin's, which are perf's, and which the kernel keeps its work from. */
#ifndef SHARING_H
#define SHARING_H

#include "util/cpus.h"

/* Of online CPUs only. */
struct sharing {
	bool by_cpu;	     /* the module has cpus= */
	struct cpus held;    /* with that, its CPUs; else none */
	struct cpus perfs;   /* with that, the others; else none */
	struct cpus counted; /* by whole-CPU sets */
};

struct sharing find_sharing(void);

/* Those of @cpus on which a thread can be counted. */
struct cpus countable_cpus(const struct sharing *sharing, const struct cpus *cpus);

/* The scheduler balances no load on these. */
struct cpus isolated_cpus(void);

/* Those, and the ones of nohz_full. */
struct cpus quiet_cpus(void);

#endif /* SHARING_H */
