// SPDX-License-Identifier: GPL-2.0
/*
 * Events that count by an auxiliary register: offcore response, front end and load latency.
 * On silicon the last two may not run beside others, so there the plans have the offcore registers
 * alone, the work misses the caches, and perf says what it counts. legal_counters_test counts
 * by the other registers.
 */
#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/described.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/perf.h"
#include "lib/refusal.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/span.h"
#include "lib/workload.h"

#define TURNS	 10000
#define MAX_USES 5

#define OFFCORE_0 0x1a6
#define OFFCORE_1 0x1a7
#define LATENCY	  0x3f6
#define FRONTEND  0x3f7
#define SNOOP_0	  0x1328
#define SNOOP_1	  0x1329

#define LOAD_LATENCY 0x01cd
#define ATOM_LATENCY 0x05d0

/* Demand loads, and demand reads for ownership, with any response. The work has 3 to 1. */
#define OFFCORE_LOADS  0x10001
#define OFFCORE_STORES 0x10002

/* A prefetch may forestall a miss. With 1% for any count, that is far less than those differ. */
#define OFFCORE_PERCENT 9

#define ANY_VALUE 3 /* valid in each register */

/* A register, an event that goes by it, and a counter that can count that. */
struct use {
	uint32_t msr;
	uint16_t config;
	unsigned int pmc;
};

/* Cores differ in which of these they have. The library's tables tell, without the module's. */
static const struct use known_uses[] = {
	{ OFFCORE_0, 0x01b7 }, { OFFCORE_0, 0x012a }, { OFFCORE_1, 0x01bb },
	{ OFFCORE_1, 0x02b7 }, { OFFCORE_1, 0x012b }, { LATENCY, LOAD_LATENCY },
	{ FRONTEND, 0x01c6 },  { FRONTEND, 0x03c6 },  { SNOOP_0, 0x0127 },
	{ SNOOP_1, 0x0227 },
};

/* The general counters that can count @config by a register. */
static uint32_t counters_for(uint16_t config, uint32_t list_flags)
{
	struct pmcpin_event event;
	char text[64];

	snprintf(text, sizeof(text), "%s/config=%#x,config1=%d/", pmcpin_core_type_name(cpu_type()),
		 config, ANY_VALUE);
	return is_described(text, list_flags, &event) ? event.general : 0;
}

static unsigned int find_uses(struct use *uses)
{
	uint32_t free = device_common_core().general & ~device_core().general_withheld;
	unsigned int nr = 0;

	for (size_t i = 0; i < ARRAY_SIZE(known_uses) && nr < MAX_USES; i++) {
		uint32_t counters = counters_for(known_uses[i].config, 0) & free;

		if (!counters)
			continue;
		uses[nr] = known_uses[i];
		uses[nr].pmc = __builtin_ctz(counters);
		free &= ~(1U << uses[nr++].pmc);
	}
	return nr;
}

/* Two plans with the same registers, and different values. */
FIXTURE(aux) {
	struct use uses[MAX_USES];
	unsigned int nr_uses;
	struct event events[2][MAX_USES];
	struct span span;
	struct plan competitor;
};

/* Returns false if perf cannot say what it counts. */
static bool add_use(struct plan *plan, const struct use *use, struct event *event, unsigned int n)
{
	uint64_t value = emulated() ? ANY_VALUE + n % 5 : n % 2 ? OFFCORE_STORES : OFFCORE_LOADS;

	*event = aux_event(use->config, value);
	plan_add_general(plan, use->pmc, event, value);
	if (emulated())
		return true;
	event->name = n % 2 ? "offcore stores" : "offcore loads";
	event->percent = OFFCORE_PERCENT;
	event->work = workload_misses;
	return perf_calibrate(event, value);
}

