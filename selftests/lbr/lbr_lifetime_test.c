// SPDX-License-Identifier: GPL-2.0
/* A recording through exec, hotplug and suspend, and what it leaves of the machine when it ends. */
#include <fcntl.h>

#include "lbr.h"
#include "lib/beside.h"
#include "lib/eventually.h"
#include "lib/observer.h"
#include "lib/perf.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/tracepoint.h"
#include "lib/workload.h"

#define SLOW	      120 /* seconds */
#define FREEZE_ON_PMI (1 << 11)
#define SHALLOW	      8
#define NR_CONTROLS   4
#define RING_PAGES    2

FIXTURE(life) {
	struct lbr_controls controls;
	int nr_sets;
};

FIXTURE_SETUP(life)
{
	REQUIRE_LBR();
	REQUIRE_DISRUPTIVE();
	REQUIRE_MSRS();
	REQUIRE_TWO_CPUS();
	self->controls = lbr_controls();
	self->nr_sets = device_nr_sets();
}

FIXTURE_TEARDOWN_PARENT(life)
{
	EXPECT_TRUE(peers_dismiss(self->nr_sets));
	EXPECT_EQ(0, settings_restore());
}

static int status_after_exec(uint32_t filter)
{
	struct pmcpin_set *set;
	char fd[16], flags[16];
	int status;

	if (!fork()) {
		if (pmcpin_open(&set, "branches", PMCPIN_KEEP_ON_EXEC, NULL) ||
		    pmcpin_branches_record(set, filter, NULL))
			_exit(2);
		snprintf(flags, sizeof(flags), "%u", filter);
		snprintf(fd, sizeof(fd), "%d", dup(pmcpin_fd(set)));
		pmcpin_branches_freeze(set);
		_exit(execl(beside_test("kept-branches"), "kept-branches", fd, flags, NULL));
	}
	return wait(&status) > 0 ? status : -1;
}

TEST_F(life, exec_empties_the_recording)
{
	const int switched = W_EXITCODE(3, 0);
	int status = switched;

	EXPECT_EQ(0, status_after_exec(ANY));
	for (int i = 0; i < TRIES && status == switched; i++)
		status = status_after_exec(ANY | NO_HISTORY);
	EXPECT_EQ(0, status);
}

static bool is_recording(const struct lbr_controls *controls, unsigned int cpu)
{
	return register_value(cpu, controls->enable) & controls->enable_bit;
}

static void read_controls(const struct lbr_controls *controls, uint64_t values[NR_CONTROLS])
{
	const uint32_t msrs[NR_CONTROLS] = { controls->filter, controls->enable, controls->other,
					     DEBUGCTL };

	for (int i = 0; i < NR_CONTROLS; i++)
		values[i] = register_value(1, msrs[i]);
}

/* Values that the module would not come to by itself. */
static void set_odd_controls(struct __test_metadata *_metadata, const struct lbr_controls *controls)
{
	ASSERT_TRUE(register_update(1, controls->filter, UINT64_MAX, controls->far));
	ASSERT_TRUE(register_update(1, DEBUGCTL, FREEZE_ON_PMI, FREEZE_ON_PMI));
	if (device_lbr().kind == PMCPIN_LBR_ARCHITECTURAL)
		ASSERT_TRUE(register_update(1, controls->other, UINT64_MAX, SHALLOW));
}

enum ending {
	NO_FILTER,
	FREEZE,
	DESTROY,
	EXIT,
	KILL,
	RELEASE,
	NR_ENDINGS
};

static long record_user(void *fd)
{
	return device_record((int)(long)fd, ANY);
}

static long record_kernel(void *fd)
{
	return device_record((int)(long)fd, PMCPIN_BRANCHES_CALLS | PMCPIN_BRANCHES_KERNEL);
}

static long record_without_history(void *fd)
{
	return device_record((int)(long)fd, ANY | NO_HISTORY);
}

static long record_nothing(void *fd)
{
	return device_record((int)(long)fd, 0);
}

