// SPDX-License-Identifier: GPL-2.0
/* A thread in a set that runs a virtual CPU of KVM. The guest's branches are not shown. */
#include <err.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "lbr.h"
#include "lib/module.h"
#include "lib/observer.h"
#include "lib/perf.h"
#include "lib/printed.h"
#include "lib/registers.h"
#include "lib/workload.h"

#define GUEST_PAGE  0x1000
#define GUEST_TURNS 1000
#define SLOW	    120 /* seconds */

#define KVM_MODULES "/lib/modules/kvm/*.ko"

/* 1: mov $GUEST_TURNS, %ecx; 2: dec %ecx; jnz 2b; out %al, $0; jmp 1b; 3: jmp 3b */
static const uint8_t guest_code[] = {
	0xb9,
	GUEST_TURNS & 0xff,
	GUEST_TURNS >> 8,
	0,
	0,
	0x49,
	0x75,
	0xfd,
	0xe6,
	0x00,
	0xeb,
	0xf4,
	0xeb,
	0xfe,
};

#define GUEST_SPIN (GUEST_PAGE + sizeof(guest_code) - 2)

#define GUEST_INSTRUCTIONS (2 * GUEST_TURNS + 2) /* the out exits before it retires */

FIXTURE(vcpu) {
	int fd;
};

/* The module finds KVM's tracepoint whichever of the two is loaded first. */
FIXTURE_VARIANT(vcpu) {
	bool kvm_first;
};

FIXTURE_VARIANT_ADD(vcpu, kvm_loaded_later) {
	.kvm_first = false,
};

FIXTURE_VARIANT_ADD(vcpu, kvm_loaded_first) {
	.kvm_first = true,
};

/* The guest runs in ring 3, where a filter for user mode lets its branches through. */
static void enter_user_mode(struct __test_metadata *_metadata, int vcpu)
{
	struct kvm_segment flat = { .limit = ~0U, .present = 1, .dpl = 3, .db = 1, .s = 1, .g = 1 };
	struct kvm_regs regs = { .rip = GUEST_PAGE, .rflags = 0x3002 /* IOPL 3 */ };
	struct kvm_sregs sregs;

	ASSERT_EQ(0, ioctl(vcpu, KVM_GET_SREGS, &sregs));
	sregs.cr0 |= 1;
	sregs.cs = flat;
	sregs.cs.type = 11;
	sregs.cs.selector = 0x0b;
	sregs.ss = flat;
	sregs.ss.type = 3;
	sregs.ss.selector = 0x13;
	ASSERT_EQ(0, ioctl(vcpu, KVM_SET_SREGS, &sregs));
	ASSERT_EQ(0, ioctl(vcpu, KVM_SET_REGS, &regs));
}