FIXTURE_SETUP(aux)
{
	REQUIRE_DEVICE();
	REQUIRE(device_core().features & PMCPIN_CORE_AUX, "needs auxiliary registers");
	REQUIRE_PERF();
	REQUIRE_TWO_CPUS();
	ASSERT_EQ(0, cpu_pin(0));
	self->nr_uses = find_uses(self->uses);
	REQUIRE(emulated() || self->uses[1].msr == OFFCORE_1, "needs two offcore registers");

	for (unsigned int i = 0; i < (emulated() ? self->nr_uses : 2); i++) {
		bool known = add_use(&self->span.plan, &self->uses[i], &self->events[0][i], i);

		known &= add_use(&self->competitor, &self->uses[i], &self->events[1][i], i + 3);
		REQUIRE(known, "perf's counts of offcore responses do not repeat");
		REQUIRE(emulated() || self->events[0][i].per_turn != self->events[1][i].per_turn,
			"perf counts loads and stores alike");
	}
}

FIXTURE_TEARDOWN_PARENT(aux)
{
	EXPECT_EQ(0, settings_restore());
}

/* Else the other tests would leave one out. The model faults on those that a core lacks. */
TEST_F(aux, tables_have_an_event_for_each_register)
{
	REQUIRE_EMULATED();
	for (size_t i = 0; i < ARRAY_SIZE(known_uses); i++) {
		uint32_t msr = known_uses[i].msr;
		bool used = false;

		for (unsigned int n = 0; n < self->nr_uses; n++)
			used |= self->uses[n].msr == msr;
		if (msr != LATENCY)
			EXPECT_EQ(register_value(0, msr) != UINT64_MAX, used) TH_LOG("%#x", msr);
	}
}

TEST_F(aux, each_thread_counts_by_its_own_values)
{
	ASSERT_TRUE(span_open_plan(&self->span, 0, 0));
	for (unsigned int i = 0; i < self->span.plan.nr; i++)
		EXPECT_EQ(self->span.plan.counters[i].aux,
			  pmcpin_page(self->span.set)->counters[i].aux);
	EXPECT_TRUE(span_survives_competitors(&self->span, action_plan, &self->competitor));
	EXPECT_TRUE(span_survives_competitors(&self->span, action_other_set, NULL));
	for (unsigned int i = 0; i < 2; i++)
		note_figure("MSR %#x with %#llx counts %lu, where %u are due", self->uses[i].msr,
			    self->span.plan.counters[i].aux, self->span.seen[i],
			    SPAN_TURNS * self->events[0][i].per_turn);
}

TEST_F(aux, change_of_the_values_alone_takes_effect)
{
	ASSERT_TRUE(span_open_plan(&self->span, 1, 0));
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, pmcpin_change_raw(self->span.set, self->competitor.counters,
				       self->competitor.nr, NULL));
	EXPECT_TRUE(plan_is_counting(&self->competitor));
	ASSERT_EQ(0, cpu_pin(1));
	EXPECT_TRUE(plan_is_counting(&self->competitor));
}

TEST_F_TIMEOUT(aux, values_come_back_after_suspend, 120)
{
	REQUIRE_SUSPEND();
	ASSERT_TRUE(span_open_plan(&self->span, 0, 0));
	/* The thread that suspends is moved to the boot CPU, which is a P-core. */
	if (cpu_type() == PMCPIN_CPU_ATOM)
		ASSERT_EQ(0, pmcpin_stop(self->span.set));
	ASSERT_EQ(0, suspend_machine());
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, pmcpin_start(self->span.set));
	EXPECT_TRUE(span_survives_competitors(&self->span, action_work, NULL));
}

TEST_F(aux, whole_cpu_counts_by_them)
{
	struct peer *worker = peer_new(NULL, PEER_THREAD);
	int fd;

	REQUIRE_IDLE_CPU(1);
	ASSERT_EQ(0, peer_pin(worker, 1));
	fd = detached_cpu_set(&self->competitor, 0, 1U << 1);
	EXPECT_TRUE(work_is_counted(fd, &self->competitor, worker));
}

TEST_F(aux, registers_are_put_back_as_found)
{
	REQUIRE_MSR_WRITES();
	for (unsigned int i = 0; i < self->competitor.nr; i++)
		ASSERT_EQ(0, msr_change(cpu_number(0), self->uses[i].msr, i % 2 ? 0 : 2));
	ASSERT_TRUE(action_plan(&self->competitor));
	for (unsigned int i = 0; i < self->competitor.nr; i++)
		EXPECT_EQ(i % 2 ? 0 : 2, register_value(0, self->uses[i].msr));
}

