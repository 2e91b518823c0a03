// SPDX-License-Identifier: GPL-2.0
/*
 * kept-branches FD FILTER
 *
 * Succeeds if the recording that came frozen through exec is empty, and can go on.
 * Exits with 3 if a switch may have emptied it again.
 */
#include <err.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "lib/chain.h"

int main(int argc, char **argv)
{
	struct rusage start, end;
	struct chain chain;

	if (argc != 3)
		errx(2, "an argument is missing; use: kept-branches FD FILTER");
	chain_init(&chain, (int)strtol(argv[1], NULL, 10), strtoul(argv[2], NULL, 10), 1);
	chain.calls[CHAIN_BEGIN][1] = chain_request(&chain, PMCPIN_IOC_RESUME, NULL);
	chain.gaps = 1 << CHAIN_BEGIN;
	getrusage(RUSAGE_SELF, &start);
	chain_run(&chain);
	getrusage(RUSAGE_SELF, &end);
	if (chain.filter & PMCPIN_BRANCHES_NO_HISTORY &&
	    end.ru_nvcsw + end.ru_nivcsw != start.ru_nvcsw + start.ru_nivcsw)
		return 3;
	return !chain_is_exact(&chain);
}
