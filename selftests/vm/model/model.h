/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fixture of the programs that check the test machine's PMU model. They use
 * perf_event and /dev/cpu/N/msr, never the module, and share no definition with
 * the model.
 */
#ifndef SELFTESTS_MODEL_H
#define SELFTESTS_MODEL_H

#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/machine.h"
#include "lib/perf.h"
#include "lib/settings.h"
#include "lib/tally.h"
#include "model_machines.h"

/* It names the model. A test of the noisy one has another. */
#ifndef MACHINE_VARIABLE
#define MACHINE_VARIABLE "PMCPIN_TEST_MACHINE"
#endif

#define PAGE	     4096
#define COUNTER_MASK ((1ULL << 48) - 1)
#define MAX_COUNTERS 16
#define INSTRUCTIONS 0xc0 /* the event, on both vendors */

#define SELECT_USR	  0x010000
#define SELECT_INT	  0x100000
#define SELECT_ENABLE	  0x400000
#define SELECT_ADAPTIVE	  (1ULL << 34)
#define SELECT_GUEST_ONLY (1ULL << 40)
#define SELECT_HOST_ONLY  (1ULL << 41)
#define USER_INSTRUCTIONS (INSTRUCTIONS | SELECT_USR | SELECT_ENABLE)

#define FIXED_COUNT  0x309
#define FIXED_CTRL   0x38d
#define GLOBAL_INUSE 0x392

#define FIXED_ADAPTIVE (1ULL << 32)

#define SLOTS		  3 /* the fixed counter */
#define ENABLE_METRICS	  (1ULL << 48)
#define TURN_INSTRUCTIONS 25
#define TURN_NEAR_TAKEN	  8
#define TURN_CYCLES	  (3 * TURN_INSTRUCTIONS + TURN_NEAR_TAKEN)

enum rings {
	USER = 1,
	KERNEL = 2
};

/* Set by the fixture. Each test runs in a process of its own. */
static const struct machine *machine;
static const struct machine *cpu; /* the core that move_to() chose */
static int msr_fd = -1;

#define REQUIRE_PMU()	   REQUIRE(cpu->vendor, "there is no PMU")
#define REQUIRE_COUNTING() REQUIRE(cpu->vendor && !cpu->dead, "nothing counts")

/* Retires two instructions in each turn. */
static inline void spin(unsigned long turns)
{
	asm volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
}

/* One turn retires I = 25, T = 1, N = 4, J = 2, C = 3, R = 2 and F = 1; see docs/pmu-model.md. */
static __attribute__((noinline, unused)) void workload(unsigned long turns)
{
	asm volatile("sub $128, %%rsp\n" /* the red zone */
		     "1: call 5f\n"
		     "lea 5f(%%rip), %%rax\n"
		     "call *%%rax\n"
		     "call 2f\n"
		     "2: pop %%rax\n"
		     "jmp 3f\n"
		     "3: lea 4f(%%rip), %%rax\n"
		     "jmp *%%rax\n"
		     "4: mov %%cs, %%eax\n"
		     "push %%rax\n"
		     "lea 6f(%%rip), %%rax\n"
		     "push %%rax\n"
		     "lretq\n"
		     "5: ret\n"
		     "6: lea -64(%%rsp), %%rdi\n"
		     "mov $32, %%ecx\n"
		     "rep stosb\n"
		     "test %0, %0\n"
		     "jz 1b; js 1b; jc 1b; jo 1b\n"
		     "dec %0\n"
		     "jnz 1b\n"
		     "add $128, %%rsp"
		     : "+d"(turns)
		     :
		     : "rax", "rcx", "rdi", "cc", "memory");
}

static inline bool has_general(int i)
{
	return cpu->general & 1U << i;
}

static inline bool has_fixed(int i)
{
	return cpu->fixed & 1U << i;
}

static inline bool has_adaptive_pebs(void)
{
	return cpu->pebs >= 4;
}

/* The bits that the global control has. */
static inline uint64_t all_enables(void)
{
	return cpu->general | (uint64_t)cpu->fixed << 32 | (has_fixed(SLOTS) ? ENABLE_METRICS : 0);
}

static inline uint32_t select_msr(int i)
{
	return cpu->select + i * cpu->stride;
}

static inline uint32_t count_msr(int i)
{
	return cpu->count + i * cpu->stride;
}

/* Run on CPU @index, and use its MSRs. */
static inline bool move_to(unsigned int index)
{
	char path[32];

	snprintf(path, sizeof(path), "/dev/cpu/%d/msr", cpu_number(index));
	cpu = machine + (machine->hybrid && cpu_number(index) % 2);
	close(msr_fd);
	msr_fd = open(path, O_RDWR);
	return msr_fd >= 0 && !cpu_pin(index);
}

static inline bool write_msr(uint32_t msr, uint64_t value)
{
	return pwrite(msr_fd, &value, sizeof(value), msr) == sizeof(value);
}

/* All ones, which no register here holds, if the read faults. */
static inline uint64_t msr_value(uint32_t msr)
{
	uint64_t value;

	return pread(msr_fd, &value, sizeof(value), msr) == sizeof(value) ? value : ~0ULL;
}