/* Not by the value that perf has just left in the register. */
TEST_F(aux, named_event_counts_as_perf_does)
{
	struct plan *plan = &self->span.plan;
	struct perf_event_attr attr = perf_attr(plan->events[0]);
	struct pmcpin_error why;
	struct pmcpin_set *set;
	char list[96];

	attr.config1 = plan->counters[0].aux;
	snprintf(list, sizeof(list), "%s/config=%#llx,offcore_rsp=%#llx/@pmc%u",
		 pmcpin_core_type_name(cpu_type()), attr.config, attr.config1, self->uses[0].pmc);
	ASSERT_EQ(0, pmcpin_open(&set, list, 0, &why)) TH_LOG("%s", why.text);
	plan->nr = 1;
	EXPECT_TRUE(plan_is_counting(plan));
	ASSERT_EQ(0, pmcpin_close(set));

	/* On silicon the event's counts have come from perf. */
	if (emulated())
		EXPECT_TRUE(perf_counts_work(perf_open_attr(&attr), plan->events[0]));
}

TEST_F(aux, write_by_a_tool_is_reported_and_repaired)
{
	struct span *span = &self->span;

	REQUIRE_MSR_WRITES();
	for (unsigned int i = 0; i < span->plan.nr; i++)
		ASSERT_TRUE(register_update(0, self->uses[i].msr, 0, 0));
	ASSERT_TRUE(span_open_plan(span, 0, 0));

	/* The second time round, another set overwrites the evidence. */
	for (unsigned int i = 0; i < 2 * span->plan.nr; i++) {
		ASSERT_EQ(0, msr_change(cpu_number(0), self->uses[i / 2].msr, 1));
		if (i % 2)
			ASSERT_TRUE(bystander_does(0, action_plan, &self->competitor));
		EXPECT_EQ(PMCPIN_DISTURBED_SELECTOR, disturbance_of(pmcpin_fd(span->set)));
		ASSERT_EQ(0, pmcpin_reset(span->set));
		EXPECT_TRUE(plan_is_counting(&span->plan));
	}
}

#define REQUIRE_SPARE_COUNTER()                                                       \
	do {                                                                          \
		REQUIRE_MSR_WRITES();                                                 \
		REQUIRE(last_counter() > self->uses[1].pmc, "needs a third counter"); \
	} while (0)

static unsigned int last_counter(void)
{
	return 31 - __builtin_clz(device_core().general & ~device_core().general_withheld);
}

/* On the last general counter, which the plans leave free. */
static bool start_other_user(const struct use *use, unsigned int cpu)
{
	const struct counter_registers *last = registers_of(PMCPIN_PMC(last_counter()));

	return register_update(cpu, use->msr, UINT64_MAX, 1) &&
	       register_update(cpu, last->control, UINT64_MAX,
			       (last->running & ~0xffffULL) | use->config);
}

TEST_F(aux, register_of_another_users_counter_is_withheld)
{
	struct plan *plan = &self->span.plan, second = { 0 };

	REQUIRE_SPARE_COUNTER();
	ASSERT_TRUE(start_other_user(&self->uses[0], 0));
	EXPECT_TRUE(events_are_refused(plan->counters, 2, 0, -EBUSY, PMCPIN_REASON_WITHHELD, 0));
	plan_add_general(&second, self->uses[0].pmc, plan->events[1], plan->counters[1].aux);
	EXPECT_TRUE(action_plan(&second));
	EXPECT_EQ(1, register_value(0, self->uses[0].msr));

	ASSERT_EQ(0, settings_restore());
	EXPECT_TRUE(action_plan(plan));
}

