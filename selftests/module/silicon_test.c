// SPDX-License-Identifier: GPL-2.0
/* What the module assumes of counters in idle states, in the kernel and at an interrupt. */
#include <sys/param.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/perf.h"
#include "lib/rdpmc.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/tracepoint.h"
#include "lib/workload.h"

#define TURNS 10000

#define MAX_IDLE_STATES 10
#define SLEEPS		200
#define SWITCHES	1000
#define INTERRUPTS	101
#define MAX_RUNS	200000 /* of waiting for those interrupts */

/* On silicon a few sleeps may be hit by an SMI, a hypervisor or another program's set. */
#define MAX_RELOADS (emulated() ? 0 : SLEEPS / 10)

/* A fault would be an event or more at each switch. Interrupts add far less. */
#define SWITCH_SLACK (emulated() ? 0 : SWITCHES / 2)

/* One is expected, for the interrupt itself. The rest is a guess. */
#define MAX_PER_INTERRUPT (emulated() ? 0 : 4)

#define INTEL_SMI_COUNT		0x34
#define INTEL_CORE_C6_RESIDENCY 0x3fd

FIXTURE(silicon) {
	struct plan plan;
	struct pmcpin_set *set;
};

FIXTURE_SETUP(silicon)
{
	REQUIRE_DEVICE();
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, plan_all(&self->plan, 0));
}

FIXTURE_TEARDOWN(silicon)
{
	EXPECT_EQ(0, pmcpin_close(self->set));
}

/* How far an MSR that only counts up has gone since it was @before, in words. */
static const char *msr_advance(unsigned int cpu, uint32_t msr, uint64_t before)
{
	static char text[24];

	if (before == UINT64_MAX)
		return "unknown";
	snprintf(text, sizeof(text), "%lu", register_value(cpu, msr) - before);
	return text;
}

static bool read_idle_state(unsigned int state, const char *file, char text[32])
{
	char path[96];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/cpuidle/state%u/%s",
		 cpu_number(1), state, file);
	return !setting_read(path, text, 32);
}

static long idle_entries(unsigned int state)
{
	char text[32];

	return read_idle_state(state, "usage", text) ? atol(text) : 0;
}

/* The worker is on the second CPU, which has nothing to do between its jobs. */
static void expect_to_survive_idle(struct __test_metadata *_metadata, const struct plan *plan,
				   int fd, struct peer *worker, const char *whose)
{
	const uint64_t residency = register_value(1, INTEL_CORE_C6_RESIDENCY);
	char states[MAX_IDLE_STATES * 56] = "", name[32];
	long entries[MAX_IDLE_STATES];
	unsigned long turns = TURNS;

	for (unsigned int i = 0; i < MAX_IDLE_STATES; i++)
		entries[i] = idle_entries(i);
	peer_work(worker, TURNS);
	for (useconds_t nap = 50; nap < 300000; nap *= 2, turns += TURNS) {
		usleep(nap);
		peer_work(worker, TURNS);
	}
	for (unsigned int i = 0; i < MAX_IDLE_STATES && read_idle_state(i, "name", name); i++)
		sprintf(strchr(states, '\0'), " %s %ld", name, idle_entries(i) - entries[i]);
	/* The CPU may choose a lighter state than Linux asks for. */
	note_figure("%s is marked %#x after the idle states:%s; ticks in core C6: %s", whose,
		    disturbance_of(fd), *states ? states : " only HLT",
		    msr_advance(1, INTEL_CORE_C6_RESIDENCY, residency));

	EXPECT_TRUE(plan_has_counted(plan, fd, turns));
	EXPECT_TRUE(work_is_counted(fd, plan, worker));
}

TEST_F(silicon, thread_survives_idle_states)
{
	struct peer *worker = peer_new(NULL, PEER_THREAD);
	int fd = detached_set(&self->plan, 0, 0);

	REQUIRE_TWO_CPUS();
	ASSERT_EQ(0, peer_pin(worker, 1));
	ASSERT_EQ(0, peer_attach(worker, fd));
	expect_to_survive_idle(_metadata, &self->plan, fd, worker, "a thread's set");
}

/* Nothing would restore these counters. */
TEST_F(silicon, whole_cpu_survives_idle_states)
{
	struct peer *worker = peer_new(NULL, PEER_THREAD);

	REQUIRE_TWO_CPUS();
	REQUIRE_IDLE_CPU(1);
	ASSERT_EQ(0, peer_pin(worker, 1));
	expect_to_survive_idle(_metadata, &self->plan, detached_cpu_set(&self->plan, 0, 1U << 1),
			       worker, "a whole-CPU set");
}

/* A thread that wakes has its counters loaded anew if any of them has moved. */
TEST_F(silicon, user_mode_counters_stand_still_in_the_kernel)
{
	uint64_t loads;
	int fd;

	REQUIRE_TRACEPOINTS();
	fd = tracepoint_count("pmcpin/pmcpin_load", NULL);
	ASSERT_LE(0, fd);
	ASSERT_EQ(0, plan_open(&self->plan, &self->set, 0));
	loads = perf_read(fd);
	ASSERT_LT(0, loads);
	for (int i = 0; i < SLEEPS; i++)
		usleep(i % 10 ? 100 : 5000);
	loads = perf_read(fd) - loads;
	note_figure("counters of user mode had moved after %lu of %d sleeps", loads, SLEEPS);
	EXPECT_GE(MAX_RELOADS, loads);
}

/* A byte goes to and fro between the caller and a child on its CPU. */
struct rally {
	struct hook serve, wait;
	pid_t partner;
	char ball;
};

