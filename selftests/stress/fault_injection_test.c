// SPDX-License-Identifier: GPL-2.0
/*
 * Fails the first allocation or user copy of a call, then the second, and so on
 * until the call gets through. No failure may leave anything behind.
 */
#include <errno.h>
#include <fcntl.h>
#include <kselftest_harness.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "lib/capability.h"
#include "lib/chain.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/module.h"
#include "lib/perf.h"
#include "lib/plan.h"
#include "lib/rdpmc.h"
#include "lib/refusal.h"
#include "lib/sampler.h"
#include "lib/settings.h"
#include "lib/tracepoint.h"

#define FAIL_NTH "/proc/thread-self/fail-nth"
#define DEBUGFS	 "/sys/kernel/debug/"
#define SLOW	 3000	 /* seconds */
#define NEVER	 1000000 /* steps */

/* By default, an allocation that may sleep is never failed. */
static const char *const switches[] = {
	DEBUGFS "failslab/ignore-gfp-wait",	   DEBUGFS "failslab/verbose",
	DEBUGFS "fail_page_alloc/ignore-gfp-wait", DEBUGFS "fail_page_alloc/ignore-gfp-highmem",
	DEBUGFS "fail_page_alloc/min-order",	   DEBUGFS "fail_page_alloc/verbose",
	DEBUGFS "fail_usercopy/verbose",
};

FIXTURE(fault) {
	struct plan plan;
	int fail_nth;
	unsigned int step;
	bool got_through;
};

FIXTURE_SETUP(fault)
{
	REQUIRE_MODULE_FILE();
	REQUIRE_RDPMC_CLOSED();
	REQUIRE(!access(FAIL_NTH, W_OK), "needs a kernel with CONFIG_FAULT_INJECTION");
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
		ASSERT_EQ(0, setting_change(switches[i], "0"))
		TH_LOG("cannot write %s", switches[i]);
	}
	self->fail_nth = open(FAIL_NTH, O_RDWR | O_CLOEXEC);
	ASSERT_LE(0, self->fail_nth);
	ASSERT_EQ(0, plan_all(&self->plan, 0));
}

FIXTURE_TEARDOWN_PARENT(fault)
{
	EXPECT_EQ(0, settings_restore());
	EXPECT_EQ(0, module_restore());
}

static void arm(FIXTURE_DATA(fault) * self)
{
	char text[16];

	if (pwrite(self->fail_nth, text, snprintf(text, sizeof(text), "%u", ++self->step), 0) < 0)
		abort();
}

/* If the failure is still to come, it may strike either of these calls. */
static void disarm(FIXTURE_DATA(fault) * self)
{
	char left = '?';

	self->got_through = pread(self->fail_nth, &left, 1, 0) < 0 || left != '0';
	for (int i = 0; i < 2; i++)
		if (pwrite(self->fail_nth, "0", 1, 0) == 1)
			return;
	abort();
}

/* The value of @call, with its next step made to fail. */
#define FAILING(call)                        \
	({                                   \
		arm(self);                   \
		__auto_type result = (call); \
		disarm(self);                \
		result;                      \
	})

static int module_users(void)
{
	char text[16];

	return setting_read("/sys/module/pmcpin/refcnt", text, sizeof(text)) ?:
		       (int)strtol(text, NULL, 10);
}

static void assert_no_set(struct __test_metadata *_metadata)
{
	ASSERT_EQ(0, device_nr_sets());
	ASSERT_TRUE(rdpmc_faults(0));
	ASSERT_TRUE(perf_is_counting());
}

/* Makes a set of @fd, and closes it. */
static void assert_usable(struct __test_metadata *_metadata, const struct plan *plan, int fd)
{
	ASSERT_EQ(0, device_configure(fd, plan->counters, plan->nr, 0));
	ASSERT_TRUE(plan_is_counting(plan));
	close(fd);
	ASSERT_EQ(0, module_users());
}

/* While perf has the PMU, the load leaves its trial event to the first lease. */
static void reload(struct __test_metadata *_metadata)
{
	int competitor;

	ASSERT_EQ(0, module_unload());
	competitor = perf_open(general_event(EVENT_BRANCHES));
	ASSERT_LE(0, competitor);
	ASSERT_EQ(0, module_load(module_parameters()));
	close(competitor);
}

TEST_F_TIMEOUT(fault, open_leaves_nothing, SLOW)
{
	unsigned int failures = 0;

	while (!self->got_through) {
		int fd = FAILING(device_open());

		if (fd < 0) {
			ASSERT_FALSE(self->got_through);
			ASSERT_TRUE(fd == -ENOMEM || fd == -EFAULT)
			TH_LOG("step %u gave %d", self->step, fd);
			ASSERT_EQ(0, module_users());
			assert_no_set(_metadata);
			failures++;
			fd = device_open();
		}
		assert_usable(_metadata, &self->plan, fd);
	}
	TH_LOG("%u of %u steps failed it", failures, self->step - 1);
	EXPECT_LE(2, failures); /* the set, and its page */
}