TEST_F(aux, other_users_register_met_on_another_cpu_is_reported)
{
	struct span *span = &self->span;

	REQUIRE_SPARE_COUNTER();
	/* There the first set looks at every CPU, and would be refused. */
	if (device_has(PMCPIN_FEATURE_STARVES_PERF))
		detached_set(&self->competitor, 0, 0);
	ASSERT_TRUE(start_other_user(&self->uses[0], 1));
	ASSERT_TRUE(span_open_plan(span, 0, 0));
	ASSERT_EQ(0, cpu_pin(1));
	EXPECT_EQ(PMCPIN_DISTURBED_WITHHELD, pmcpin_page(span->set)->disturbed);
	EXPECT_EQ(1, register_value(1, self->uses[0].msr));
	ASSERT_EQ(0, pmcpin_close(span->set));
	EXPECT_EQ(1, register_value(1, self->uses[0].msr));

	ASSERT_EQ(0, settings_restore());
	EXPECT_TRUE(action_plan(&span->plan));
}

static bool value_is_refused(struct pmcpin_counter counter, uint64_t value)
{
	counter.aux = value;
	return events_are_refused(&counter, 1, 0, -EINVAL, PMCPIN_REASON_AUX_VALUE, 0);
}

/* The register itself is the reference. A write that faulted in the module would fail the boot. */
TEST_F(aux, values_that_a_register_does_not_take_are_refused)
{
	REQUIRE_MSR_WRITES();
	for (const struct use *use = self->uses; use < self->uses + self->nr_uses; use++) {
		const struct pmcpin_counter counter = { PMCPIN_PMC(use->pmc),
							.config = use->config };
		uint64_t taken = 0;

		EXPECT_TRUE(value_is_refused(counter, 0));
		ASSERT_EQ(0, msr_change(cpu_number(0), use->msr, ANY_VALUE));
		for (int bit = 0; bit < 64; bit++) {
			uint64_t value = ANY_VALUE | 1ULL << bit;

			if (!msr_change(cpu_number(0), use->msr, value))
				taken |= value;
			else
				EXPECT_TRUE(value_is_refused(counter, value)) TH_LOG("bit %d", bit);
		}
		note_figure("MSR %#x takes the bits %#lx", use->msr, taken);
	}
}

TEST_F(aux, value_for_any_other_event_is_refused)
{
	struct plan plain;

	ASSERT_EQ(0, plan_all(&plain, 0));
	EXPECT_TRUE(value_is_refused(plain.counters[0], 1));
	EXPECT_TRUE(value_is_refused(plain.counters[plain.nr - 1], 1));
}

TEST_F(aux, events_share_a_register_only_with_one_value)
{
	struct plan *plan = &self->competitor;

	REQUIRE(emulated() || counters_for(self->uses[0].config, 0) >> self->uses[1].pmc & 1,
		"each register has its own counter");
	plan->nr = 1;
	plan_add_general(plan, self->uses[1].pmc, plan->events[0], plan->counters[0].aux);
	EXPECT_TRUE(action_plan(plan));
	plan->counters[1].aux++;
	EXPECT_TRUE(events_are_refused(plan->counters, 2, 0, -EINVAL, PMCPIN_REASON_AUX_SHARED, 1));
}

TEST_F(aux, load_latency_needs_pebs_on_atoms_and_before_version_5)
{
	const bool atom = self->uses[1].config == 0x02b7;
	const uint16_t config = atom ? ATOM_LATENCY : LOAD_LATENCY;
	const uint32_t counters = counters_for(config, PMCPIN_LIST_SAMPLED) & device_core().general;
	struct pmcpin_counter latency = { .config = config, .aux = 4 };
	struct pmcpin_error why;
	struct pmcpin_set *set;

	REQUIRE(counters || emulated(), "needs a load-latency event");
	ASSERT_NE(0, counters);
	latency.ecx = PMCPIN_PMC(__builtin_ctz(counters));
	if (atom || cpu_perfmon_version() < 5) {
		EXPECT_TRUE(events_are_refused(&latency, 1, 0, -EOPNOTSUPP,
					       PMCPIN_REASON_NEEDS_PEBS, 0));
		return;
	}
	EXPECT_EQ(LATENCY, self->uses[2].msr);
	EXPECT_TRUE(action_plan(&self->competitor));
	EXPECT_EQ(0, pmcpin_open_raw(&set, &latency, 1, 0, &why)) TH_LOG("%s", why.text);
}

TEST_HARNESS_MAIN