/* The partner has a set of @plan. */
static void rally_begin(struct rally *rally, const struct plan *plan)
{
	struct pmcpin_set *set;
	int there[2], back[2];

	if (pipe(there) || pipe(back))
		abort();
	rally->partner = fork();
	rally->serve =
		(struct hook){ SYS_write,
			       { rally->partner ? there[1] : back[1], (long)&rally->ball, 1 },
			       &rally->wait };
	rally->wait = (struct hook){ SYS_read,
				     { rally->partner ? back[0] : there[0], (long)&rally->ball, 1 },
				     &rally->serve };
	if (!rally->partner) {
		if (plan_open(plan, &set, 0))
			_exit(1);
		workload_hooked(2 * SWITCHES, 7, &rally->wait);
		_exit(0);
	}
	close(back[1]);
}

static bool rally_end(const struct rally *rally)
{
	int status;

	return waitpid(rally->partner, &status, 0) == rally->partner && !status;
}

static MEASURED uint32_t count_rounds(uint32_t ecx, const struct hook *hook)
{
	uint64_t before = raw_rdpmc(ecx);

	workload_hooked(2 * SWITCHES, 1, hook);
	return raw_rdpmc(ecx) - before;
}

/*
 * One set is written over the other without a stop. perf cannot judge that, as its stops may skid.
 * So the referee is the same counter, in the same loop with a system call that does not switch.
 */
TEST_F(silicon, running_counters_take_a_new_selector_and_value)
{
	const struct hook no_switch = { SYS_getppid, { 0 }, &no_switch };
	struct plan *plan = &self->plan, other;
	struct rally rally;

	for (unsigned int first = EVENT_INSTRUCTIONS; first <= EVENT_BRANCHES; first++) {
		const struct event *event = general_event(first);
		int least = INT_MAX, most = INT_MIN;

		/* The partner has cycles on the general counters. */
		other = *plan;
		for (unsigned int i = 0; i < plan->nr_general; i++) {
			plan->counters[i].config = event->config;
			plan->events[i] = event;
			other.counters[i].config = general_event(2)->config;
		}
		for (unsigned int i = 0; i < plan->nr; i++) {
			const uint32_t ecx = plan->counters[i].ecx;
			int excess;

			if (plan->events[i]->config != event->config)
				continue;
			rally_begin(&rally, &other);
			ASSERT_EQ(0, plan_open(plan, &self->set, 0));
			excess = count_rounds(ecx, &rally.serve) - count_rounds(ecx, &no_switch);
			ASSERT_TRUE(rally_end(&rally));
			EXPECT_GE(SWITCH_SLACK, abs(excess)) TH_LOG("on counter %#x", ecx);
			EXPECT_LE(SWITCHES, pmcpin_page(self->set)->tallies.switches);
			EXPECT_EQ(0, disturbance_of(pmcpin_fd(self->set)));
			ASSERT_EQ(0, pmcpin_close(self->set));
			self->set = NULL;
			least = MIN(least, excess);
			most = MAX(most, excess);
		}
		note_figure("%d switches between two sets add %d to %d %s", SWITCHES, least, most,
			    event->name);
	}
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* The module tallies interrupts, but neither SMIs nor those of a hypervisor. */
TEST_F(silicon, interrupt_adds_only_a_few_events)
{
	/* A CPU of nohz_full= has no tick. */
	struct perf_event_attr timer = { PERF_TYPE_SOFTWARE, .sample_period = 2000000,
					 .exclude_kernel = 1 };
	const volatile struct pmcpin_tallies *tallies;

	perf_open_attr(&timer);
	ASSERT_EQ(0, plan_open(&self->plan, &self->set, 0));
	tallies = &pmcpin_page(self->set)->tallies;
	for (unsigned int i = EVENT_INSTRUCTIONS; i <= EVENT_BRANCHES; i++) {
		const uint64_t smis = register_value(0, INTEL_SMI_COUNT);
		const struct event *event = self->plan.events[i];
		const uint32_t ecx = self->plan.counters[i].ecx;
		unsigned int nr = 0, calm = 0, calm_wrong = 0;
		int added[INTERRUPTS], calm_most = 0;
		uint32_t due = UINT32_MAX;

		for (int run = 0; run < 10; run++) {
			uint32_t overhead = count_turns(ecx, 0);

			due = MIN(due, overhead + TURNS * event->per_turn);
		}
		for (int run = 0; run < MAX_RUNS && nr < INTERRUPTS; run++) {
			uint64_t entries = tallies->kernel_entries;
			int excess = count_turns(ecx, TURNS) - due;

			entries = tallies->kernel_entries - entries;
			if (entries == 1) {
				added[nr++] = excess;
			} else if (!entries) {
				calm++;
				calm_wrong += !!excess;
				calm_most = MAX(calm_most, abs(excess));
			}
		}
		ASSERT_EQ(INTERRUPTS, nr) TH_LOG("%u runs had no interrupt", calm);
		qsort(added, nr, sizeof(*added), compare);
		note_figure("an interrupt adds %d to %d %s, in the median %d", added[0],
			    added[nr - 1], event->name, added[nr / 2]);
		note_figure("%u of %u runs without one are off, by up to %d; SMIs: %s", calm_wrong,
			    calm, calm_most, msr_advance(0, INTEL_SMI_COUNT, smis));
		EXPECT_GE(MAX_PER_INTERRUPT, abs(added[nr / 2]));
		/* What pmcpin check allows besides. */
		EXPECT_GE(emulated() ? 0 : due / 1000, calm_most);
	}
}

TEST_HARNESS_MAIN
