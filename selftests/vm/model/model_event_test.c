// SPDX-License-Identifier: GPL-2.0
/*
 * The PMU model's synthetic events: placement, auxiliary registers and topdown.
 */
#include <sys/ioctl.h>

#include "model.h"

#define ANYWHERE    0xffff
#define METRICS	    0x329
#define FIXED_USR   0x2ULL
#define COUNT_SLOTS (FIXED_USR << 4 * SLOTS)

/* What one turn of the workload adds. */
#define TURN_SLOTS	     392
#define TURN_RETIRING	     100
#define TURN_BAD_SPECULATION 59
#define TURN_FRONTEND	     98
#define TURN_BACKEND	     135
#define TURN_RECOVERIES	     4

/* What a core that has @width slots in each cycle leaves to the back end. */
#define TURN_LEFT(width) \
	(TURN_CYCLES * (width) - TURN_RETIRING - TURN_BAD_SPECULATION - TURN_FRONTEND)

static const uint64_t turn_metrics[8] = {
	TURN_RETIRING, TURN_BAD_SPECULATION, TURN_FRONTEND, TURN_BACKEND, 35, 25, 65, 66,
};

static const struct placed_event {
	enum core cores;
	uint64_t config;
	uint32_t counters;
	uint64_t per_turn;
} placed_events[] = {
	{ ANY_INTEL | ZEN, INSTRUCTIONS, ANYWHERE, TURN_INSTRUCTIONS },
	{ HSW | SKL, 0x01c0, 0x2, TURN_INSTRUCTIONS },
	{ HSW | LNC, 0x0148, 0x4, 5 * TURN_INSTRUCTIONS },
	{ SKL | GLC, 0x0148, 0xf, 5 * TURN_INSTRUCTIONS },
	{ HSW | SKL | COVES, 0x81d0, 0xf, 7 * TURN_INSTRUCTIONS },
	{ HSW | SKL | COVES, 0x01d3, 0xf, 7 * TURN_INSTRUCTIONS },
	{ ATOMS, 0x81d0, ANYWHERE, 7 * TURN_INSTRUCTIONS },
	{ COVES, 0x01a4, ANYWHERE, TURN_SLOTS },
	{ COVES, 0x04a4, 0x1, TURN_BAD_SPECULATION },
	{ ATOMS | FUTURE, 0x0073, ANYWHERE, TURN_BAD_SPECULATION },
	{ ATOMS, 0x0071, ANYWHERE, TURN_FRONTEND },
	{ GRT, 0x0074, ANYWHERE, TURN_LEFT(5) },
	{ SKT, 0x0074, ANYWHERE, TURN_LEFT(8) },
	{ GRT, 0x00c2, ANYWHERE, TURN_RETIRING },
	{ HSW | SKL | SKT | FUTURE, 0x019c, ANYWHERE, TURN_FRONTEND },
	{ SKT, 0x02a4, ANYWHERE, TURN_LEFT(8) },
	{ FUTURE, 0x02a4, ANYWHERE, TURN_BACKEND },
	{ HSW | SKL | SKT | FUTURE, 0x02c2, ANYWHERE, TURN_RETIRING },
	{ HSW | SKL, 0x010e, ANYWHERE, TURN_RETIRING + TURN_BAD_SPECULATION - 4 * TURN_RECOVERIES },
	{ HSW, 0x100030d, ANYWHERE, TURN_RECOVERIES },
	{ SKL, 0x010d, ANYWHERE, TURN_RECOVERIES },
	{ SKL, 0x100010d, ANYWHERE, TURN_RECOVERIES },
	{ COVES, 0x10ad, ANYWHERE, 2 * TURN_NEAR_TAKEN },
	{ COVES, 0x10401ad, ANYWHERE, TURN_RECOVERIES },
	{ ZEN4, 0xc1, ANYWHERE, TURN_RETIRING },
	{ ZEN4, 0x07aa, ANYWHERE, TURN_RETIRING + TURN_BAD_SPECULATION },
	{ ZEN4, 0x1000001a0, ANYWHERE, TURN_FRONTEND },
	{ ZEN4, 0x100001ea0, ANYWHERE, TURN_LEFT(6) - TURN_INSTRUCTIONS },
	{ ZEN4, 0x1000060a0, ANYWHERE, TURN_INSTRUCTIONS },
	/* Another generation's encoding counts nothing, nor does a part of one. */
	{ HSW, 0x010d, ANYWHERE, 0 },
	{ HSW, 0x030d, ANYWHERE, 0 },
	{ SKL, 0x100030d, ANYWHERE, 0 },
	{ COVES, 0x100d, ANYWHERE, 0 },
	{ ZEN2, 0x1000001a0, ANYWHERE, 0 },
	{ ZEN4, 0x01a0, ANYWHERE, 0 },
	/* The encodings of one type of core mean nothing on the other. */
	{ ATOMS, 0x02c4, ANYWHERE, 0 },
	{ NOT_ATOMS, 0xf9c4, ANYWHERE, 0 },
};

