// SPDX-License-Identifier: GPL-2.0
#include "spin.h"

void NAME(long periods)
{
	SPIN(periods);
}
