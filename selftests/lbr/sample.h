/* SPDX-License-Identifier: GPL-2.0 */
/* One sample with branches, as each compiler, language and level of optimisation builds it. */
#ifndef BRACKETS_SAMPLE_H
#define BRACKETS_SAMPLE_H

#include <pmcpin/recorder.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Takes @turns conditional branches, an indirect jump and its return. */
void spin(unsigned long turns);
extern const char spin_end[];

/* Each build of sample.c calls this twice before main(). */
void add_sampler(const char *name, void (*take)(struct pmcpin_recorder *, unsigned long turns));

#ifdef __cplusplus
}
#endif

#endif
