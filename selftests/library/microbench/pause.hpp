/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MICROBENCH_PAUSE_HPP
#define MICROBENCH_PAUSE_HPP

#include <benchmark/benchmark.h>

/* Pause and resume, in a file that includes nothing of pmcpin. */
void pause_elsewhere(benchmark::State &state);

#endif
