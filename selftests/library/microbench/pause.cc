// SPDX-License-Identifier: GPL-2.0
#include "pause.hpp"

void pause_elsewhere(benchmark::State &state)
{
	state.PauseTiming();
	state.ResumeTiming();
}