TEST_F_TIMEOUT(fault, mmap_leaves_nothing, SLOW)
{
	unsigned int failures = 0;

	while (!self->got_through) {
		/* Far from all else, so that vm_insert_page() needs new page tables. */
		void *place = (void *)((1UL << 40) + ((unsigned long)self->step << 30));
		int fd = device_open(), error;
		const volatile struct pmcpin_page *page;

		error = FAILING((page = mmap(place, getpagesize(), PROT_READ, MAP_SHARED, fd, 0),
				 page == MAP_FAILED ? errno : 0));
		if (error) {
			ASSERT_FALSE(self->got_through);
			ASSERT_EQ(ENOMEM, error);
			ASSERT_EQ(0, nr_device_mappings());
			failures++;
			page = device_map(fd);
			ASSERT_NE(NULL, page);
		}
		ASSERT_EQ(PMCPIN_STATE_EMPTY, page->state);
		ASSERT_EQ(0, device_unmap(page));
		assert_usable(_metadata, &self->plan, fd);
	}
	TH_LOG("%u of %u steps failed it", failures, self->step - 1);
	EXPECT_LE(2, failures); /* the area, and a page table */
}

/* The limit has room for one ring, so a charge that stayed would fail the next. */
TEST_F_TIMEOUT(fault, ring_leaves_nothing, SLOW)
{
	const size_t size = PMCPIN_RING_SIZE(PMCPIN_RING_MIN_RECORDS);
	unsigned int failures = 0;

	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ size, size }));
	ASSERT_EQ(0, use_capabilities(0));
	while (!self->got_through) {
		void *place = (void *)((1UL << 40) + ((unsigned long)self->step << 30));
		struct pollfd file = { device_open(), POLLIN };
		struct pmcpin_ring *ring;
		int error;

		error = FAILING((ring = mmap(place, size, PROT_READ | PROT_WRITE, MAP_SHARED,
					     file.fd, PMCPIN_RING_OFFSET),
				 ring == MAP_FAILED ? errno : 0));
		if (error) {
			ASSERT_FALSE(self->got_through);
			ASSERT_EQ(ENOMEM, error);
			ASSERT_EQ(0, nr_device_mappings());
			ASSERT_EQ(1, poll(&file, 1, 0));
			ASSERT_EQ(POLLERR, file.revents);
			failures++;
			ring = device_map_ring(file.fd, PMCPIN_RING_MIN_RECORDS);
			ASSERT_NE(NULL, ring);
		}
		ASSERT_EQ(PMCPIN_RING_MIN_RECORDS, ring->capacity);
		ASSERT_EQ(0, munmap(ring, size));
		assert_usable(_metadata, &self->plan, file.fd);
	}
	TH_LOG("%u of %u steps failed it", failures, self->step - 1);
	EXPECT_LE(4, failures); /* the area, the sink, its memory and a page table */
}

/* Returns how many steps gave ENOMEM. */
static unsigned int fail_configure(struct __test_metadata *_metadata, FIXTURE_DATA(fault) * self,
				   unsigned int inheritors, bool first_lease)
{
	unsigned int failures = 0, out_of_memory = 0;

	while (!self->got_through) {
		struct pmcpin_config config = device_config(self->plan.counters, self->plan.nr,
							    inheritors ? PMCPIN_INHERIT : 0);
		const volatile struct pmcpin_page *page;
		int fd, error;

		if (first_lease)
			reload(_metadata);
		fd = device_open();
		page = device_map(fd);
		ASSERT_NE(NULL, page);
		config.max_inheritors = inheritors;

		error = FAILING(device_request(fd, PMCPIN_IOC_CONFIGURE, &config));
		if (error) {
			ASSERT_FALSE(self->got_through);
			ASSERT_TRUE(error == -ENOMEM || error == -EFAULT)
			TH_LOG("step %u gave %d", self->step, error);
			ASSERT_EQ(PMCPIN_STATE_EMPTY, page->state);
			ASSERT_EQ(0, page->nr_counters);
			assert_no_set(_metadata);
			failures++;
			out_of_memory += error == -ENOMEM;
			ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_CONFIGURE, &config));
		}
		ASSERT_TRUE(plan_is_counting(&self->plan));
		ASSERT_EQ(0, device_unmap(page));
		close(fd);
		assert_no_set(_metadata);
	}
	TH_LOG("%u of %u steps failed it, %u for memory", failures, self->step - 1, out_of_memory);
	EXPECT_LT(out_of_memory, failures);
	return out_of_memory;
}

TEST_F_TIMEOUT(fault, configure_leaves_nothing, SLOW)
{
	assert_usable(_metadata, &self->plan, device_open());
	EXPECT_LE(1, fail_configure(_metadata, self, 0, false)); /* the pool */
}

/* A pool of many pages has vmalloc() to fall back on. */
TEST_F_TIMEOUT(fault, configure_with_a_large_pool_leaves_nothing, SLOW)
{
	fail_configure(_metadata, self, 1000, false);
}

