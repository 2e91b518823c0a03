// SPDX-License-Identifier: GPL-2.0
/* A set lasts as long as its file, whoever holds that and however the holders go. */
#include <sys/socket.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/eventually.h"
#include "lib/observer.h"
#include "lib/perf.h"
#include "lib/rdpmc.h"
#include "lib/workload.h"

#define TURNS 100000

/* perf has to wait for the last set, which on a real node may be somebody else's. */
static bool pmu_is_back(int nr_sets)
{
	return device_nr_sets() == nr_sets &&
	       (nr_sets || perf_is_forbidden() || perf_is_counting());
}

static long open_by_library(void *plan)
{
	struct pmcpin_set *set;

	return plan_open(plan, &set, 0);
}

/* Sends @fd to the other end of @socket. With a negative @fd, returns what was sent. */
static int pass_file(int socket, int fd)
{
	size_t control[CMSG_SPACE(sizeof(fd)) / sizeof(size_t)] = { 0 };
	char byte = 0;
	struct iovec data = { &byte, 1 };
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);

	if (fd < 0) {
		if (recvmsg(socket, &message, 0) != 1 || !message.msg_controllen)
			return -1;
		memcpy(&fd, CMSG_DATA(header), sizeof(fd));
		return fd;
	}
	header->cmsg_len = CMSG_LEN(sizeof(fd));
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	return sendmsg(socket, &message, 0) == 1 ? 0 : -1;
}

FIXTURE(life) {
	struct plan plan;
	int nr_sets;
};

FIXTURE_SETUP(life)
{
	REQUIRE_DEVICE();
	REQUIRE_RDPMC_CLOSED();
	ASSERT_EQ(0, plan_all(&self->plan, 0));
	self->nr_sets = device_nr_sets();
}

FIXTURE_TEARDOWN_PARENT(life)
{
	EXPECT_TRUE(peers_dismiss(self->nr_sets));
}

TEST_F(life, exit_without_close_returns_the_pmu)
{
	struct peer *owner;

	ASSERT_EQ(0, cpu_pin(0));
	owner = peer_new(NULL, PEER_PROCESS);
	ASSERT_EQ(0, peer_run(owner, open_by_library, &self->plan));
	ASSERT_EQ(self->nr_sets + 1, device_nr_sets());

	peer_exit(owner, TURNS);
	EXPECT_TRUE(rdpmc_faults(0));
	EXPECT_TRUE(pmu_is_back(self->nr_sets));
}

TEST_F(life, totals_outlive_the_owner)
{
	struct pmcpin_totals totals[2];

	for (int run = 0; run < 2; run++) {
		int fd = detached_set(&self->plan, 0, 0);
		struct peer *owner = peer_new(NULL, PEER_THREAD);

		ASSERT_EQ(0, peer_attach(owner, fd));
		EXPECT_EQ(-EPERM, device_request(fd, PMCPIN_IOC_DESTROY, NULL));
		peer_exit(owner, run * TURNS);

		totals[run] = totals_of(fd);
		EXPECT_EQ(0, totals[run].nr_threads);
		EXPECT_EQ(PMCPIN_STATE_LEFT, state_of(fd));
		EXPECT_EQ(-EINVAL, device_attach(fd));
		EXPECT_EQ(0, device_request(fd, PMCPIN_IOC_DESTROY, NULL));
		EXPECT_TRUE(pmu_is_back(self->nr_sets));
		EXPECT_TRUE(totals_are(fd, &totals[run]));
	}
	for (unsigned int i = 0; i < self->plan.nr; i++)
		EXPECT_TRUE(count_is_turns(self->plan.events[i], TURNS,
					   totals[1].values[i] - totals[0].values[i]));
}

TEST_F(life, mapping_keeps_the_set_after_close)
{
	int fd = detached_set(&self->plan, 0, 0);
	const volatile struct pmcpin_page *page = device_map(fd);
	uint64_t entries;

	ASSERT_NE(NULL, page);
	ASSERT_EQ(0, device_attach(fd));
	entries = page->tallies.kernel_entries;
	ASSERT_EQ(0, close(fd));

	EXPECT_EQ(PMCPIN_STATE_RUNNING, page->state);
	EXPECT_LT(entries, page->tallies.kernel_entries);
	EXPECT_TRUE(plan_is_counting(&self->plan));

	ASSERT_EQ(0, device_unmap(page));
	EXPECT_TRUE(rdpmc_faults(0));
	EXPECT_TRUE(pmu_is_back(self->nr_sets));
}

