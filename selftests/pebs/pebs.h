/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of precise sampling share. */
#ifndef SELFTESTS_PEBS_H
#define SELFTESTS_PEBS_H

#include <sys/resource.h>

#include "kselftest_harness.h"
#include "lib/core_table.h"
#include "lib/eventually.h"
#include "lib/peer.h"
#include "lib/refusal.h"
#include "lib/sampler.h"
#include "lib/settings.h"

#define LOADS_HELPER ",r8203"

#define SMALL_RING PMCPIN_RING_MIN_RECORDS

/* More records than the debug store holds, so that a missing interrupt loses some. */
#define MANY 9100

FIXTURE(pebs) {
	int nr_sets;
};

FIXTURE_SETUP(pebs)
{
	struct rlimit limit = { 0 };

	REQUIRE_DEVICE();
	REQUIRE_PEBS();
	REQUIRE(emulated() || nr_cpus() > 1, "needs two CPUs");
	getrlimit(RLIMIT_MEMLOCK, &limit);
	REQUIRE(!geteuid() || limit.rlim_cur >= PMCPIN_RING_SIZE(4 * PMCPIN_DEFAULT_RING),
		"needs root, or a ulimit -l of 8192");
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

/* Whether so many records of the loop may stand for @nr. */
static inline bool loop_records_are(uint64_t nr, uint32_t period, uint64_t seen)
{
	return records_are(nr, period, SITE_CYCLES, seen);
}

/* The samples of the first counter that have a record, or have none for either reason. */
static inline uint64_t nr_taken(const struct pmcpin_ring *ring)
{
	return ring->head + ring->lost[0] + (emulated() ? 0 : ring->skidded[0]);
}

static inline struct chain_call call_request(const struct sampler *sampler, unsigned int request)
{
	return (struct chain_call){ SYS_ioctl, { pmcpin_fd(sampler->set), (long)request } };
}

/* Linux names the system call only once the thread has left its CPU. */
static inline bool sleeps_in(const struct peer *peer, long number)
{
	char path[64], text[256];

	snprintf(path, sizeof(path), "/proc/%d/syscall", peer_tid(peer));
	return !setting_read(path, text, sizeof(text)) && strtol(text, NULL, 10) == number;
}

#endif
