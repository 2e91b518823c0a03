// SPDX-License-Identifier: GPL-2.0
/* Sampling through hotplug, suspend and others' interference, and what it leaves of the machine. */
#include <fcntl.h>

#include "lib/observer.h"
#include "lib/perf.h"
#include "lib/printed.h"
#include "lib/registers.h"
#include "lib/tracepoint.h"
#include "pebs.h"

#define SLOW 120 /* seconds */

#define PEBS_ENABLE   0x3f1
#define PEBS_DATA_CFG 0x3f2
#define DS_AREA	      0x600
#define GROUP_XMM     0x4
#define SELECT_KERNEL (1 << 17)

/* The CPU sets this bit of the status for reasons of its own. */
#define CONDITION_CHANGED (1ULL << 63)

#define NR_CONTROLS 4
#define UNKNOWN_NMI "NMI received for unknown reason"

/* One that the CPU lacks reads as all ones. */
static void read_controls(unsigned int cpu, uint64_t values[NR_CONTROLS])
{
	const uint32_t msrs[] = { PEBS_ENABLE, DS_AREA, PEBS_DATA_CFG, registers()->status };

	for (int i = 0; i < NR_CONTROLS; i++)
		values[i] = register_value(cpu, msrs[i]);
	if (!emulated())
		values[NR_CONTROLS - 1] &= ~CONDITION_CHANGED;
}

static bool controls_are(unsigned int cpu, const uint64_t found[NR_CONTROLS])
{
	uint64_t now[NR_CONTROLS];

	read_controls(cpu, now);
	for (int i = 0; i < NR_CONTROLS; i++) {
		if (now[i] != found[i])
			fprintf(stderr, "# register %d was %#lx, and is %#lx\n", i, found[i],
				now[i]);
	}
	return !memcmp(now, found, sizeof(now));
}

/* The file is all that holds it. */
static int detached_sampler(struct __test_metadata *_metadata)
{
	struct pmcpin_counter loads = { PMCPIN_PMC(0), PMCPIN_COUNT_SAMPLE,
					sampled_config(SAMPLED_LOADS), .preset = 10007 };
	int fd = device_open();

	ASSERT_EQ(0, munmap(device_map_ring(fd, SMALL_RING), PMCPIN_RING_SIZE(SMALL_RING)));
	ASSERT_EQ(0, device_configure(fd, &loads, 1, PMCPIN_DETACHED));
	return fd;
}

static long work(void *unused)
{
	run_turns(30000);
	return 0;
}

enum ending {
	STOP,
	DESTROY,
	EXIT,
	KILL,
	RELEASE,
	NR_ENDINGS
};

static int end_sampling(enum ending ending, struct peer *owner, int fd)
{
	switch (ending) {
	case STOP:
		return peer_request(owner, fd, PMCPIN_IOC_STOP);
	case DESTROY:
		return peer_request(owner, fd, PMCPIN_IOC_DESTROY);
	case EXIT:
		peer_exit(owner, 0);
		return 0;
	case KILL:
		return kill(peer_tid(owner), SIGKILL) ?: waitpid(peer_tid(owner), NULL, 0) < 0;
	default:
		return close(fd);
	}
}

