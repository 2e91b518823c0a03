// SPDX-License-Identifier: GPL-2.0
#include "spin.h"

void NAME(long periods)
{
	/* The return is the last branch of the last period. */
	SPIN_TURNS(periods * HOT_PERIOD - 1);
}