TEST_F(life, mapping_of_a_destroyed_set_stays_its_own)
{
	int fd = detached_set(&self->plan, 0, 0);
	const volatile struct pmcpin_page *page = device_map(fd);
	struct pmcpin_page last;

	ASSERT_NE(NULL, page);
	ASSERT_EQ(0, device_attach(fd));
	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_DESTROY, NULL));
	ASSERT_EQ(0, close(fd));
	last = *page;
	EXPECT_EQ(PMCPIN_STATE_DESTROYED, last.state);
	EXPECT_TRUE(pmu_is_back(self->nr_sets));

	ASSERT_EQ(0, open_by_library(&self->plan));
	EXPECT_EQ(0, memcmp(&last, (const void *)page, sizeof(last)));
	ASSERT_EQ(0, device_unmap(page));
	EXPECT_TRUE(plan_is_counting(&self->plan));
}

TEST_F(life, set_ends_with_the_socket_that_carries_it)
{
	int fd = detached_set(&self->plan, 0, 0), sockets[2];

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets));
	ASSERT_EQ(0, device_attach(fd));
	ASSERT_EQ(0, pass_file(sockets[0], fd));
	ASSERT_EQ(0, close(fd));
	EXPECT_TRUE(plan_is_counting(&self->plan));

	close(sockets[0]);
	close(sockets[1]);
	ASSERT_TRUE(EVENTUALLY(device_nr_sets() == self->nr_sets));
	EXPECT_TRUE(rdpmc_faults(0));
}

/* The holder is a process that has been given the file. The owner is a thread of the test. */
FIXTURE(passed) {
	struct plan plan, next_plan;
	int nr_sets;
	int fd, holders_fd, sockets[2];
	struct peer *holder;
	struct pmcpin_totals totals;
};

FIXTURE_VARIANT(passed) {
	bool by_socket;
};

FIXTURE_VARIANT_ADD(passed, by_fork) { false };
FIXTURE_VARIANT_ADD(passed, by_socket) { true };

FIXTURE_SETUP(passed)
{
	REQUIRE_DEVICE();
	REQUIRE_RDPMC_CLOSED();
	ASSERT_EQ(0, plan_all(&self->plan, 0));
	ASSERT_EQ(0, plan_all(&self->next_plan, 1));
	self->nr_sets = device_nr_sets();
}

FIXTURE_TEARDOWN_PARENT(passed)
{
	EXPECT_TRUE(peers_dismiss(self->nr_sets));
}

static long receive_file(void *socket)
{
	return pass_file(*(int *)socket, -1);
}

static void share_set(struct __test_metadata *_metadata, struct _test_data_passed *self,
		      bool by_socket, unsigned int max_inheritors)
{
	if (by_socket) {
		ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, self->sockets));
		self->holder = peer_new(NULL, PEER_PROCESS);
		self->fd = detached_set(&self->plan, 0, max_inheritors);
		ASSERT_EQ(0, pass_file(self->sockets[0], self->fd));
		self->holders_fd = peer_run(self->holder, receive_file, &self->sockets[1]);
		ASSERT_LE(0, self->holders_fd);
	} else {
		self->fd = detached_set(&self->plan, 0, max_inheritors);
		self->holders_fd = self->fd;
		self->holder = peer_new(NULL, PEER_PROCESS);
	}
}

static long read_totals(void *argument)
{
	struct _test_data_passed *self = argument;

	return device_totals(self->holders_fd, 0, &self->totals);
}

static long change_events(void *argument)
{
	struct _test_data_passed *self = argument;

	return device_change(self->holders_fd, self->next_plan.counters, self->next_plan.nr);
}