TEST_F_TIMEOUT(fault, first_lease_leaves_nothing, SLOW)
{
	EXPECT_LE(2, fail_configure(_metadata, self, 0, true)); /* the trial event too */
}

/* Zen 1 to 3 refuse before they allocate. */
TEST_F_TIMEOUT(fault, new_branch_filter_leaves_the_old_one, SLOW)
{
	int fd = device_open(), success = device_lbr().reason ? -EOPNOTSUPP : 0, error;
	unsigned int out_of_memory = 0;
	struct chain chain;

	ASSERT_EQ(0, device_configure(fd, self->plan.counters, self->plan.nr, 0));
	while (!self->got_through) {
		ASSERT_EQ(success, device_record(fd, PMCPIN_BRANCHES_RETURNS));
		error = FAILING(device_record(fd, PMCPIN_BRANCHES_ANY));
		ASSERT_TRUE(error == success || error == -ENOMEM || error == -EFAULT);
		ASSERT_TRUE(plan_is_counting(&self->plan));
		out_of_memory += error == -ENOMEM;
		if (success)
			continue;

		/* Enough rounds to push out all that came before. */
		chain_init(&chain, fd, error ? PMCPIN_BRANCHES_RETURNS : PMCPIN_BRANCHES_ANY,
			   PMCPIN_MAX_BRANCHES);
		chain.calls[CHAIN_BEGIN][1] = chain_nothing();
		chain_run(&chain);
		ASSERT_TRUE(chain_is_exact(&chain));
	}
	EXPECT_EQ(!success, !!out_of_memory);
}

static bool hotplug_state_is_left(void)
{
	FILE *states = fopen("/sys/devices/system/cpu/hotplug/states", "re");
	bool found = !states;
	char line[128];

	while (!found && fgets(line, sizeof(line), states))
		found = strstr(line, "pmcpin");
	if (states)
		fclose(states);
	return found;
}

/* A probe that was left behind would be called here, in memory that is gone. */
static void fork_and_exit(struct __test_metadata *_metadata)
{
	pid_t child = vfork();
	int status;

	if (!child)
		_exit(0);
	ASSERT_EQ(child, waitpid(child, &status, 0));
	ASSERT_EQ(0, status);
}

static void assert_unloaded(struct __test_metadata *_metadata)
{
	ASSERT_FALSE(module_is_loaded());
	ASSERT_NE(0, access(PMCPIN_DEVICE, F_OK));
	ASSERT_NE(0, access("/sys/class/misc/pmcpin", F_OK));
	ASSERT_FALSE(hotplug_state_is_left());
	ASSERT_TRUE(perf_is_counting());
	fork_and_exit(_metadata);
}

/* How many steps a load has. */
static unsigned int count_steps(struct __test_metadata *_metadata, FIXTURE_DATA(fault) * self,
				int file)
{
	char left[16] = "";

	self->step = NEVER;
	arm(self);
	ASSERT_EQ(0, syscall(SYS_finit_module, file, module_parameters(), 0));
	ASSERT_LT(0, pread(self->fail_nth, left, sizeof(left) - 1, 0));
	disarm(self);
	ASSERT_EQ(0, module_unload());
	return NEVER - strtoul(left, NULL, 10);
}

/*
 * From the last step back to before the module's own code. Earlier still, the
 * kernel's loader warns of failures, as in jump_label_module_notify().
 */
TEST_F_TIMEOUT(fault, load_leaves_nothing, SLOW)
{
	int file = open(getenv("PMCPIN_MODULE"), O_RDONLY | O_CLOEXEC), inits;
	unsigned int failures = 0, too_early = 0, steps = 0;
	unsigned int stores = device_pebs().reason ? 0 : nr_cpus();

	ASSERT_LE(0, file);
	ASSERT_EQ(0, cpu_pin(0));
	inits = tracepoint_count("initcall/initcall_start", NULL);
	ASSERT_LE(0, inits);
	ASSERT_EQ(0, module_unload());
	count_steps(_metadata, self, file); /* The first load fills caches. */

	for (unsigned int step = count_steps(_metadata, self, file); too_early < 3; steps++) {
		uint64_t before = perf_read(inits);
		int error;

		self->step = --step;
		error = FAILING(syscall(SYS_finit_module, file, module_parameters(), 0) ? errno :
											  0);
		if (error) {
			ASSERT_FALSE(self->got_through)
			TH_LOG("it no longer loads: %s", strerror(error));
			failures += perf_read(inits) != before;
			too_early += perf_read(inits) == before;
		} else {
			/* devtmpfs may go without the node. */
			if (self->got_through || !access(PMCPIN_DEVICE, F_OK))
				assert_usable(_metadata, &self->plan, device_open());
			ASSERT_EQ(0, module_unload());
		}
		assert_unloaded(_metadata);
	}
	TH_LOG("%u of the last %u steps failed the module's own code", failures, steps);
	EXPECT_LE(5 + stores, failures); /* the blank page, three probes and the device too */
}

TEST_HARNESS_MAIN