static void end_recording(struct __test_metadata *_metadata, enum ending ending, struct peer *owner,
			  long *fd)
{
	switch (ending) {
	case NO_FILTER:
		ASSERT_EQ(0, peer_run(owner, record_nothing, (void *)*fd));
		break;
	case FREEZE:
		ASSERT_EQ(0, peer_request(owner, *fd, PMCPIN_IOC_FREEZE));
		break;
	case DESTROY:
		ASSERT_EQ(0, peer_request(owner, *fd, PMCPIN_IOC_DESTROY));
		break;
	case EXIT:
		peer_exit(owner, 0);
		break;
	case KILL:
		ASSERT_EQ(0, kill(peer_tid(owner), SIGKILL));
		ASSERT_LT(0, waitpid(peer_tid(owner), NULL, 0));
		break;
	default:
		ASSERT_EQ(0, close(*fd));
		*fd = -1;
	}
}

/* The owner spins on the second CPU, so that no switch tidies up for the module. */
TEST_F_TIMEOUT(life, every_ending_leaves_the_registers_as_found, SLOW)
{
	long (*const records[])(void *) = { record_user, record_kernel, record_without_history };
	uint64_t found[NR_CONTROLS], left[NR_CONTROLS];
	struct plan plan;

	ASSERT_EQ(0, plan_one(&plan, EVENT_BRANCHES));
	set_odd_controls(_metadata, &self->controls);
	read_controls(&self->controls, found);

	for (int i = 0; i < 3 * NR_ENDINGS; i++) {
		enum ending ending = i / 3;
		long fd = detached_set(&plan, 0, 0);
		struct peer *owner = peer_new(NULL, ending == KILL ? PEER_PROCESS : PEER_THREAD);

		peer_keep_running(owner);
		ASSERT_EQ(0, peer_attach(owner, fd));
		ASSERT_EQ(0, peer_run(owner, records[i % 3], (void *)fd));
		ASSERT_TRUE(EVENTUALLY(is_recording(&self->controls, 1)));

		end_recording(_metadata, ending, owner, &fd);
		read_controls(&self->controls, left);
		EXPECT_EQ(0, memcmp(found, left, sizeof(found)))
		TH_LOG("ending %d, recording %d", ending, i % 3);
		if (ending != EXIT && ending != KILL)
			peer_exit(owner, 0);
		close(fd);
	}
}

/* The newest branch of perf's first sample of the workload; zero if there is none. */
static uint64_t branch_seen_by_perf(void)
{
	struct perf_event_attr attr = perf_attr(general_event(EVENT_BRANCHES));
	struct sample {
		struct perf_event_header header;
		uint64_t nr;
		struct perf_branch_entry newest;
	} *sample;
	struct perf_event_mmap_page *page;
	int fd;

	attr.sample_period = 50000;
	attr.sample_type = PERF_SAMPLE_BRANCH_STACK;
	attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
	fd = perf_open_attr(&attr);
	page = mmap(NULL, RING_PAGES * getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED) {
		fprintf(stderr, "# perf_event_open gave %d\n", fd);
		return 0;
	}
	workload(20000);
	sample = (void *)page + page->data_offset;
	/* On a slow host, perf's note that it throttles comes first. */
	if (sample->header.type == PERF_RECORD_THROTTLE)
		sample = (void *)sample + sample->header.size;
	if (sample->header.type == PERF_RECORD_SAMPLE && sample->nr)
		return sample->newest.from;
	fprintf(stderr, "# perf counted %llu and wrote %llu bytes; its record has type %u\n",
		(unsigned long long)perf_read(fd), page->data_head, sample->header.type);
	return 0;
}

