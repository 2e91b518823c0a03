// SPDX-License-Identifier: GPL-2.0
/* The module trusts what a set's page holds, so nothing may make it writable. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "kselftest_harness.h"
#include "lib/coreless.h"
#include "lib/device.h"
#include "lib/plan.h"

#define PAGE	 4096UL
#define WRITABLE (PROT_READ | PROT_WRITE)

static const long scribble = -1;

FIXTURE(readonly) {
	int fd;
	void *page;
	char before[PAGE];
};

FIXTURE_VARIANT(readonly) {
	int mode;
};

/* The kernel treats shared mappings of the two differently. */
FIXTURE_VARIANT_ADD(readonly, opened_to_write) { O_RDWR };
FIXTURE_VARIANT_ADD(readonly, opened_to_read) { O_RDONLY };

/* The set is detached, so that the module itself changes nothing. */
FIXTURE_SETUP(readonly)
{
	struct plan plan;

	REQUIRE_DEVICE();
	self->fd = open(PMCPIN_DEVICE, variant->mode | O_CLOEXEC);
	ASSERT_EQ(0, plan_all(&plan, 0));
	if (variant->mode == O_RDWR)
		ASSERT_EQ(0, device_configure(self->fd, plan.counters, plan.nr, PMCPIN_DETACHED));
	self->page = (void *)device_map(self->fd);
	ASSERT_NE(NULL, self->page);
	memcpy(self->before, self->page, PAGE);
}

FIXTURE_TEARDOWN(readonly)
{
	EXPECT_EQ(0, memcmp(self->before, self->page, PAGE));
}

TEST_F(readonly, writable_and_private_mappings_are_refused)
{
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, WRITABLE, MAP_SHARED, self->fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, self->fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, WRITABLE, MAP_PRIVATE, self->fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, self->fd, 0));
}

TEST_F(readonly, nothing_beyond_the_page_can_be_mapped)
{
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, self->fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, PROT_READ, MAP_SHARED, self->fd, PAGE));
	EXPECT_EQ(MAP_FAILED, mremap(self->page, PAGE, 2 * PAGE, MREMAP_MAYMOVE));
}

TEST_F_SIGNAL(readonly, store_faults, SIGSEGV)
{
	*(volatile long *)self->page = scribble;
}

static void expect_unwritable(struct __test_metadata *_metadata, void *page)
{
	struct iovec from = { (void *)&scribble, sizeof(scribble) },
		     to = { page, sizeof(scribble) };
	int memory = open("/proc/self/mem", O_RDWR), zeros = open("/dev/zero", O_RDONLY);

	ASSERT_LE(0, memory);
	EXPECT_EQ(EIO, pwrite(memory, &scribble, sizeof(scribble), (long)page) < 0 ? errno : 0);
	EXPECT_EQ(EFAULT, process_vm_writev(getpid(), &from, 1, &to, 1, 0) < 0 ? errno : 0);
	EXPECT_EQ(EFAULT, read(zeros, page, sizeof(scribble)) < 0 ? errno : 0);
	EXPECT_EQ(EACCES, mprotect(page, PAGE, WRITABLE) ? errno : 0);
	close(memory);
	close(zeros);
}

TEST_F(readonly, system_calls_cannot_write_it)
{
	expect_unwritable(_metadata, self->page);
	EXPECT_EQ(-1, write(self->fd, &scribble, sizeof(scribble)));

	/* It now comes back through the fault handler. */
	ASSERT_EQ(0, madvise(self->page, PAGE, MADV_DONTNEED));
	expect_unwritable(_metadata, self->page);
}

TEST_F(readonly, moving_it_gains_nothing)
{
	void *to = mmap(NULL, PAGE, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ASSERT_EQ(to, mremap(self->page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, to));
	self->page = to;
	expect_unwritable(_metadata, to);
}

/* A child has both the set's page, mapped anew, and the zeros that all children share. */
TEST_F(readonly, child_and_its_debugger_cannot_write_it)
{
	void *anew = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pid_t child = fork();
	int status;

	if (!child) {
		expect_unwritable(_metadata, self->page);
		_exit(mmap(anew, PAGE, PROT_READ, MAP_SHARED | MAP_FIXED, self->fd, 0) != anew ||
		      ptrace(PTRACE_TRACEME, 0, NULL, NULL) || raise(SIGSTOP));
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	ASSERT_TRUE(WIFSTOPPED(status));

	EXPECT_EQ(-1, ptrace(PTRACE_POKEDATA, child, anew, scribble));
	EXPECT_EQ(-1, ptrace(PTRACE_POKEDATA, child, self->page, scribble));
	EXPECT_EQ(*(long *)self->page, ptrace(PTRACE_PEEKDATA, child, anew, NULL));
	EXPECT_EQ(0, ptrace(PTRACE_PEEKDATA, child, self->page, NULL));
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

TEST_HARNESS_MAIN
