// SPDX-License-Identifier: GPL-2.0
/* Precise samples. In every phase they are those predicted, unless the set says it is disturbed. */
#include "branches.h"
#include "lib/sampler.h"
#include "observer.h"
#include "samples.h"

#define SAMPLE_DETOURS 8
#define SAMPLE_TURNS   1500 /* at most, between two of them */
#define SAMPLE_RING    4096 /* enough for that */

struct pmcpin_pebs_info pebs;

bool can_predict_samples(void)
{
	return emulated() && !pebs.reason;
}

static void check_sampling_is_refused(void)
{
	const uint32_t period = PERIOD;
	struct pmcpin_sampling sampling = { sizeof(sampling), .nr_periods = 1, .periods = &period };
	struct pmcpin_error why = { 0 };
	struct pmcpin_set *set;
	int error = pmcpin_open_sampling(&set, "branches", &sampling, 0, &why);

	CHECK(error == -EOPNOTSUPP && why.reason == pebs.reason, "%s: %s", phase->name, why.text);
}

static bool run_sampled(struct sampler *sampler)
{
	struct chain_call drain = { SYS_ioctl, { pmcpin_fd(sampler->set), PMCPIN_IOC_DRAIN } };
	struct chain_call calls[SAMPLE_DETOURS];
	cpu_set_t cpus[SAMPLE_DETOURS];
	struct pmcpin_totals totals;

	for (unsigned int i = 0; i < SAMPLE_DETOURS; i++) {
		const struct chain_call detours[] = { drain,
						      chain_sleep(),
						      { SYS_sched_yield },
						      chain_move(&cpus[i]) };

		cpus[i] = cpu_only(random_below(soak_cpus()));
		calls[i] = detours[random_below(4)];
	}
	CHECK(sampler_run(sampler, 1 + random_below(SAMPLE_TURNS), calls,
			  random_below(SAMPLE_DETOURS + 1)),
	      "%s", phase->name);
	if (!undisturbed(pmcpin_fd(sampler->set), &totals))
		return false;

	/* The observer and sysfs rdpmc pause it too, and nobody counts how often. */
	sampler->pauses += PERIOD / 2;
	CHECK(sampler_is_exact(sampler) || !undisturbed(pmcpin_fd(sampler->set), &totals), "%s",
	      phase->name);
	return !totals.disturbed;
}

void sampled(void)
{
	enum sampled first = ONE_OF(SAMPLED_BRANCHES, SAMPLED_LOADS, SAMPLED_TIMED_LOADS);
	/* Intel marks timed loads TakenAlone. */
	uint32_t second_period = first == SAMPLED_TIMED_LOADS ? 0 : ONE_OF(0, OTHER_PERIOD);
	struct sampler sampler = {
		{ { first, PERIOD }, { SAMPLED_BRANCHES, second_period } },
		SAMPLE_RING,
	};

	if (pebs.reason)
		check_sampling_is_refused();
	if (!can_predict_samples())
		return;
	CHECK(sampler_open(&sampler, 0), "%s", phase->name);
	pass_to_observer(pmcpin_fd(sampler.set));
	perhaps_record(pmcpin_fd(sampler.set));
	for (int i = 0; i < 3 && run_sampled(&sampler); i++)
		did(DID_EXACT_SAMPLES);
	CHECK(!pmcpin_close(sampler.set), "%s", phase->name);
}