static const struct aux_event {
	enum core cores;
	uint64_t config;
	uint32_t counters;
	uint32_t msr;
	uint64_t valid;
} aux_events[] = {
	{ HSW | SKL, 0x01b7, ANYWHERE, 0x1a6, 0x3fffff8fff },
	{ HSW | SKL, 0x01bb, ANYWHERE, 0x1a7, 0x3fffff8fff },
	{ HSW | SKL, 0x01cd, 0, 0x3f6, 0xffff },
	{ SKL, 0x01c6, ANYWHERE, 0x3f7, 0x7fff17 },
	{ GLC, 0x012a, 0xf, 0x1a6, 0x3fffffffff },
	{ GLC, 0x012b, 0xf, 0x1a7, 0x3fffffffff },
	{ GLC, 0x01cd, 0xfe, 0x3f6, 0xffff },
	{ GLC, 0x01c6, ANYWHERE, 0x3f7, 0x7fff1f },
	{ LNC, 0x012a, ANYWHERE, 0x1a6, 0xfffffffffff },
	{ LNC, 0x012b, ANYWHERE, 0x1a7, 0xfffffffffff },
	{ LNC, 0x01cd, 0x3fc, 0x3f6, 0xffff },
	{ LNC, 0x03c6, ANYWHERE, 0x3f7, 0x7fff1f },
	{ GRT, 0x01b7, ANYWHERE, 0x1a6, 0x8003f03fffffffff },
	{ GRT, 0x02b7, ANYWHERE, 0x1a7, 0x3f03fffffffff },
	{ SKT, 0x01b7, ANYWHERE, 0x1a6, 0x800ff3ffffffffff },
	{ SKT, 0x02b7, ANYWHERE, 0x1a7, 0xff3ffffffffff },
	{ ATOMS, 0x05d0, 0x3, 0x3f6, 0xffff },
	{ SKT, 0x0127, ANYWHERE, 0x1328, UINT64_MAX },
	{ SKT, 0x0227, ANYWHERE, 0x1329, UINT64_MAX },
};

/* @config counts @want in each turn on @counters, and nothing on the others. */
static void expect_placement(struct __test_metadata *_metadata, uint64_t config, uint32_t counters,
			     uint64_t want)
{
	EXPECT_TRUE(enable_all());
	if (cpu->tfa)
		EXPECT_TRUE(change_msr(0x10f, 1));
	for (int i = 0; i < MAX_COUNTERS; i++) {
		if (!has_general(i))
			continue;
		EXPECT_EQ(counters & 1 << i ? want : 0, general_per_turn(i, config))
		TH_LOG("event %#lx, counter %d", config, i);
	}
	restore_msrs();
}

static void expect_perf_count(struct __test_metadata *_metadata, uint64_t config, uint64_t aux,
			      uint64_t want)
{
	struct perf_event_attr attr = raw_event(config, USER);
	int fd;

	attr.config1 = aux;
	fd = open_event(attr);
	EXPECT_EQ(1000 * want, perf_count_net(fd, 1000)) TH_LOG("event %#lx, file %d", config, fd);
	close(fd);
}

TEST_F(model, events_count_only_on_their_counters)
{
	REQUIRE_COUNTING();

	for (size_t i = 0; i < ARRAY_SIZE(placed_events); i++) {
		const struct placed_event *e = &placed_events[i];

		if (!(e->cores & cpu->core))
			continue;
		expect_placement(_metadata, e->config, e->counters, e->per_turn);
		expect_perf_count(_metadata, e->config, 0, e->per_turn);
	}
	/* By MSR alone: without a hybrid CPU, Linux 6.12 drops the second unit mask. */
	if (cpu->core == FUTURE)
		expect_placement(_metadata, 0x11c4 | 1ULL << 40, ANYWHERE, 5);
}

