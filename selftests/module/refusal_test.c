// SPDX-License-Identifier: GPL-2.0
/* Each refusal has its own reason, names the cause and the cure, and changes nothing. */
#include <cpuid.h>
#include <pmcpin.h>
#include <pthread.h>

#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/device.h"
#include "lib/module.h"
#include "lib/perf.h"
#include "lib/plan.h"
#include "lib/rdpmc.h"
#include "lib/refusal.h"
#include "lib/settings.h"
#include "lib/workload.h"

#define TURNS 10000

struct refusal {
	int error;
	int reason;
	int index;
	const char *cause, *cure;
};

/* A request, from a list or else from encodings, and what came of it. */
struct attempt {
	const char *list;
	const struct pmcpin_counter *counters;
	unsigned int nr;

	int error;
	struct pmcpin_error why;
	struct pmcpin_set *set;
	bool gained_rdpmc;
};

static void *try_open(void *argument)
{
	struct attempt *a = argument;
	bool faulted = rdpmc_faults(0);

	if (a->list)
		a->error = pmcpin_open(&a->set, a->list, 0, &a->why);
	else
		a->error = pmcpin_open_raw(&a->set, a->counters, a->nr, 0, &a->why);
	a->gained_rdpmc = pmcpin_can_rdpmc() || faulted != rdpmc_faults(0);
	return NULL;
}

static void try_change(struct attempt *a, struct pmcpin_set *set)
{
	if (a->list)
		a->error = pmcpin_change(set, a->list, &a->why);
	else
		a->error = pmcpin_change_raw(set, a->counters, a->nr, &a->why);
}

struct scene {
	struct pmcpin_set *set; /* this thread's, if any; another thread then tries the open */
	bool change;		/* try to change @set instead */
	struct pmcpin_counter good;
};

static void expect_refusal(struct __test_metadata *_metadata, const struct scene *scene,
			   struct attempt a, struct refusal expected)
{
	int files = nr_open_files(), mappings = nr_device_mappings(), sets = device_nr_sets();
	pthread_t thread;

	if (scene->change) {
		try_change(&a, scene->set);
	} else if (scene->set) {
		ASSERT_EQ(0, pthread_create(&thread, NULL, try_open, &a));
		ASSERT_EQ(0, pthread_join(thread, NULL));
	} else {
		try_open(&a);
	}

	ASSERT_EQ(expected.error, a.error) TH_LOG("%s", a.why.text);
	EXPECT_EQ(expected.reason, a.why.reason);
	EXPECT_EQ(expected.index, a.why.index);
	EXPECT_TRUE(gives_cause_and_cure(a.why.text, expected.cause, expected.cure));

	EXPECT_EQ(NULL, a.set);
	EXPECT_FALSE(a.gained_rdpmc);
	EXPECT_EQ(files, nr_open_files());
	EXPECT_EQ(mappings, nr_device_mappings());
	EXPECT_EQ(sets, device_nr_sets());
}

/* Bad events. Each request starts with a good one, which must not take effect either. */
FIXTURE(events) {
	struct pmcpin_core_info core;
	struct plan existing, request;
	struct scene scene;
};

FIXTURE_VARIANT(events) {
	bool has_set;
	bool change;
};

FIXTURE_VARIANT_ADD(events, first_open) { .has_set = false };
FIXTURE_VARIANT_ADD(events, open_beside_a_set) { .has_set = true };
FIXTURE_VARIANT_ADD(events, change) { .has_set = true, .change = true };

FIXTURE_SETUP(events)
{
	REQUIRE_DEVICE();
	self->core = device_core();
	ASSERT_EQ(0, plan_all(&self->request, EVENT_BRANCHES));
	ASSERT_EQ(0, plan_all(&self->existing, EVENT_INSTRUCTIONS));
	self->scene.good = self->request.counters[0];
	self->scene.change = variant->change;
	if (variant->has_set) {
		ASSERT_EQ(0, plan_open(&self->existing, &self->scene.set, 0));
		workload(TURNS);
	}
}