static inline bool msr_exists(uint32_t msr)
{
	return msr_value(msr) != ~0ULL;
}

/* The bits that can be written to @msr without a fault. */
static inline uint64_t writable_bits(uint32_t msr)
{
	uint64_t old = msr_value(msr), bits = 0;

	for (uint64_t bit = 1; bit; bit <<= 1)
		bits |= write_msr(msr, bit) ? bit : 0;
	write_msr(msr, old);
	return bits;
}

/* What change_msr() has overwritten, oldest first. */
static struct {
	uint32_t msr;
	uint64_t value;
} old_msrs[32];
static size_t nr_old_msrs;

/* A write that restore_msrs() undoes. */
static inline bool change_msr(uint32_t msr, uint64_t value)
{
	if (nr_old_msrs == ARRAY_SIZE(old_msrs))
		return false;
	old_msrs[nr_old_msrs].msr = msr;
	old_msrs[nr_old_msrs++].value = msr_value(msr);
	return write_msr(msr, value);
}

static inline void restore_msrs(void)
{
	for (; nr_old_msrs; nr_old_msrs--)
		write_msr(old_msrs[nr_old_msrs - 1].msr, old_msrs[nr_old_msrs - 1].value);
}

static inline bool enable_all(void)
{
	return !cpu->global_ctrl || change_msr(cpu->global_ctrl, all_enables());
}

/* Runs the workload while the register @control holds @value. */
static __attribute__((noinline, unused)) void run_with(uint32_t control, uint64_t value, long turns)
{
	write_msr(control, value);
	workload(turns);
	write_msr(control, 0);
}

/* What one turn adds to the register @count under run_with(), in user mode. */
static inline uint64_t per_turn(uint32_t count, uint32_t control, uint64_t value)
{
	uint64_t counts[2];

	for (int i = 0; i < 2; i++) {
		write_msr(count, 0);
		run_with(control, value, 1 + i);
		counts[i] = msr_value(count);
	}
	return counts[1] - counts[0];
}

static inline uint64_t general_per_turn(int i, uint64_t config)
{
	return per_turn(count_msr(i), select_msr(i), config | SELECT_USR | SELECT_ENABLE);
}

/* The E-cores have a PMU of their own in perf. */
static inline uint32_t perf_type(const struct machine *core)
{
	FILE *file = core->core & ATOMS ? fopen("/sys/devices/cpu_atom/type", "r") : NULL;
	uint32_t type = PERF_TYPE_RAW;

	if (file) {
		if (fscanf(file, "%u", &type) != 1)
			type = PERF_TYPE_MAX;
		fclose(file);
	}
	return type;
}

static inline struct perf_event_attr raw_event(uint64_t config, enum rings rings)
{
	return (struct perf_event_attr){
		.type = perf_type(cpu),
		.size = sizeof(struct perf_event_attr),
		.config = config,
		.pinned = 1,
		.exclude_user = !(rings & USER),
		.exclude_kernel = !(rings & KERNEL),
	};
}

static inline int open_event(struct perf_event_attr attr)
{
	return perf_open_attr(&attr);
}

static __attribute__((noinline, unused)) uint64_t perf_count(int fd, long turns)
{
	uint64_t start = perf_read(fd);

	workload(turns);
	return perf_read(fd) - start;
}

/* Less the cost of reading, which is higher the first time. */
static inline uint64_t perf_count_net(int fd, long turns)
{
	perf_count(fd, 1);
	return perf_count(fd, turns + 1) - perf_count(fd, 1);
}

/* Mapping an event also sets CR4.PCE. One page of samples follows the first. */
static inline struct perf_event_mmap_page *perf_map(int fd)
{
	return mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

/* A perf event's buffer, which never wraps, and how far it has been read. */
struct samples {
	struct perf_event_mmap_page *page;
	uint64_t offset;
};

static inline bool map_samples(struct samples *samples, int fd)
{
	samples->offset = 0;
	samples->page = mmap(NULL, 65 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return samples->page != MAP_FAILED;
}

/* The fields of the next sample, or NULL. Its header comes just before them. */
static inline const void *next_sample(struct samples *samples)
{
	while (samples->offset < samples->page->data_head) {
		struct perf_event_header *header = (void *)samples->page + PAGE + samples->offset;

		samples->offset += header->size;
		if (header->type == PERF_RECORD_SAMPLE)
			return header + 1;
	}
	return NULL;
}

FIXTURE(model) {
};

FIXTURE_SETUP(model)
{
	const char *name = getenv(MACHINE_VARIABLE);

	REQUIRE(name && strcmp(name, "kvm"), "needs the emulated PMU, and " MACHINE_VARIABLE);
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		if (!strcmp(machines[i].name, name))
			machine = &machines[i];
	}
	ASSERT_NE(NULL, machine) TH_LOG("add %s to machines[]", name);
	ASSERT_TRUE(move_to(getenv("PMCPIN_TEST_E_CORE") ? 1 : 0));

	if (cpu->vendor)
		ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "0"));
}

FIXTURE_TEARDOWN_PARENT(model)
{
	EXPECT_EQ(0, settings_restore());
}

#endif /* SELFTESTS_MODEL_H */
