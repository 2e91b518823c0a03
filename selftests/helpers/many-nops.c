// SPDX-License-Identifier: GPL-2.0
/* usage: many-nops TURNS. It retires instructions as fast as the emulator can. */
#include <stdlib.h>

#include "lib/nops.h"

int main(int argc, char **argv)
{
	many_nops(strtoul(argv[argc - 1], NULL, 0));
	return 0;
}
