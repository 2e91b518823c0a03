// SPDX-License-Identifier: GPL-2.0
/* INFO describes each PMU as it is. Every counter that it lists counts, and no other. */
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/perf.h"
#include "lib/rdpmc.h"
#include "lib/refusal.h"
#include "lib/registers.h"
#include "lib/settings.h"

#define FULL   PMCPIN_FEATURE_FULL_WIDTH
#define GLOBAL PMCPIN_FEATURE_GLOBAL_CONTROL
#define V6     (FULL | GLOBAL | PMCPIN_FEATURE_STARVES_PERF)

#define AUX	PMCPIN_CORE_AUX
#define TOPDOWN (PMCPIN_CORE_TOPDOWN_1 | PMCPIN_CORE_TOPDOWN_2)

static const struct geometry {
	const char *name;
	unsigned int version, width; /* of general counters; fixed ones have 48 bits */
	uint64_t features;
	struct {
		uint32_t general, fixed, features;
	} cores[2];
} geometries[] = {
	{ "haswell", 3, 48, FULL | GLOBAL, { { 0xf, 0x7, AUX } } },
	{ "haswell-smt", 3, 48, FULL | GLOBAL, { { 0xf, 0x7, AUX | PMCPIN_CORE_SIBLING } } },
	{ "broadwell", 3, 48, FULL | GLOBAL, { { 0xff, 0x7, AUX } } },
	{ "skylake", 4, 48, FULL | GLOBAL, { { 0xf, 0x7, AUX } } },
	{ "skylake-tfa", 4, 48, FULL | GLOBAL, { { 0x7, 0x7, AUX | PMCPIN_CORE_TSX } } },
	{ "narrow", 4, 32, GLOBAL, { { 0xf, 0x7, AUX } } },
	{ "sapphirerapids", 5, 48, FULL | GLOBAL, { { 0xff, 0xf, AUX | TOPDOWN } } },
	{ "alderlake", 5, 48, FULL | GLOBAL, { { 0xff, 0xf, AUX | TOPDOWN }, { 0x3f, 0x7, AUX } } },
	{ "lunarlake", 6, 48, V6, { { 0x3ff, 0xf, AUX | TOPDOWN }, { 0xff, 0x77, AUX } } },
	{ "perfmon6", 6, 48, V6, { { 0x3df, 0x77 } } },
	{ "zen2", 1, 48, FULL, { { 0x3f, 0, PMCPIN_CORE_PAIRS } } },
	{ "zen4", 2, 48, FULL | GLOBAL, { { 0x3f, 0, PMCPIN_CORE_PAIRS } } },
};

FIXTURE(geometry) {
	struct pmcpin_info info;
};

FIXTURE_SETUP(geometry)
{
	struct plan plan;

	REQUIRE_DEVICE();
	ASSERT_EQ(0, plan_all(&plan, 0));
	ASSERT_EQ(0, device_info(&self->info));
}

FIXTURE_TEARDOWN(geometry)
{
}

TEST_F(geometry, info_agrees_with_the_model)
{
	const struct geometry *known = NULL;
	bool hybrid;

	REQUIRE_EMULATED();
	for (size_t i = 0; i < ARRAY_SIZE(geometries); i++) {
		if (machine_is(geometries[i].name))
			known = &geometries[i];
	}
	ASSERT_NE(NULL, known) TH_LOG("add this CPU to geometries[]");
	hybrid = known->cores[1].general;

	EXPECT_EQ(known->version, self->info.pmu_version);
	EXPECT_EQ(known->features | PMCPIN_FEATURE_HYPERVISOR, self->info.features);
	ASSERT_EQ(1 + hybrid, self->info.nr_core_types);
	for (unsigned int i = 0; i < self->info.nr_core_types; i++) {
		const struct pmcpin_core_info *core = &self->info.cores[i];

		EXPECT_EQ(hybrid ? PMCPIN_CPU_CORE + i : 0, core->type);
		EXPECT_EQ(known->cores[i].general, core->general);
		EXPECT_EQ(known->cores[i].fixed, core->fixed);
		EXPECT_EQ(known->cores[i].features, core->features);
		EXPECT_EQ(known->width, core->general_width);
		EXPECT_EQ(core->fixed ? 48 : 0, core->fixed_width);
		EXPECT_EQ(0, core->general_withheld);
		EXPECT_EQ(0, core->fixed_withheld);
	}
}