/* Returns a virtual CPU that has run once, so that its page is mapped. */
static int make_vcpu(struct __test_metadata *_metadata)
{
	void *page =
		mmap(NULL, GUEST_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct kvm_userspace_memory_region region = {
		.guest_phys_addr = GUEST_PAGE,
		.memory_size = GUEST_PAGE,
		.userspace_addr = (uintptr_t)page,
	};
	int kvm = open("/dev/kvm", O_RDWR | O_CLOEXEC), vm = ioctl(kvm, KVM_CREATE_VM, 0), vcpu;
	const struct kvm_run *run;

	ASSERT_LE(0, vm);
	ASSERT_NE(MAP_FAILED, page);
	memcpy(page, guest_code, sizeof(guest_code));
	ASSERT_EQ(0, ioctl(vm, KVM_SET_USER_MEMORY_REGION, &region));
	vcpu = ioctl(vm, KVM_CREATE_VCPU, 0);
	ASSERT_LE(0, vcpu);
	enter_user_mode(_metadata, vcpu);

	run = mmap(NULL, sizeof(*run), PROT_READ, MAP_SHARED, vcpu, 0);
	ASSERT_NE(MAP_FAILED, run);
	ASSERT_EQ(0, ioctl(vcpu, KVM_RUN, 0));
	ASSERT_EQ(KVM_EXIT_IO, run->exit_reason);
	return vcpu;
}

FIXTURE_SETUP(vcpu)
{
	REQUIRE(machine_is("zen4") && !access("/lib/modules/kvm", F_OK),
		"needs the test machine's zen4, and a kernel with KVM");
	ASSERT_EQ(0, shell("for file in " KVM_MODULES "; do insmod $file || exit; done"));
	if (variant->kvm_first) {
		ASSERT_EQ(0, module_unload());
		ASSERT_EQ(0, module_restore());
	}
	ASSERT_EQ(0, cpu_pin(0));
	self->fd = make_vcpu(_metadata);
	cpu_hog();
}

/* So the module also sees the tracepoint go. */
FIXTURE_TEARDOWN_PARENT(vcpu)
{
	EXPECT_EQ(0, module_restore());
	if (machine_is("zen4") && !access("/dev/kvm", F_OK))
		EXPECT_EQ(0, shell("for file in $(ls -r " KVM_MODULES "); do %s || exit; done",
				   "name=${file#*-}; rmmod ${name%.ko}"));
}

TEST_F_TIMEOUT(vcpu, guest_leaves_a_gap_in_the_branches, SLOW)
{
	struct pmcpin_set *set = lbr_open(_metadata);
	struct pmcpin_branches middle;
	struct chain chain;

	/* Recording goes on at the next request. */
	chain_init(&chain, pmcpin_fd(set), ANY, 1);
	chain.calls[CHAIN_DEEP][0] = (struct chain_call){ SYS_ioctl, { self->fd, KVM_RUN } };
	chain.calls[CHAIN_MIDDLE][0] = chain_snapshot(&chain, &middle);
	chain.missed = 1 << CHAIN_DEEP;
	ASSERT_TRUE(run_without_switch(&chain, set));
	ASSERT_EQ(0, chain.calls[CHAIN_DEEP][0].result);
	EXPECT_TRUE(chain_shows_as_of(&chain, CHAIN_MIDDLE, &middle));
	EXPECT_TRUE(chain_is_exact(&chain));

	/* Or at the next switch, after which the guest is kept out again. */
	chain_init(&chain, pmcpin_fd(set), ANY, 2);
	chain.calls[CHAIN_DEEP][0] = (struct chain_call){ SYS_ioctl, { self->fd, KVM_RUN } };
	chain.calls[CHAIN_DEEP][1] = (struct chain_call){ SYS_poll, { 0, 0, 200 /* ms */ } };
	chain.gaps = 1 << CHAIN_DEEP;
	chain_run(&chain);
	EXPECT_TRUE(chain_is_exact(&chain));

	/* Without history, a switch after the guest leaves nothing of what came before it. */
	chain_init(&chain, pmcpin_fd(set), ANY | NO_HISTORY, 1);
	chain.calls[CHAIN_DEEP][0] = (struct chain_call){ SYS_ioctl, { self->fd, KVM_RUN } };
	ASSERT_TRUE(run_with_switch_at(&chain, set, CHAIN_MIDDLE));
	EXPECT_TRUE(chain_is_exact(&chain));
	EXPECT_EQ(0, pmcpin_page(set)->disturbed);
}

static MEASURED uint64_t count_runs(int vcpu)
{
	uint64_t before = pmcpin_rdpmc(PMCPIN_PMC(0));

	for (int i = 0; i < 10; i++)
		syscall(SYS_ioctl, vcpu, KVM_RUN, 0);
	return pmcpin_rdpmc(PMCPIN_PMC(0)) - before;
}

/* It also references the model's GuestOnly and HostOnly. */
TEST_F_TIMEOUT(vcpu, counts_include_the_guests_as_perfs_do, SLOW)
{
	struct perf_event_attr attr = perf_attr(general_event(EVENT_INSTRUCTIONS));
	uint64_t both, total, by_perf[2];
	struct pmcpin_set *set;

	for (int in_guest = 0; in_guest < 2; in_guest++) {
		int fd;

		attr.exclude_guest = !in_guest;
		attr.exclude_host = in_guest;
		fd = perf_open_attr(&attr);
		ASSERT_LE(0, fd);
		for (int i = 0; i < 10; i++)
			ASSERT_EQ(0, ioctl(self->fd, KVM_RUN, 0));
		by_perf[in_guest] = perf_read(fd);
		close(fd);
	}
	EXPECT_LT(0, by_perf[0]);
	EXPECT_GT(GUEST_INSTRUCTIONS, by_perf[0]);
	EXPECT_EQ(10 * GUEST_INSTRUCTIONS, by_perf[1]);

	ASSERT_EQ(0, pmcpin_open(&set, "instructions@pmc0", 0, NULL));
	both = count_runs(self->fd);
	EXPECT_LT(by_perf[1], both);
	EXPECT_GT(by_perf[1] + GUEST_INSTRUCTIONS, both);
	EXPECT_EQ(both, count_runs(self->fd));
	EXPECT_LE(0, pmcpin_totals(set, &total, 1, NULL));
}

static long spin_in_guest(void *vcpu)
{
	struct kvm_regs regs = { .rip = GUEST_SPIN, .rflags = 2 };

	if (!sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){}) &&
	    !ioctl(*(int *)vcpu, KVM_SET_REGS, &regs))
		ioctl(*(int *)vcpu, KVM_RUN, 0);
	err(1, "the guest has stopped");
}

/* The vCPU thread goes from the scheduler straight back into its guest. */
TEST_F_TIMEOUT(vcpu, guest_does_not_move_the_counters_of_a_thread_that_sleeps, SLOW)
{
	struct peer *owner = peer_new(NULL, PEER_THREAD), *vcpu = peer_new(NULL, PEER_THREAD);
	const uint32_t counter = registers()->counters[0].count;
	struct plan plan;

	ASSERT_EQ(0, plan_one(&plan, EVENT_INSTRUCTIONS));
	ASSERT_EQ(0, peer_pin(owner, 1));
	ASSERT_EQ(0, peer_pin(vcpu, 1));
	ASSERT_EQ(0, peer_attach(owner, detached_set(&plan, 0, 0)));
	peer_send(vcpu, spin_in_guest, &self->fd);

	for (int turn = 0; turn < 3; turn++) {
		uint64_t left;

		usleep(50000);
		ASSERT_TRUE(peer_is_counting(owner, &plan));
		left = register_value(1, counter);
		usleep(50000);
		EXPECT_EQ(left, register_value(1, counter));
	}
}

TEST_HARNESS_MAIN
