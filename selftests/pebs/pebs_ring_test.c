// SPDX-License-Identifier: GPL-2.0
/* The ring of samples: when it is full, misused, polled, drained and charged for. */
#include <poll.h>

#include "lib/capability.h"
#include "pebs.h"

TEST_F(pebs, full_ring_counts_what_it_loses)
{
	struct sampler sampler = { TWO_TRAILS, SMALL_RING };

	cpu_hog();
	ASSERT_TRUE(sampler_open(&sampler, 0));
	for (unsigned int round = 1; round <= 3; round++) {
		ASSERT_TRUE(sampler_run(&sampler, turns_for(260), NULL, 0));
		EXPECT_EQ(round * SMALL_RING, sampler.ring->head);
		ASSERT_TRUE(sampler_adds_up(&sampler));
		for (unsigned int i = 0; i < sampler.nr; i++)
			EXPECT_LT(round * (fewest_records(250, OTHER_PERIOD, SITE_CYCLES) -
					   SMALL_RING),
				  sampler.lost[i]);
	}
	EXPECT_TRUE(sampler_samples(&sampler, turns_for(26)));
}

/* Each drain finds the counter armed, and the one event before the next only arms it again. */
TEST_F(pebs, samples_that_fall_a_period_behind_are_lost)
{
	const unsigned int period = 10 * SITES + 1, drains = 3 * period;
	struct sampler sampler = { { { .period = period } } };
	struct step *steps = calloc(drains + 2, sizeof(*steps));
	uint64_t total;

	ASSERT_TRUE(sampler_open(&sampler, 0));
	steps[0] = step_of(call_request(&sampler, PMCPIN_IOC_START), 10);
	for (unsigned int i = 1; i <= drains; i++) {
		steps[i] = step_of(call_request(&sampler, PMCPIN_IOC_DRAIN), 1);
		steps[i].then = steps_loop + (SITES - 1) * SITE_BYTES;
	}
	steps[drains + 1] = step_of(call_request(&sampler, PMCPIN_IOC_STOP), 0);
	steps_run(steps);
	free(steps);

	ASSERT_EQ(0, pmcpin_read(sampler.set, &total, 1));
	EXPECT_TRUE(sampled_total_is(10 * SITES + drains, period, SITE_CYCLES, drains, total));
	/* Silicon may be armed at other moments, but each period has a record or is lost. */
	TH_LOG("%u records, and %llu lost", sampler.ring->head, sampler.ring->lost[0]);
	EXPECT_GE(1, total / period - nr_taken(sampler.ring));
	if (emulated()) {
		EXPECT_EQ(0, sampler.ring->head);
		EXPECT_EQ(3, sampler.ring->lost[0]);
	}
}

static int poll_now(int fd)
{
	struct pollfd file = { fd, POLLIN };

	return poll(&file, 1, 0) < 0 ? -errno : file.revents;
}

TEST_F(pebs, garbage_from_the_reader_harms_nothing)
{
	const uint32_t offsets[] = { 1, SMALL_RING, -SMALL_RING - 1, -3, 1U << 31, 0xdeadbeef };
	struct sampler sampler = { { { .period = PERIOD } }, SMALL_RING };
	struct pmcpin_ring *ring;

	cpu_hog();
	ASSERT_TRUE(sampler_open(&sampler, 0));
	ring = sampler.ring;
	for (unsigned int i = 0; i < ARRAY_SIZE(offsets); i++) {
		uint32_t head = ring->head, tail = head + offsets[i];
		uint32_t room = head - tail > SMALL_RING ? 0 : SMALL_RING - (head - tail);

		memset(ring, 0xa5 + i, PMCPIN_RING_SIZE(SMALL_RING));
		ring->tail = tail;
		ring->skidded[0] = sampler.skidded[0];
		ASSERT_LE(0, poll_now(pmcpin_fd(sampler.set)));
		ASSERT_TRUE(sampler_run(&sampler, turns_for(130), NULL, 0));
		ASSERT_EQ(head + room, ring->head);

		/* The reader mends its ways, and skips those records. */
		ring->capacity = SMALL_RING;
		ring->tail = ring->head;
		sampler.trails[0].records += room;
		ASSERT_TRUE(sampler_adds_up(&sampler));
		ASSERT_TRUE(sampler_samples(&sampler, turns_for(26)));
	}
}