FIXTURE_TEARDOWN(events)
{
	uint64_t values[PMCPIN_MAX_COUNTERS] = { 0 };

	if (self->scene.set) {
		EXPECT_EQ(self->existing.nr, pmcpin_count(self->scene.set));
		EXPECT_EQ(0, pmcpin_read(self->scene.set, values, ARRAY_SIZE(values)));
		EXPECT_LE(TURNS * self->existing.events[0]->per_turn, values[0]);
		EXPECT_TRUE(plan_is_counting(&self->existing));
		EXPECT_EQ(0, pmcpin_close(self->scene.set));
	}
	EXPECT_TRUE(perf_is_forbidden() || perf_is_counting());
}

/* As a list if there is one, else as the good event and then @bad. */
static void refuse_second(struct __test_metadata *_metadata, const struct scene *scene,
			  const char *list, struct pmcpin_counter bad, struct refusal expected)
{
	struct pmcpin_counter counters[] = { scene->good, bad };
	struct attempt attempt = { .list = list, .counters = counters, .nr = 2 };

	expected.error = -EINVAL;
	expected.index = 1;
	expect_refusal(_metadata, scene, attempt, expected);
}

TEST_F(events, absent_counter_is_refused)
{
	const struct pmcpin_core_info *core = &self->core;
	/* PMC3 is missing from the mask, but has a reason of its own. */
	const uint32_t tsx = core->features & PMCPIN_CORE_TSX ? 1U << 3 : 0;
	const unsigned int general = __builtin_ctz(~(core->general | tsx));
	const unsigned int fixed = __builtin_ctz(~core->fixed);
	const uint32_t absent[] = { PMCPIN_PMC(general),
				    PMCPIN_FIXED(fixed),
				    PMCPIN_PMC(32),
				    PMCPIN_FIXED(32),
				    PMCPIN_METRICS + !!(core->features & PMCPIN_CORE_TOPDOWN_1),
				    1U << 31 };
	struct refusal refusal = { .reason = PMCPIN_REASON_NO_COUNTER,
				   .cause = "has no counter",
				   .cure = "choose from pmc" };
	struct pmcpin_counter bad = { 0 };
	char list[64];

	for (size_t i = 0; i < ARRAY_SIZE(absent); i++) {
		bad.ecx = absent[i];
		refuse_second(_metadata, &self->scene, NULL, bad, refusal);
	}
	snprintf(list, sizeof(list), "branches,instructions@pmc%u", general);
	refuse_second(_metadata, &self->scene, list, bad, refusal);
}

TEST_F(events, two_events_on_one_counter_are_refused)
{
	struct refusal refusal = { .reason = PMCPIN_REASON_COUNTER_TWICE,
				   .cause = "both on pmc",
				   .cure = "a counter of its own" };
	struct pmcpin_counter bad = self->request.counters[1];
	char list[64];

	bad.ecx = self->request.counters[0].ecx;
	refuse_second(_metadata, &self->scene, NULL, bad, refusal);
	snprintf(list, sizeof(list), "branches@pmc%u,instructions@pmc%u", bad.ecx, bad.ecx);
	refuse_second(_metadata, &self->scene, list, bad, refusal);
}

/*
 * Event, unit mask, edge, invert and counter mask. AMD has four more bits of event, and
 * Intel's CPUID may offer a second unit mask and a test for equality.
 */
static uint64_t allowed_bits(void)
{
	unsigned int eax, ebx = 0, ecx, edx;

	if (!__builtin_cpu_is("intel"))
		return 0xfff84ffff;
	__get_cpuid_count(0x23, 0, &eax, &ebx, &ecx, &edx);
	return 0xff84ffff | (ebx & 1 ? 0xffULL << 40 : 0) | (ebx & 2 ? 1ULL << 36 : 0);
}

TEST_F(events, each_forbidden_selector_bit_is_refused)
{
	const struct pmcpin_counter good = self->request.counters[1];
	char cause[32], cure[32], list[64];
	struct refusal refusal = { .reason = PMCPIN_REASON_CONFIG, .cause = cause, .cure = cure };

	ASSERT_EQ(allowed_bits(), self->core.config_bits);
	snprintf(cure, sizeof(cure), "use %#llx", good.config);
	for (int bit = 0; bit < 64; bit++) {
		struct pmcpin_counter bad = good;

		if (allowed_bits() >> bit & 1)
			continue;
		bad.config |= 1ULL << bit;
		snprintf(cause, sizeof(cause), "selector bit %d", bit);
		refuse_second(_metadata, &self->scene, NULL, bad, refusal);
		/* A list may have USR, OS, INT and EN pasted in; the library drops them. */
		if ((bit < 32 && !(0x530000 >> bit & 1)) || bit == 63) {
			snprintf(list, sizeof(list), "branches,r%llx", bad.config);
			refuse_second(_metadata, &self->scene, list, bad, refusal);
		}
	}
}

