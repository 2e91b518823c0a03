/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_REGIONS_MARKERS_H
#define SELFTESTS_REGIONS_MARKERS_H

#include <pmcpin/regions.h>

#define NOPS(n) ({ __asm__ __volatile__(".rept " #n "; nop; .endr"); })

#ifdef __cplusplus
extern "C" {
#endif

/* Each build of markers.c calls this before main(). */
void add_way(void (*message)(void));

#ifdef __cplusplus
}
#endif

#endif
