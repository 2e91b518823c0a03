/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of precise sampling share. */
#ifndef SELFTESTS_PEBS_H
#define SELFTESTS_PEBS_H

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/eventually.h"
#include "lib/peer.h"
#include "lib/refusal.h"
#include "lib/sampler.h"
#include "lib/settings.h"

#define SMALL_RING PMCPIN_RING_MIN_RECORDS

/* More records than the debug store holds, so that a missing interrupt loses some. */
#define MANY 9100

FIXTURE(pebs) {
	int nr_sets;
};

/* A real CPU runs code whose events are not predicted here, and may round a period its own way. */
FIXTURE_SETUP(pebs)
{
	REQUIRE_EMULATED();
	ASSERT_EQ(0, device_pebs().reason) TH_LOG("needs a CPU with PEBS, and nopti");
	ASSERT_LT(1, nr_cpus());
	ASSERT_EQ(0, cpu_pin(0));
	self->nr_sets = device_nr_sets();
}

FIXTURE_TEARDOWN_PARENT(pebs)
{
	EXPECT_TRUE(peers_dismiss(self->nr_sets));
	EXPECT_EQ(0, settings_restore());
}

static inline struct chain_call call_request(const struct sampler *sampler, unsigned int request)
{
	return (struct chain_call){ SYS_ioctl, { pmcpin_fd(sampler->set), (long)request } };
}

#endif
