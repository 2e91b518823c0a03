// SPDX-License-Identifier: GPL-2.0
/* Living beside perf: who keeps whom out, what still works, and what is left behind. */
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/perf.h"
#include "lib/rdpmc.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/span.h"
#include "lib/tracepoint.h"
#include "lib/workload.h"

#define TURNS 10000
#define CALLS 50

FIXTURE(perf) {
	struct span span;
};

FIXTURE_SETUP(perf)
{
	REQUIRE_DEVICE();
	REQUIRE_PERF();
	REQUIRE_TWO_CPUS();
	REQUIRE(in_test_machine() || !device_nr_sets(), "another program has a set");
	ASSERT_EQ(0, plan_all(&self->span.plan, 0));
	ASSERT_EQ(0, cpu_pin(0));
}

FIXTURE_TEARDOWN_PARENT(perf)
{
	EXPECT_EQ(0, settings_restore());
}

/* Even a set of the last counter alone, which on Intel is fixed and has no reservation. */
static void expect_set_refused(struct __test_metadata *_metadata, const struct plan *plan)
{
	struct pmcpin_error why;
	struct pmcpin_set *set;

	ASSERT_EQ(-EBUSY, pmcpin_open_raw(&set, &plan->counters[plan->nr - 1], 1, 0, &why));
	EXPECT_EQ(PMCPIN_REASON_PMU_BUSY, why.reason);
	EXPECT_EQ(0, device_nr_sets());
}

TEST_F(perf, disabled_event_keeps_sets_out)
{
	struct perf_event_attr attr = perf_attr(general_event(EVENT_BRANCHES));
	int fd;

	REQUIRE_RESERVATION();
	attr.pinned = 0;
	attr.disabled = 1;
	fd = perf_open_attr(&attr);
	ASSERT_LE(0, fd);
	expect_set_refused(_metadata, &self->span.plan);
	close(fd);
	EXPECT_TRUE(action_other_set(NULL));
}

/* This is why the kernel's grant for a mapping never meets ours. */
TEST_F(perf, mapped_event_keeps_sets_out_and_keeps_its_rdpmc)
{
	REQUIRE_RESERVATION();
	REQUIRE_RDPMC_CLOSED();
	for (int turn = 0; turn < 2; turn++) {
		int fd = perf_open(general_event(EVENT_BRANCHES));
		struct perf_event_mmap_page *page =
			mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

		ASSERT_NE(MAP_FAILED, page);
		close(fd);
		expect_set_refused(_metadata, &self->span.plan);
		EXPECT_EQ(!page->cap_user_rdpmc, rdpmc_faults(PMCPIN_PMC(0)));
		munmap(page, getpagesize());

		EXPECT_TRUE(action_other_set(NULL));
		EXPECT_TRUE(rdpmc_faults(PMCPIN_PMC(0)));
	}
}

TEST_F(perf, set_of_any_one_counter_keeps_hardware_events_out)
{
	const struct plan *plan = &self->span.plan;

	for (unsigned int i = 0; i < plan->nr; i++) {
		struct perf_event_attr generic = { .disabled = 1, .exclude_kernel = 1 };
		struct pmcpin_set *set;

		ASSERT_EQ(0, pmcpin_open_raw(&set, &plan->counters[i], 1, PMCPIN_STOPPED, NULL));
		EXPECT_TRUE(perf_is_kept_off());
		if (!device_has(PMCPIN_FEATURE_STARVES_PERF))
			EXPECT_EQ(-EBUSY, perf_open_attr(&generic));
		ASSERT_EQ(0, pmcpin_close(set));
	}
	EXPECT_TRUE(perf_is_counting());
}

static int count_faults(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_PAGE_FAULTS,
		.exclude_kernel = 1,
	};

	return perf_open_attr(&attr);
}