TEST_F(passed, holder_reads_totals_and_controls_nothing)
{
	struct peer *owner = peer_new(NULL, PEER_THREAD);

	share_set(_metadata, self, variant->by_socket, 0);
	ASSERT_EQ(0, peer_attach(owner, self->fd));
	peer_work(owner, TURNS);

	ASSERT_EQ(0, peer_run(self->holder, read_totals, self));
	EXPECT_TRUE(count_is_about_turns(self->plan.events[0], TURNS, self->totals.values[0]));

	EXPECT_EQ(-EPERM, peer_request(self->holder, self->holders_fd, PMCPIN_IOC_START));
	EXPECT_EQ(-EPERM, peer_request(self->holder, self->holders_fd, PMCPIN_IOC_STOP));
	EXPECT_EQ(-EPERM, peer_request(self->holder, self->holders_fd, PMCPIN_IOC_RESET));
	EXPECT_EQ(-EPERM, peer_request(self->holder, self->holders_fd, PMCPIN_IOC_DESTROY));
	EXPECT_EQ(-EPERM, peer_run(self->holder, change_events, self));
	EXPECT_EQ(-EINVAL, peer_attach(self->holder, self->holders_fd));
	EXPECT_FALSE(peer_has_grant(self->holder));
	EXPECT_EQ(0, peer_syscall(self->holder, SYS_close, self->holders_fd, 0, 0));

	EXPECT_TRUE(totals_are(self->fd, &self->totals));
	EXPECT_TRUE(work_is_counted(self->fd, &self->plan, owner));
	EXPECT_TRUE(peer_is_counting(owner, &self->plan));
}

TEST_F(passed, holder_attaches_and_outlasts_the_maker)
{
	share_set(_metadata, self, variant->by_socket, 0);
	ASSERT_EQ(0, peer_attach(self->holder, self->holders_fd));
	EXPECT_TRUE(rdpmc_faults(0));
	EXPECT_TRUE(work_is_counted(self->fd, &self->plan, self->holder));

	ASSERT_EQ(0, close(self->fd));
	EXPECT_TRUE(peer_is_counting(self->holder, &self->plan));
	peer_exit(self->holder, 0);
	EXPECT_TRUE(pmu_is_back(self->nr_sets));
}

/* The holder makes the last close. @thread must lose the set, and be fit for another. */
static void end_under(struct __test_metadata *_metadata, struct _test_data_passed *self,
		      struct peer *thread)
{
	ASSERT_EQ(0, close(self->fd));
	ASSERT_TRUE(peer_is_counting(thread, &self->plan));
	ASSERT_EQ(0, peer_syscall(self->holder, SYS_close, self->holders_fd, 0, 0));

	EXPECT_FALSE(peer_has_grant(thread));
	EXPECT_TRUE(pmu_is_back(self->nr_sets));
	EXPECT_FALSE(peer_has_grant(peer_new(thread, PEER_THREAD)));

	self->fd = detached_set(&self->next_plan, 0, 0);
	ASSERT_EQ(0, peer_attach(thread, self->fd));
	EXPECT_TRUE(peer_is_counting(thread, &self->next_plan));
	peer_exit(thread, 0);
	EXPECT_EQ(PMCPIN_STATE_LEFT, state_of(self->fd));
}

static struct peer *thread_in_set(struct __test_metadata *_metadata, struct _test_data_passed *self,
				  bool by_socket, bool inherits)
{
	struct peer *owner;

	/* So that the holder does not displace a thread that runs on the next CPU. */
	ASSERT_EQ(0, cpu_pin(0));
	share_set(_metadata, self, by_socket, inherits ? 2 : 0);
	owner = peer_new(NULL, PEER_THREAD);
	ASSERT_EQ(0, peer_attach(owner, self->fd));
	return inherits ? peer_new(owner, PEER_THREAD) : owner;
}

TEST_F(passed, last_close_frees_a_sleeping_owner)
{
	end_under(_metadata, self, thread_in_set(_metadata, self, variant->by_socket, false));
}

TEST_F(passed, last_close_frees_a_running_owner)
{
	struct peer *owner = thread_in_set(_metadata, self, variant->by_socket, false);

	peer_keep_running(owner);
	end_under(_metadata, self, owner);
}

TEST_F(passed, last_close_frees_a_sleeping_inheritor)
{
	end_under(_metadata, self, thread_in_set(_metadata, self, variant->by_socket, true));
}

TEST_F(passed, last_close_frees_a_running_inheritor)
{
	struct peer *inheritor = thread_in_set(_metadata, self, variant->by_socket, true);

	peer_keep_running(inheritor);
	end_under(_metadata, self, inheritor);
}

TEST_HARNESS_MAIN