TEST_F(pebs, poll_waits_for_the_watermark)
{
	struct sampler sampler = { { { .period = PERIOD } }, SMALL_RING };
	int fd;

	ASSERT_TRUE(sampler_open(&sampler, 0));
	fd = pmcpin_fd(sampler.set);
	EXPECT_EQ(0, poll_now(fd));
	ASSERT_TRUE(sampler_run(&sampler, turns_for(26) + 1, NULL, 0));
	EXPECT_EQ(POLLIN, poll_now(fd));
	ASSERT_TRUE(loop_records_are(26, PERIOD, sampler.ring->head));
	sampler.ring->watermark = sampler.ring->head + 1;
	EXPECT_EQ(0, poll_now(fd));
	sampler.ring->watermark = sampler.ring->head;
	EXPECT_EQ(POLLIN, poll_now(fd));

	/* One beyond the capacity would never be reached. */
	sampler.ring->watermark = UINT32_MAX;
	ASSERT_TRUE(sampler_run(&sampler, turns_for(65), NULL, 0));
	EXPECT_EQ(POLLIN, poll_now(fd));
	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_DESTROY, NULL));
	EXPECT_EQ(POLLIN | POLLHUP, poll_now(fd));
	EXPECT_TRUE(sampler_follow(&sampler));
	EXPECT_EQ(POLLHUP, poll_now(fd));
	EXPECT_EQ(POLLERR, poll_now(device_open()));
}

static long wait_for(void *file)
{
	return poll(file, 1, -1);
}

TEST_F(pebs, sleeping_reader_is_woken_by_records_and_by_the_end)
{
	const uint32_t period = PERIOD;
	struct pmcpin_sampling sampling = { sizeof(sampling), SMALL_RING, 40, 1, &period };
	struct peer *reader = peer_new(NULL, PEER_THREAD);
	volatile struct pollfd file = { .events = POLLIN };
	struct pmcpin_set *set;

	ASSERT_EQ(0, pmcpin_open_sampling(&set, "branches", &sampling, PMCPIN_STOPPED, NULL));
	EXPECT_EQ(40, pmcpin_ring(set)->watermark);
	file.fd = pmcpin_fd(set);
	peer_send(reader, wait_for, (void *)&file);
	ASSERT_TRUE(EVENTUALLY(sleeps_in(reader, SYS_poll)));
	ASSERT_EQ(0, pmcpin_start(set));
	run_turns(turns_for(52));
	ASSERT_EQ(0, pmcpin_stop(set));
	ASSERT_TRUE(EVENTUALLY(file.revents == POLLIN));

	pmcpin_ring(set)->tail = pmcpin_ring(set)->head;
	peer_send(reader, wait_for, (void *)&file);
	ASSERT_TRUE(EVENTUALLY(sleeps_in(reader, SYS_poll)));
	ASSERT_EQ(0, device_request(file.fd, PMCPIN_IOC_DESTROY, NULL));
	EXPECT_TRUE(EVENTUALLY(file.revents == POLLHUP));
}

TEST_F(pebs, drain_brings_the_records_so_far)
{
	struct sampler sampler = { { { .period = PERIOD } } };
	struct chain_call calls[2];
	uint32_t head;
	int ends[2];

	cpu_hog();
	ASSERT_EQ(0, pipe(ends));
	ASSERT_TRUE(sampler_open(&sampler, 0));
	calls[0] = call_request(&sampler, PMCPIN_IOC_DRAIN);
	calls[1] = chain_write(ends[1], &sampler.ring->head, sizeof(head));
	ASSERT_TRUE(sampler_run(&sampler, turns_for(26) + 1, calls, 2));
	ASSERT_EQ(sizeof(head), read(ends[0], &head, sizeof(head)));
	EXPECT_LE(fewest_records(26, PERIOD, SITE_CYCLES), head);
	EXPECT_TRUE(sampler_is_exact(&sampler));
}

