// SPDX-License-Identifier: GPL-2.0
/* Recording branches. No phase may change a known chain, and recording may change no count. */
#include "branches.h"
#include "lib/chain.h"

struct pmcpin_lbr_info lbr;

static uint32_t random_filter(void)
{
	if (lbr.filters & PMCPIN_BRANCHES_CALL_STACK && one_in(4))
		return PMCPIN_BRANCHES_CALL_STACK;
	return 1 + random_below(PMCPIN_BRANCHES_CALL_STACK - 1);
}

void perhaps_record(int fd)
{
	int error;

	if (lbr.reason || !one_in(4))
		return;
	error = device_record(fd, one_in(4) ? PMCPIN_BRANCHES_CALLS | PMCPIN_BRANCHES_KERNEL :
					      random_filter());
	CHECK(!error, "%s: recording gave %d", phase->name, error);
	did(DID_RECORD);
}

/* Something that must make no difference. A move to a CPU that is offline just fails. */
static struct chain_call random_detour(const struct chain *chain, const cpu_set_t *cpu,
				       struct pmcpin_branches *scratch)
{
	switch (random_below(8)) {
	case 0:
		return chain_sleep();
	case 1:
		return one_in(2) ? chain_snapshot(chain, scratch) :
				   chain_newest(chain, scratch, random_below(PMCPIN_MAX_BRANCHES));
	case 2:
		return chain_request(chain,
				     ONE_OF(PMCPIN_IOC_START, PMCPIN_IOC_STOP, PMCPIN_IOC_RESET),
				     NULL);
	case 3 ... 4:
		return (struct chain_call){ SYS_sched_yield };
	default:
		return chain_move(cpu);
	}
}

void check_chain(int fd)
{
	struct pmcpin_branches scratch;
	struct chain chain;
	cpu_set_t cpus[4];

	chain_init(&chain, fd, random_filter(), 1 + random_below(5));
	for (unsigned int i = 0; i < 4; i++) {
		cpus[i] = cpu_only(random_below(soak_cpus()));
		chain.calls[CHAIN_DEEP + i / 2][i % 2] = random_detour(&chain, &cpus[i], &scratch);
	}
	if (one_in(4)) {
		chain.calls[CHAIN_DEEP][0] = chain_request(&chain, PMCPIN_IOC_FREEZE, NULL);
		chain.calls[CHAIN_MIDDLE][1] = chain_request(&chain, PMCPIN_IOC_RESUME, NULL);
		chain.missed = 1 << CHAIN_DEEP;
	}
	chain_run(&chain);
	CHECK(chain_is_exact(&chain), "%s", phase->name);
	did(DID_EXACT_CHAIN);
}