/* The owner spins on the second CPU, so that no switch tidies up for the module. */
TEST_F_TIMEOUT(pebs, sleep_and_every_ending_leave_the_registers_as_found, SLOW)
{
	uint64_t found[NR_CONTROLS];

	REQUIRE_MSRS();
	/* While there is a set, perf has its own debug store in place. */
	detached_sampler(_metadata);
	if (device_pebs().format >= 4 && disruptive())
		ASSERT_TRUE(register_update(1, PEBS_DATA_CFG, UINT64_MAX, GROUP_XMM));
	read_controls(1, found);

	for (enum ending ending = 0; ending < NR_ENDINGS; ending++) {
		int fd = detached_sampler(_metadata);
		struct peer *owner = peer_new(NULL, ending == KILL ? PEER_PROCESS : PEER_THREAD);

		ASSERT_EQ(0, peer_pin(owner, 1) ?: peer_attach(owner, fd));
		ASSERT_EQ(0, peer_run(owner, work, NULL));
		ASSERT_TRUE(EVENTUALLY(sleeps_in(owner, SYS_futex)));
		EXPECT_TRUE(controls_are(1, found));
		peer_keep_running(owner);
		ASSERT_TRUE(EVENTUALLY(register_value(1, PEBS_ENABLE) == 1));

		ASSERT_EQ(0, end_sampling(ending, owner, fd));
		EXPECT_TRUE(controls_are(1, found)) TH_LOG("after ending %d", ending);
		if (ending != EXIT && ending != KILL)
			peer_exit(owner, 0);
		if (ending != RELEASE)
			close(fd);
	}
}

TEST_F(pebs, armed_counter_leaves_no_status)
{
	struct sampler sampler = { { { .period = 10 * SITES + 1 } } };
	uint64_t found[NR_CONTROLS];

	REQUIRE_MSRS();
	ASSERT_TRUE(sampler_open(&sampler, 0));
	read_controls(0, found);
	ASSERT_TRUE(sampler_samples(&sampler, 10));
	EXPECT_TRUE(controls_are(0, found));
}

static bool perf_samples_precisely(void)
{
	static struct pmcpin_pebs_record records[PERF_SAMPLES];
	const struct trail trail = { SAMPLED_BRANCHES };

	return perf_sample(sampled_config(trail.event), 0, 10007, run_turns, 10000, records) > 0 &&
	       trail_place(&trail, records[0].ip) >= 0;
}

/* An older perf does not know format 6, so there it has only to do as well as it did before. */
TEST_F(pebs, perf_samples_precisely_before_and_after)
{
	struct sampler sampler = { { { SAMPLED_LOADS, PERIOD } } };
	bool before = perf_samples_precisely();

	REQUIRE(before || emulated(), "needs a perf that samples precisely");
	ASSERT_TRUE(before || machine_is("lunarlake"));
	ASSERT_TRUE(sampler_open(&sampler, 0));
	EXPECT_TRUE(sampler_samples(&sampler, turns_for(MANY)));
	ASSERT_EQ(0, pmcpin_close(sampler.set));
	EXPECT_EQ(before, perf_samples_precisely());
}

static int open_to_write(const char *path)
{
	return open(path, O_WRONLY | O_CLOEXEC);
}

/* The kernel sends an NMI to each other CPU, and waits for its backtrace. */
static long ask_for_backtraces(void *done)
{
	int trigger = open_to_write("/proc/sysrq-trigger");

	*(volatile long *)done = write(trigger, "l", 1);
	return close(trigger);
}

static void take_backtrace(struct __test_metadata *_metadata, struct peer *asker)
{
	volatile long done = 0;

	peer_send(asker, ask_for_backtraces, (void *)&done);
	while (!done)
		run_turns(100);
	ASSERT_EQ(1, done);
}

/* The NMIs that our handler leaves to others. perf's, if it is active, may claim them all. */
static int count_passes(void)
{
	char filter[64];

	if (shell("grep ' handle_nmi.*pmcpin' /proc/kallsyms"))
		return -ENOENT;
	snprintf(filter, sizeof(filter), "handler == 0x%.16s && handled == 0", printed);
	return tracepoint_count("nmi/nmi_handler", filter);
}

static unsigned int times_logged(const char *text)
{
	shell("dmesg");
	return times_printed(text);
}