/* perf refuses a group that could never be on the PMU at once. */
static unsigned int nr_general_by_perf(void)
{
	struct perf_event_attr attr = perf_attr(general_event(EVENT_BRANCHES));
	int fds[PMCPIN_MAX_COUNTERS];
	unsigned int nr;

	attr.size = sizeof(attr);
	attr.pinned = 0;
	for (nr = 0; nr < ARRAY_SIZE(fds); nr++) {
		attr.disabled = !nr;
		fds[nr] = syscall(SYS_perf_event_open, &attr, 0, -1, nr ? fds[0] : -1, 0);
		if (fds[nr] < 0)
			break;
	}
	for (unsigned int i = nr; i--;)
		close(fds[i]);
	return nr;
}

/* An older perf may know less. What the module has beyond that, the next test makes count. */
TEST_F(geometry, module_finds_all_that_perf_does)
{
	REQUIRE_PERF();
	for (unsigned int i = 0; i < self->info.nr_core_types; i++) {
		const struct pmcpin_core_info *core = &self->info.cores[i];
		unsigned int ours = __builtin_popcount(core->general), perfs;
		bool slots = core->fixed & 1U << 3;
		char name[64];

		ASSERT_EQ(0, cpus_choose(core->type));
		perfs = nr_general_by_perf();
		perf_describes("caps/pmu_name", name, sizeof(name));
		note_figure("%s: family %u, model %#x, perfmon %u, general %#x, fixed %#x",
			    pmcpin_core_type_name(core->type), self->info.family, self->info.model,
			    self->info.pmu_version, core->general, core->fixed);
		note_figure("perf calls it '%s', and has %u general counters", name, perfs);
		EXPECT_LT(0, perfs);
		EXPECT_LE(perfs, ours + !!(core->features & PMCPIN_CORE_TSX));
		if (perf_describes("format/offcore_rsp", name, sizeof(name)))
			EXPECT_TRUE(core->features & PMCPIN_CORE_AUX);
		if (slots && perf_describes("events/topdown-retiring", name, sizeof(name)))
			EXPECT_TRUE(core->features & PMCPIN_CORE_TOPDOWN_1);
		if (slots && perf_describes("events/topdown-heavy-ops", name, sizeof(name)))
			EXPECT_TRUE(core->features & PMCPIN_CORE_TOPDOWN_2);
	}
}

TEST_F(geometry, all_counters_of_each_type_of_core_count_at_once)
{
	for (unsigned int i = 0; i < self->info.nr_core_types; i++) {
		const struct pmcpin_core_info *core = &self->info.cores[i];
		struct peer *owner;
		struct plan plan;
		int fd;

		ASSERT_EQ(0, cpus_choose(core->type));
		ASSERT_EQ(0, plan_whole_core(&plan, 0));
		EXPECT_EQ(__builtin_popcount(core->general & ~core->general_withheld) +
				  __builtin_popcount(core->fixed & ~core->fixed_withheld),
			  plan.nr);
		fd = detached_set(&plan, PMCPIN_NO_RDPMC, 0);
		owner = peer_new(NULL, PEER_THREAD);
		ASSERT_EQ(0, peer_attach(owner, fd));
		EXPECT_TRUE(work_is_counted(fd, &plan, owner));
		EXPECT_EQ(!rdpmc_faults(0), peer_has_grant(owner));
		close(fd);
	}
}

static bool is_absent(uint32_t ecx, uint32_t type, enum pmcpin_reason reason)
{
	const struct pmcpin_counter counter = { ecx, PMCPIN_COUNT_ON(type) };

	return events_are_refused(&counter, 1, PMCPIN_NO_RDPMC, -EINVAL, reason, 0);
}

TEST_F(geometry, holes_and_all_beyond_are_refused)
{
	const enum pmcpin_reason absent = PMCPIN_REASON_NO_COUNTER;

	for (unsigned int i = 0; i < self->info.nr_core_types; i++) {
		const struct pmcpin_core_info *core = &self->info.cores[i];
		uint32_t general = core->general | (core->features & PMCPIN_CORE_TSX ? 1U << 3 : 0);

		for (unsigned int n = 0; n < 32; n++) {
			if (!(general >> n & 1))
				EXPECT_TRUE(is_absent(PMCPIN_PMC(n), core->type, absent));
			if (!(core->fixed >> n & 1))
				EXPECT_TRUE(is_absent(PMCPIN_FIXED(n), core->type, absent));
		}
		if (!(core->features & PMCPIN_CORE_TOPDOWN_1))
			EXPECT_TRUE(is_absent(PMCPIN_METRICS, core->type, absent));
	}
}

TEST_F(geometry, absent_types_of_core_are_refused)
{
	uint32_t present = 0;

	for (unsigned int i = 0; i < self->info.nr_core_types; i++)
		present |= 1U << self->info.cores[i].type;
	for (uint32_t type = 1; type < 16; type++) {
		if (!(present >> type & 1))
			EXPECT_TRUE(is_absent(0, type, PMCPIN_REASON_NO_CORE_TYPE));
	}
}

