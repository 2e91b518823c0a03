// SPDX-License-Identifier: GPL-2.0
/* What io_uring's threads do for a program is in its kernel-mode totals. */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "lib/device.h"
#include "lib/observer.h"

static char buffer[1 << 20];

/* Read into the buffer, on a worker of a new ring. Returns the bytes, or a negative errno. */
static long read_on_a_worker(int fd)
{
	struct io_uring_params params = { 0 };
	int ring = syscall(SYS_io_uring_setup, 1, &params);
	struct io_uring_sqe *request;
	char *submitted, *completed;

	if (ring < 0)
		return -errno;
	submitted = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	completed = mmap(NULL, 4096, PROT_READ, MAP_SHARED, ring, IORING_OFF_CQ_RING);
	request = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
	*request = (struct io_uring_sqe){ .opcode = IORING_OP_READ,
					  .flags = IOSQE_ASYNC,
					  .fd = fd,
					  .addr = (uintptr_t)buffer,
					  .len = sizeof(buffer) };
	*(uint32_t *)(submitted + params.sq_off.tail) = 1;
	if (syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) < 0)
		return -errno;
	return ((struct io_uring_cqe *)(completed + params.cq_off.cqes))->res;
}

FIXTURE(workers) {
	int random;
};

FIXTURE_SETUP(workers)
{
	REQUIRE_DEVICE();
	REQUIRE(!geteuid(), "needs root");
	REQUIRE(syscall(SYS_io_uring_setup, 0, NULL) < 0 && errno == EFAULT, "needs io_uring");
	self->random = open("/dev/urandom", O_RDONLY);
	memset(buffer, 1, sizeof(buffer));
}

FIXTURE_TEARDOWN(workers)
{
}

TEST_F(workers, are_in_kernel_mode_totals)
{
	uint64_t direct, both;
	struct pmcpin_set *set;

	ASSERT_EQ(0, pmcpin_open(&set, "instructions:k", PMCPIN_INHERIT, NULL));
	ASSERT_EQ(sizeof(buffer), read(self->random, buffer, sizeof(buffer)));
	ASSERT_EQ(0, pmcpin_totals(set, &direct, 1, NULL));
	ASSERT_EQ(sizeof(buffer), read_on_a_worker(self->random));
	ASSERT_EQ(0, pmcpin_totals(set, &both, 1, NULL));
	EXPECT_LT(direct / 2, both - direct);
	EXPECT_GT(2 * direct, both - direct);
}

static void fill_the_pool_and_read(struct __test_metadata *_metadata, int fd, const char *events,
				   int error)
{
	struct pmcpin_set *set;
	uint64_t total;

	ASSERT_EQ(0, pmcpin_open(&set, events, PMCPIN_INHERIT_UP_TO(1), NULL));
	peer_new(NULL, PEER_THREAD);
	ASSERT_EQ(sizeof(buffer), read_on_a_worker(fd));
	EXPECT_EQ(error, pmcpin_totals(set, &total, 1, NULL));
}

TEST_F(workers, are_lost_if_there_is_no_room)
{
	fill_the_pool_and_read(_metadata, self->random, "instructions:k", -EOVERFLOW);
}

TEST_F(workers, need_no_room_if_only_user_mode_counts)
{
	fill_the_pool_and_read(_metadata, self->random, "instructions:u", 0);
}

TEST_HARNESS_MAIN