TEST_F_TIMEOUT(pebs, handler_claims_its_own_nmis_and_no_others, SLOW)
{
	struct sampler busy = { TWO_TRAILS, SMALL_RING };
	struct sampler quiet = { { { .period = PMCPIN_MAX_PERIOD } } };
	struct peer *asker = peer_new(NULL, PEER_THREAD);
	char heading[64];
	unsigned int before, unknown;
	int passes;

	REQUIRE_DISRUPTIVE();
	REQUIRE(emulated() || (!access("/proc/sysrq-trigger", W_OK) &&
			       !access(TRACE_EVENTS "/nmi", R_OK)),
		"needs SysRq, and tracefs");
	snprintf(heading, sizeof(heading), "NMI backtrace for cpu %d\n", cpu_number(0));
	before = times_logged(heading);
	unknown = emulated() ? 0 : times_printed(UNKNOWN_NMI);
	ASSERT_EQ(0, peer_pin(asker, 1));
	ASSERT_TRUE(sampler_open(&busy, 0));
	ASSERT_EQ(0, pmcpin_start(busy.set));
	run_turns(turns_for(1300));
	take_backtrace(_metadata, asker);
	ASSERT_EQ(0, pmcpin_close(busy.set));

	/* The first NMI after a threshold may be taken for that threshold's. */
	ASSERT_TRUE(sampler_open(&quiet, 0));
	ASSERT_EQ(0, pmcpin_start(quiet.set));
	take_backtrace(_metadata, asker);
	passes = count_passes();
	ASSERT_LE(0, passes);
	take_backtrace(_metadata, asker);
	EXPECT_EQ(1, perf_read(passes));

	EXPECT_EQ(before + 3, times_logged(heading));
	EXPECT_GE(unknown, times_printed(UNKNOWN_NMI));
}

TEST_F_TIMEOUT(pebs, sampling_survives_the_loss_of_its_cpu, SLOW)
{
	struct sampler sampler = { TWO_TRAILS, 2 * PMCPIN_DEFAULT_RING };
	const cpu_set_t second = cpu_only(1);
	struct chain_call calls[3];
	char path[64];
	int online;

	REQUIRE_DISRUPTIVE();
	REQUIRE(emulated() || !cpu_type(),
		"on a hybrid, the thread may be moved to the other type");
	/* So that it is brought back whatever happens. */
	ASSERT_EQ(0, online_change(cpu_number(1), true));
	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu_number(1));
	online = open_to_write(path);
	calls[0] = chain_write(online, "0", 1);
	calls[1] = chain_write(online, "1", 1);
	calls[2] = chain_move(&second);

	ASSERT_EQ(0, cpu_pin(1));
	ASSERT_TRUE(sampler_open(&sampler, 0));
	ASSERT_TRUE(sampler_run(&sampler, 1000, calls, ARRAY_SIZE(calls)));
	EXPECT_TRUE(sampler_is_exact(&sampler));
	EXPECT_TRUE(sampler_samples(&sampler, turns_for(MANY)));
}

/* The owner is on the boot CPU, and is not switched out while the machine sleeps. */
TEST_F_TIMEOUT(pebs, sampling_survives_a_suspend, SLOW)
{
	struct sampler sampler = { { { SAMPLED_LOADS, PERIOD } }, 2 * PMCPIN_DEFAULT_RING };
	struct chain_call suspend = chain_write(open_to_write("/sys/power/state"), "mem", 3);

	REQUIRE(in_test_machine(), "only the test machine is sure to wake from a suspend");
	ASSERT_EQ(4, write(open_to_write("/sys/power/mem_sleep"), "deep", 4));
	ASSERT_TRUE(sampler_open(&sampler, 0));
	ASSERT_TRUE(sampler_run(&sampler, turns_for(MANY), &suspend, 1));
	EXPECT_TRUE(sampler_is_exact(&sampler));
}

static void expect_report(struct __test_metadata *_metadata, struct sampler *sampler, uint32_t why)
{
	uint64_t count;

	EXPECT_EQ(-EIO, pmcpin_read(sampler->set, &count, 1));
	EXPECT_TRUE(pmcpin_page(sampler->set)->disturbed & why);
	ASSERT_TRUE(sampler_reset(sampler));
	EXPECT_TRUE(sampler_samples(sampler, 1000));
}