/* The machine is not ready. Each test ends by applying the cure, after which a set counts. */
FIXTURE(machine) {
	struct plan plan;
};

FIXTURE_SETUP(machine)
{
	REQUIRE_DEVICE();
	ASSERT_EQ(0, plan_one(&self->plan, EVENT_BRANCHES));
}

FIXTURE_TEARDOWN_PARENT(machine)
{
	EXPECT_EQ(0, settings_restore());
	EXPECT_EQ(0, module_restore());
}

static void refuse_open(struct __test_metadata *_metadata, const struct plan *plan,
			struct refusal expected)
{
	const struct scene no_set = { 0 };
	struct attempt raw = { .counters = plan->counters, .nr = plan->nr };
	struct attempt named = { .list = "instructions" };

	expected.index = -1;
	expect_refusal(_metadata, &no_set, raw, expected);
	expect_refusal(_metadata, &no_set, named, expected);
}

TEST_F(machine, no_module_is_reported)
{
	struct refusal refusal = { .error = -ENOENT,
				   .reason = PMCPIN_REASON_NO_MODULE,
				   .cause = "not loaded",
				   .cure = "modprobe pmcpin" };

	REQUIRE_MODULE_FILE();
	ASSERT_EQ(0, module_unload());
	refuse_open(_metadata, &self->plan, refusal);

	ASSERT_EQ(0, module_load(""));
	EXPECT_TRUE(action_plan(&self->plan));
}

TEST_F(machine, no_permission_is_reported)
{
	struct refusal refusal = { .error = -EACCES,
				   .reason = PMCPIN_REASON_NO_PERMISSION,
				   .cause = PMCPIN_DEVICE,
				   .cure = "root" };

	REQUIRE(!geteuid(), "needs root, to become another user");
	ASSERT_EQ(0, setegid(NOBODY));
	ASSERT_EQ(0, seteuid(NOBODY));
	REQUIRE(in_test_machine() || device_open() < 0, "every user may open the device");
	refuse_open(_metadata, &self->plan, refusal);

	ASSERT_EQ(0, seteuid(0));
	EXPECT_TRUE(action_plan(&self->plan));
}

TEST_F(machine, watchdog_is_reported_and_left_on)
{
	struct refusal refusal = { .error = -EBUSY,
				   .reason = PMCPIN_REASON_WATCHDOG,
				   .cause = "NMI watchdog",
				   .cure = "kernel.nmi_watchdog=0" };
	char value[8];
	int error;

	REQUIRE_DISRUPTIVE();
	REQUIRE_RESERVATION();
	error = setting_change(NMI_WATCHDOG, "1");
	REQUIRE(!error || in_test_machine(), "the NMI watchdog cannot be turned on");
	ASSERT_EQ(0, error);
	refuse_open(_metadata, &self->plan, refusal);
	ASSERT_EQ(0, setting_read(NMI_WATCHDOG, value, sizeof(value)));
	EXPECT_STREQ("1", value);

	ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "0"));
	EXPECT_TRUE(action_plan(&self->plan));
}

TEST_F(machine, perf_is_reported_and_keeps_counting)
{
	struct refusal refusal = { .error = -EBUSY,
				   .reason = PMCPIN_REASON_PMU_BUSY,
				   .cause = "perf is using",
				   .cure = "end the programs" };
	const struct event *event = general_event(EVENT_INSTRUCTIONS);
	int fd;

	REQUIRE_PERF();
	REQUIRE_RESERVATION();
	fd = perf_open(event);
	ASSERT_LE(0, fd);
	refuse_open(_metadata, &self->plan, refusal);
	EXPECT_TRUE(count_is_turns(event, TURNS, perf_measure(fd, TURNS)));

	close(fd);
	EXPECT_TRUE(action_plan(&self->plan));
}

TEST_HARNESS_MAIN