static long sample_a_little(void *argument)
{
	struct sampler *sampler = argument;

	if (!sampler_open(sampler, 0) || pmcpin_start(sampler->set))
		return -1;
	run_turns(1000 * turns_for(SITES) + 1);
	return 0;
}

/* The owner goes on spinning, and its period is too long for that to reach the threshold soon. */
TEST_F(pebs, drain_reaches_a_thread_on_another_cpu)
{
	struct sampler sampler = { { { .period = 1000 * PERIOD } } };
	struct peer *owner = peer_new(NULL, PEER_THREAD);
	struct pmcpin_pebs_record record;
	unsigned int nr = 0;

	peer_keep_running(owner);
	ASSERT_EQ(0, peer_run(owner, sample_a_little, &sampler));
	ASSERT_EQ(0, pmcpin_drain(sampler.set));
	while (pmcpin_ring_read(sampler.ring, &record, 1))
		nr += trail_place(&sampler.trails[0], record.ip) >= 0;
	EXPECT_TRUE(loop_records_are(SITES, 1000 * PERIOD, nr));
}

static void limit_memory(struct __test_metadata *_metadata, uint32_t records)
{
	struct rlimit limit = { PMCPIN_RING_SIZE(records), PMCPIN_RING_SIZE(records) };

	REQUIRE(!geteuid(), "needs root");
	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &limit));
	ASSERT_EQ(0, use_capabilities(0));
}

TEST_F(pebs, ring_is_charged_to_memlock_until_its_file_is_closed)
{
	int first = device_open(), second = device_open(), status;
	struct pmcpin_ring *ring;

	limit_memory(_metadata, 1024);
	EXPECT_EQ(ENOMEM, device_map_ring(first, 2048) ? 0 : errno);
	ring = device_map_ring(first, 1024);
	ASSERT_NE(NULL, ring);
	ASSERT_EQ(0, munmap(ring, PMCPIN_RING_SIZE(1024)));
	EXPECT_EQ(ENOMEM, device_map_ring(second, SMALL_RING) ? 0 : errno);
	/* Another process of the user shares the limit. */
	if (!fork())
		_exit(!!device_map_ring(second, SMALL_RING));
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);

	ASSERT_EQ(0, close(first));
	EXPECT_NE(NULL, device_map_ring(second, 1024));
	ASSERT_EQ(0, use_capabilities(1ULL << CAP_IPC_LOCK));
	EXPECT_NE(NULL, device_map_ring(device_open(), 2048));
}

TEST_F(pebs, library_fits_the_ring_to_memlock_or_names_the_limit)
{
	const uint32_t period = PERIOD;
	struct pmcpin_sampling sampling = { sizeof(sampling), 2048, 0, 1, &period };
	struct sampler sampler = { { { .period = PERIOD } } };
	struct pmcpin_error why;

	limit_memory(_metadata, 1024);
	ASSERT_EQ(-ENOMEM, pmcpin_open_sampling(&sampler.set, "branches", &sampling, 0, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "RLIMIT_MEMLOCK", "ulimit -l"));
	ASSERT_TRUE(sampler_open(&sampler, 0));
	EXPECT_EQ(1024, sampler.ring->capacity);
	EXPECT_TRUE(sampler_samples(&sampler, turns_for(1000)));
	ASSERT_EQ(0, pmcpin_close(sampler.set));
	EXPECT_NE(NULL, device_map_ring(device_open(), 1024));
}

TEST_HARNESS_MAIN