/* An older perf does not know the newer stacks, so it has only to do as well as it did before. */
TEST_F(life, perf_records_branches_before_and_after)
{
	struct pmcpin_set *set;
	struct chain chain;
	int before;

	ASSERT_EQ(0, cpu_pin(0));
	if (!fork())
		_exit(branch_seen_by_perf() - (uintptr_t)workload >= WORKLOAD_BYTES);
	ASSERT_LT(0, wait(&before));
	if (device_lbr().kind == PMCPIN_LBR_LEGACY ||
	    !access(PERF_DEVICES "cpu/caps/branches", F_OK))
		ASSERT_EQ(0, before);

	set = lbr_open(_metadata);
	for (uint32_t filter = ANY; filter; filter = next_way(filter)) {
		chain_init(&chain, pmcpin_fd(set), filter, 1);
		chain_run(&chain);
		EXPECT_TRUE(chain_is_exact(&chain));
	}
	ASSERT_EQ(0, pmcpin_close(set));
	if (!before)
		EXPECT_GT(WORKLOAD_BYTES, branch_seen_by_perf() - (uintptr_t)workload);
}

TEST_F(life, tracepoint_shows_the_filter_being_written)
{
	struct pmcpin_set *set = lbr_open(_metadata);
	char condition[64];
	int writes;

	REQUIRE_TRACEPOINTS();
	snprintf(condition, sizeof(condition), "msr == %#x && val == %#llx", self->controls.filter,
		 (unsigned long long)self->controls.conditional);
	writes = tracepoint_count("msr/write_msr", condition);
	ASSERT_LE(0, writes);
	ASSERT_EQ(0, pmcpin_branches_record(set, PMCPIN_BRANCHES_RETURNS, NULL));
	EXPECT_EQ(0, perf_read(writes));
	ASSERT_EQ(0, pmcpin_branches_record(set, PMCPIN_BRANCHES_CONDITIONAL, NULL));
	EXPECT_LT(0, perf_read(writes));
}

TEST_F_TIMEOUT(life, chain_survives_the_loss_of_its_cpu, SLOW)
{
	struct pmcpin_set *set = lbr_open(_metadata);
	const cpu_set_t second = cpu_only(1);
	struct chain chain;
	char path[64];
	int online;

	/* So that it is brought back whatever happens. */
	ASSERT_EQ(0, online_change(cpu_number(1), true));
	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu_number(1));
	online = open(path, O_WRONLY | O_CLOEXEC);

	for (uint32_t filter = ANY; filter; filter = next_way(filter)) {
		ASSERT_EQ(0, cpu_pin(1));
		chain_init(&chain, pmcpin_fd(set), filter, 1);
		chain.calls[CHAIN_DEEP][0] = chain_write(online, "0", 1);
		chain.calls[CHAIN_MIDDLE][0] = chain_write(online, "1", 1);
		chain.calls[CHAIN_MIDDLE][1] = chain_move(&second);
		chain_run(&chain);
		ASSERT_EQ(1, chain.calls[CHAIN_DEEP][0].result);
		ASSERT_EQ(0, chain.calls[CHAIN_MIDDLE][1].result);
		EXPECT_TRUE(chain_is_exact(&chain));
	}
	ASSERT_EQ(0, pmcpin_close(set));
	EXPECT_FALSE(is_recording(&self->controls, 0) || is_recording(&self->controls, 1));
}

/* The owner is on the boot CPU, and is not switched out while the machine sleeps. */
TEST_F_TIMEOUT(life, chain_survives_a_suspend, SLOW)
{
	struct pmcpin_set *set = lbr_open(_metadata);
	int depth = open("/sys/power/mem_sleep", O_WRONLY | O_CLOEXEC);
	int state = open("/sys/power/state", O_WRONLY | O_CLOEXEC);
	struct chain chain;

	REQUIRE(in_test_machine(), "suspends only the test machine");
	ASSERT_EQ(4, write(depth, "deep", 4));
	chain_init(&chain, pmcpin_fd(set), ANY, 1);
	chain.calls[CHAIN_DEEP][0] = chain_write(state, "mem", 3);
	chain_run(&chain);
	ASSERT_EQ(3, chain.calls[CHAIN_DEEP][0].result);
	EXPECT_TRUE(chain_is_exact(&chain));

	ASSERT_EQ(0, pmcpin_close(set));
	EXPECT_FALSE(is_recording(&self->controls, 0) || is_recording(&self->controls, 1));
}

TEST_HARNESS_MAIN