/* On an unknown Intel model, offcore events would count by whatever was left in a register. */
TEST_F(geometry, auxiliary_events_need_known_registers)
{
	const bool intel = self->info.vendor == PMCPIN_VENDOR_INTEL;
	const bool unknown = intel && !(device_core().features & PMCPIN_CORE_AUX);
	struct pmcpin_counter counter = { .config = 0xc0, .aux = 1 };
	const int reason = unknown ? PMCPIN_REASON_AUX_UNKNOWN : PMCPIN_REASON_AUX_VALUE;

	EXPECT_TRUE(events_are_refused(&counter, 1, 0, unknown ? -EOPNOTSUPP : -EINVAL, reason, 0));
	counter.config = 0x012a;
	for (; unknown && counter.aux <= 1; counter.aux--)
		EXPECT_TRUE(events_are_refused(&counter, 1, 0, -EOPNOTSUPP,
					       PMCPIN_REASON_AUX_UNKNOWN, 0));
}

TEST_F(geometry, library_fills_the_counters_around_the_holes)
{
	char list[PMCPIN_MAX_COUNTERS * sizeof(",branches")] = "";
	struct pmcpin_error why;
	struct pmcpin_set *set;
	struct plan plan;

	ASSERT_EQ(0, plan_all(&plan, 0));
	plan.nr = plan.nr_general;
	for (unsigned int i = 0; i < plan.nr; i++) {
		plan.events[i] = general_event(EVENT_BRANCHES);
		strcat(list, ",branches");
	}
	ASSERT_EQ(0, pmcpin_open(&set, list + 1, 0, &why)) TH_LOG("%s", why.text);
	EXPECT_TRUE(plan_is_counting(&plan));
	ASSERT_EQ(0, pmcpin_close(set));
	EXPECT_TRUE(list_is_refused(strcat(list, ",branches") + 1, PMCPIN_REASON_NO_ROOM));
}

static void note_bad(const struct pmcpin_bad_event *event, void *bad)
{
	*(bool *)bad = event->err;
}

static bool list_takes(const struct pmcpin_cpu *cpu, uint64_t config, uint64_t aux)
{
	struct pmcpin_list *list;
	bool bad = false;
	char text[64];

	snprintf(text, sizeof(text), "cpu/config=%llu,config1=%llu/", (unsigned long long)config,
		 (unsigned long long)aux);
	if (pmcpin_list_new(&list, cpu, NULL))
		abort();
	pmcpin_list_skip_bad(list, 0, note_bad, &bad);
	if (pmcpin_list_add(list, text, NULL))
		abort();
	pmcpin_list_free(list);
	return !bad;
}

/* On some counter, or else only for a reason that depends on the node. */
static bool module_takes(struct pmcpin_set *set, uint64_t config, uint64_t aux)
{
	struct pmcpin_error why;

	for (unsigned int pmc = 0; pmc < 4; pmc++) {
		struct pmcpin_counter counter = { PMCPIN_PMC(pmc), .config = config, .aux = aux };

		if (!pmcpin_change_raw(set, &counter, 1, &why) ||
		    why.reason == PMCPIN_REASON_ABSENT)
			return true;
		/* It is told first, and none of its events has an auxiliary register. */
		if (why.reason == PMCPIN_REASON_SIBLING)
			return !aux;
	}
	return false;
}

TEST(a_list_refuses_what_the_module_refuses)
{
	static const uint64_t others[] = {
		0,	 0x100,	     0x200,	   0x500,      1 << 19,
		1 << 21, 1ULL << 32, 0xfULL << 32, 1ULL << 36, 1ULL << 40,
	};
	struct pmcpin_set *set;
	struct pmcpin_cpu *cpu;

	REQUIRE_DEVICE();
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, pmcpin_cpu_new(&cpu, NULL, NULL));
	REQUIRE(pmcpin_cpu_table(cpu), "needs a CPU with a table of events");
	ASSERT_EQ(0, pmcpin_open(&set, "branches", PMCPIN_STOPPED, NULL));
	for (uint64_t code = 1; code <= 0xff; code++) {
		for (size_t i = 0; i < 2 * ARRAY_SIZE(others); i++) {
			uint64_t config = code | others[i / 2], aux = i % 2;

			EXPECT_EQ(module_takes(set, config, aux), list_takes(cpu, config, aux))
			TH_LOG("%#llx, %d", (unsigned long long)config, (int)aux);
		}
	}
	pmcpin_close(set);
	pmcpin_cpu_free(cpu);
}

TEST_HARNESS_MAIN