/* A tool writes @value to @msr in the middle of a run. */
static void run_with_tool(struct __test_metadata *_metadata, struct sampler *sampler, uint32_t msr,
			  uint64_t value)
{
	struct chain_call calls[16];
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/dev/cpu/%d/msr", cpu_number(0));
	fd = open_to_write(path);
	ASSERT_EQ(msr, lseek(fd, msr, SEEK_SET));
	calls[0] = chain_write(fd, &value, sizeof(value));
	for (unsigned int i = 1; i < ARRAY_SIZE(calls); i++)
		calls[i] = chain_nothing();
	cpu_hog();
	ASSERT_TRUE(sampler_run(sampler, 100, calls, ARRAY_SIZE(calls)));
}

static const struct counter_registers *counter_of(const struct sampler *sampler)
{
	return registers_of(pmcpin_ecx(sampler->set, 0));
}

TEST_F(pebs, tool_that_zeroes_the_counter_or_ends_sampling_is_reported)
{
	struct sampler sampler = { { { .period = PERIOD } } };

	REQUIRE_MSRS();
	REQUIRE_DISRUPTIVE();
	ASSERT_TRUE(sampler_open(&sampler, 0));
	run_with_tool(_metadata, &sampler, counter_of(&sampler)->count, 0);
	expect_report(_metadata, &sampler, PMCPIN_DISTURBED_COUNTER);
	run_with_tool(_metadata, &sampler, PEBS_ENABLE, 0);
	expect_report(_metadata, &sampler, PMCPIN_DISTURBED_SELECTOR);
}

TEST_F(pebs, tool_that_adds_kernel_mode_shows_no_kernel_address)
{
	struct sampler sampler = { { { .period = PERIOD } } };
	struct pmcpin_pebs_record record;
	uint32_t control;
	uint64_t wider;

	REQUIRE_MSRS();
	REQUIRE_DISRUPTIVE();
	ASSERT_TRUE(sampler_open(&sampler, 0));
	control = counter_of(&sampler)->control;
	ASSERT_EQ(0, pmcpin_start(sampler.set));
	wider = register_value(0, control) | SELECT_KERNEL;
	ASSERT_EQ(0, pmcpin_stop(sampler.set));
	run_with_tool(_metadata, &sampler, control, wider);
	while (pmcpin_ring_read(sampler.ring, &record, 1))
		ASSERT_LT(0, (int64_t)record.ip);
	EXPECT_LT(0, sampler.ring->skidded[0]);
	expect_report(_metadata, &sampler, PMCPIN_DISTURBED_SELECTOR);
}

/* See sysfs_rdpmc_test.c. Before Linux 5.14, or across a switch, the samples stay exact. */
TEST_F_TIMEOUT(pebs, counter_that_perf_zeroes_is_reported, SLOW)
{
	struct sampler sampler = { { { .period = PERIOD } } };
	struct chain_call change = chain_write(open_to_write(SYSFS_RDPMC), "2", 1);
	uint64_t count;

	REQUIRE_DISRUPTIVE();
	ASSERT_EQ(0, setting_change(SYSFS_RDPMC, "1"));
	cpu_hog();
	ASSERT_TRUE(registers_use_by_perf());
	ASSERT_TRUE(sampler_open(&sampler, 0));
	ASSERT_TRUE(sampler_run(&sampler, 1000, &change, 1));
	/* At 2 each kernel entry pauses the counters, and so may delay a record. */
	ASSERT_EQ(0, setting_change(SYSFS_RDPMC, "1"));
	if (pmcpin_read(sampler.set, &count, 1))
		expect_report(_metadata, &sampler, PMCPIN_DISTURBED_COUNTER);
	else
		EXPECT_TRUE(sampler_is_exact(&sampler));
}

TEST_HARNESS_MAIN