TEST_F(model, auxiliary_registers_scale_their_events)
{
	REQUIRE_COUNTING();

	for (size_t i = 0; i < ARRAY_SIZE(aux_events); i++) {
		const struct aux_event *e = &aux_events[i];
		int first = -1;

		if (!(e->cores & cpu->core))
			continue;
		EXPECT_EQ(e->valid, writable_bits(e->msr));
		EXPECT_TRUE(change_msr(e->msr, 0x211));
		expect_placement(_metadata, e->config, e->counters, 19 * TURN_INSTRUCTIONS);
		/* Linux 6.12 would put Golden Cove's load latency on counter 0. */
		if (e->counters == 0xfe)
			first = open_event(raw_event(0xc4, USER));
		expect_perf_count(_metadata, e->config, 0x104,
				  e->counters ? 5 * TURN_INSTRUCTIONS : 0);
		close(first);
	}
	EXPECT_EQ(!!(cpu->core & (SKL | COVES)), msr_exists(0x3f7));
	EXPECT_EQ(!(cpu->core & (FUTURE | ZEN)), msr_exists(0x1a6));
}

TEST_F(model, fixed_counters_have_their_events)
{
	const uint64_t want[] = { TURN_INSTRUCTIONS, TURN_CYCLES,	   2 * TURN_INSTRUCTIONS,
				  TURN_SLOTS,	     TURN_BAD_SPECULATION, TURN_FRONTEND,
				  TURN_RETIRING };

	REQUIRE(cpu->fixed && !cpu->dead, "no fixed counter counts");

	EXPECT_TRUE(enable_all() && change_msr(FIXED_CTRL, 0));
	for (size_t i = 0; i < ARRAY_SIZE(want); i++) {
		if (has_fixed(i))
			EXPECT_EQ(want[i],
				  per_turn(FIXED_COUNT + i, FIXED_CTRL, FIXED_USR << 4 * i));
	}
	restore_msrs();
}

/* The metrics of the workload, if the slots counter held @times as much as it should. */
static uint64_t shares(int times)
{
	uint64_t slots = times * TURN_SLOTS, metrics = 0;

	for (int i = 0; i < 8; i++)
		metrics |= (255 * turn_metrics[i] + slots / 2) / slots << 8 * i;
	return metrics;
}

static uint64_t metrics_from(uint64_t slots, long turns)
{
	write_msr(FIXED_COUNT + SLOTS, slots);
	write_msr(METRICS, 0);
	run_with(FIXED_CTRL, COUNT_SLOTS, turns);
	return msr_value(METRICS);
}

TEST_F(model, metrics_are_shares_of_the_slots_counter)
{
	const long turns = 100000;

	if (!has_fixed(SLOTS)) {
		EXPECT_FALSE(write_msr(METRICS, 0));
		return;
	}
	EXPECT_TRUE(enable_all() && change_msr(FIXED_CTRL, 0));
	EXPECT_EQ(shares(1), metrics_from(0, turns));
	EXPECT_EQ(shares(2), metrics_from(turns * TURN_SLOTS, turns));

	/* Restored after the slots they hold, and before the slots they are lost. */
	EXPECT_TRUE(write_msr(FIXED_COUNT + SLOTS, 1 << 20) && write_msr(METRICS, shares(1)));
	EXPECT_EQ(shares(1), msr_value(METRICS));
	EXPECT_TRUE(write_msr(FIXED_COUNT + SLOTS, 0) && write_msr(METRICS, shares(1)));
	EXPECT_TRUE(write_msr(FIXED_COUNT + SLOTS, 1 << 20));
	EXPECT_EQ(0, msr_value(METRICS));

	EXPECT_TRUE(write_msr(cpu->global_ctrl, all_enables() & ~ENABLE_METRICS));
	EXPECT_EQ(0, metrics_from(0, turns));
	restore_msrs();
}

TEST_F(model, perf_reads_the_metrics)
{
	const uint64_t turns = 100000;
	struct perf_event_attr attr = raw_event(0x0400, USER);
	uint64_t counts[2 + 8]; /* their number, the slots, the metrics */
	int leader;

	if (!has_fixed(SLOTS)) {
		EXPECT_NE(0, access("/sys/devices/cpu/events/slots", F_OK));
		return;
	}
	attr.read_format = PERF_FORMAT_GROUP;
	attr.disabled = 1;
	leader = open_event(attr);
	for (int i = 0; i < 8; i++) {
		attr = raw_event(0x8000 + (i << 8), USER);
		attr.pinned = 0;
		ASSERT_LE(0, syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0));
	}
	ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
	workload(turns / 2);
	usleep(1000); /* perf saves and restores them */
	workload(turns / 2);
	ASSERT_EQ(sizeof(counts), read(leader, counts, sizeof(counts)));

	EXPECT_EQ(TURN_SLOTS, counts[1] / turns);
	for (int i = 0; i < 8; i++)
		EXPECT_GE(counts[1] / 255, labs((long)(counts[2 + i] - turns * turn_metrics[i])));
}

TEST_HARNESS_MAIN