static bool count_own_faults(int fd)
{
	size_t size = getpagesize();
	volatile char *pages =
		mmap(NULL, CALLS * size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t before = perf_read(fd);

	for (int i = 0; i < CALLS; i++)
		pages[i * size] = 1;
	/* The first run of this code may fault too. */
	return perf_read(fd) - before - CALLS < CALLS / 10;
}

TEST_F(perf, software_events_work_throughout)
{
	int early = count_faults(), late;

	ASSERT_TRUE(span_open(&self->span, 0, 0));
	late = count_faults();
	EXPECT_TRUE(count_own_faults(early));
	EXPECT_TRUE(count_own_faults(late));

	/* Now perf has a context to switch along with ours. */
	ASSERT_TRUE(span_action(&self->span, WHILE_ASLEEP, action_work, NULL));
	EXPECT_TRUE(span_is_exact(&self->span));

	ASSERT_EQ(0, pmcpin_close(self->span.set));
	EXPECT_TRUE(count_own_faults(early));
	EXPECT_TRUE(count_own_faults(late));
}

static uint64_t forks_seen(int fd)
{
	uint64_t before = perf_read(fd);

	return bystander_does(0, action_work, NULL) ? perf_read(fd) - before : 0;
}

/* The module has a probe of its own on this one. */
TEST_F(perf, tracepoints_work_throughout)
{
	char filter[32];
	int early, late;

	REQUIRE_TRACEPOINTS();
	snprintf(filter, sizeof(filter), "parent_pid == %d", getpid());
	early = tracepoint_count("sched/sched_process_fork", filter);
	ASSERT_TRUE(span_open(&self->span, 0, 0));
	late = tracepoint_count("sched/sched_process_fork", filter);
	EXPECT_EQ(1, forks_seen(early));
	EXPECT_EQ(1, forks_seen(late));

	ASSERT_TRUE(span_action(&self->span, WHILE_ASLEEP, action_work, NULL));
	EXPECT_TRUE(span_is_exact(&self->span));

	ASSERT_EQ(0, pmcpin_close(self->span.set));
	EXPECT_EQ(1, forks_seen(early));
	EXPECT_EQ(1, forks_seen(late));
}

/* Sets come to two CPUs, one of them overflowing every counter, and leave. */
static void expect_no_trace(struct __test_metadata *_metadata, struct span *span)
{
	struct snapshot *found = calloc(nr_cpus(), sizeof(*found));

	for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++)
		ASSERT_TRUE(registers_save(cpu, &found[cpu]));
	for (unsigned int i = 0; i < span->plan.nr; i++) {
		span->plan.counters[i].flags = PMCPIN_COUNT_PRESET;
		span->plan.counters[i].preset = span->plan.masks[i] - TURNS;
	}

	ASSERT_TRUE(span_open_plan(span, 0, 0));
	EXPECT_TRUE(plan_is_counting(&span->plan));
	EXPECT_TRUE(bystander_does(1, action_other_set, NULL));
	ASSERT_EQ(0, pmcpin_close(span->set));

	for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++)
		EXPECT_TRUE(registers_match(cpu, &found[cpu]));
	free(found);
}

TEST_F(perf, registers_are_as_perf_left_them_and_it_counts_exactly)
{
	REQUIRE_MSRS();
	for (unsigned int cpu = 2; cpu--;) {
		ASSERT_EQ(0, cpu_pin(cpu));
		ASSERT_TRUE(registers_use_by_perf());
	}
	expect_no_trace(_metadata, &self->span);
	for (unsigned int cpu = 0; cpu < 2; cpu++) {
		ASSERT_EQ(0, cpu_pin(cpu));
		EXPECT_TRUE(perf_is_counting());
		EXPECT_TRUE(registers_use_by_perf());
	}
}

/* Every other counter gets zero, the rest a value of their own. Nothing is enabled. */
static void mark_registers(struct __test_metadata *_metadata, unsigned int cpu)
{
	const struct pmu_registers *pmu = registers();
	/* There perf writes the global control as each of our leases begins and ends. */
	bool shared = device_has(PMCPIN_FEATURE_STARVES_PERF);

	for (unsigned int i = 0; i < pmu->nr; i++) {
		const struct counter_registers *counter = &pmu->counters[i];
		bool marked = (i + cpu) % 2;

		ASSERT_TRUE(register_update(cpu, counter->control, counter->field,
					    marked ? counter->running & ~counter->enable : 0));
		ASSERT_TRUE(register_update(cpu, counter->count, UINT64_MAX, marked ? 100 + i : 0));
		if (pmu->global && !shared)
			ASSERT_TRUE(register_update(cpu, pmu->global, counter->global,
						    marked ? counter->global : 0));
	}
}

TEST_F(perf, registers_are_as_a_tool_left_them)
{
	REQUIRE_DISRUPTIVE();
	REQUIRE_MSRS();
	mark_registers(_metadata, 0);
	mark_registers(_metadata, 1);
	expect_no_trace(_metadata, &self->span);
}

TEST_HARNESS_MAIN
