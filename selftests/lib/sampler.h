/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A loop whose every sample can be predicted, and a set that samples it.
 *
 * A turn of the loop passes SITES sites, each a load and a conditional branch. A record's
 * address thus tells the number of its event, modulo SITES. On silicon a record has only to
 * be at a site, with that site's data, and their number is judged within the tolerances below.
 * The functions that return bool log why they failed.
 */
#ifndef SELFTESTS_SAMPLER_H
#define SELFTESTS_SAMPLER_H

#define SITES	   13
#define SITE_BYTES 9
#define LOAD_BYTES 7
#define LINE	   64
#define FIRST_LINE 256 /* the offset of the first site's load; each has the next line */

#ifndef __ASSEMBLER__
#include <pmcpin.h>

#include "chain.h"
#include "perf.h"

/* On the emulated PMU, the job has chosen a CPU that can sample. */
#define REQUIRE_PEBS()                                                                     \
	REQUIRE(emulated() || (!device_pebs().reason && sampled_config(SAMPLED_BRANCHES)), \
		"needs PEBS on a known CPU, with pebs=1 and no KPTI; see pmcpin info")

/*
 * Silicon takes some cycles from an overflow to arming the counter, and the reload drops the
 * events of that shadow. Intel gives no figure, so this is a generous guess. A record may also
 * come one event early, so that a wrong reload fails the test of pmcpin check and not all tests.
 */
#define SHADOW_CYCLES 48

/* The events that may still reach a counter after it was stopped. */
#define STOP_SKID 4

/* The least that a site takes: a load from L1. */
#define SITE_CYCLES 4

/* Coprime, and such that a record too many or too few does not look like a late one. */
#define PERIOD	     134
#define OTHER_PERIOD 139

#define MAX_TRAILS 2
#define MAX_CALLS  64

/* A system call, and then the loop. The assembly knows the layout. */
struct step {
	struct chain_call call;
	unsigned long turns;
	const void *lines, *then;
};

/* Zero turns make it the last. */
struct step step_of(struct chain_call call, unsigned long turns);
void steps_run(struct step *steps);

/* The loop alone. */
void run_turns(unsigned long turns);

/* The instruction that enters the kernel, the first of the loop, and where the last step leads. */
extern const char steps_call[], steps_loop[], steps_end[];

enum sampled {
	SAMPLED_BRANCHES, /* conditional ones */
	SAMPLED_LOADS,
	SAMPLED_TIMED_LOADS,
	SAMPLED_INSTRUCTIONS, /* on a fixed counter; predicted for one run without calls */
};

/* One counter's records in one thread. */
struct trail {
	enum sampled event;
	uint32_t period;
	const char *pin;   /* such as "@pmc0"; or NULL */
	unsigned int lead; /* events before the loop */
	uint64_t records;  /* so far, with the lost ones */
	uint64_t late;	   /* events by which a pause has shifted the last one */
	uint64_t tsc;
};

/* Which of a turn's events is at @ip, or -1. */
int trail_place(const struct trail *trail, uint64_t ip);

/* Whether this is the trail's next record, by its address and time. */
bool trail_follow(struct trail *trail, const struct pmcpin_pebs_record *record);

/* The same for a thread that samples other code too. It passes over records outside the loop. */
bool trail_join(struct trail *trail, const struct pmcpin_pebs_record *record);

/* The first three fields are the caller's to fill in, and the others start as zero. */
struct sampler {
	struct trail trails[MAX_TRAILS]; /* those with a period, as far as the CPU has samplers */
	uint32_t capacity;
	const char *others; /* events that only count, each after a comma; or NULL */

	struct pmcpin_set *set;
	struct pmcpin_ring *ring;
	unsigned int nr;
	pid_t tid;
	uint64_t turns, pauses, collisions;
	uint64_t lost[MAX_TRAILS], skidded[MAX_TRAILS];
	cpu_set_t cpus; /* that the records named */
	struct pmcpin_pebs_record last;
};

#define TWO_TRAILS                             \
	{                                      \
		{ .period = PERIOD },          \
		{                              \
			.period = OTHER_PERIOD \
		}                              \
	}

/*
 * An event's selector on the caller's type of core; zero if the library has no table for it.
 * Branches stand in for loads where the module refuses those, as on Haswell with SMT.
 */
uint64_t sampled_config(enum sampled event);

/* A ring of the file @fd, or NULL. */
struct pmcpin_ring *device_map_ring(int fd, uint32_t capacity);

/* The set starts stopped. */
bool sampler_open(struct sampler *sampler, uint64_t flags);

/* Start, make the calls, and stop; with @turns between each two. Only a move may fail. */
bool sampler_run(struct sampler *sampler, unsigned long turns, const struct chain_call *calls,
		 unsigned int nr_calls);

/* Take what the ring has. Any one thread may. */
bool sampler_follow(struct sampler *sampler);

/* Take the rest. The records, the lost ones and the totals are all as the runs predict. */
bool sampler_adds_up(struct sampler *sampler);

/* The same, and none was lost. */
bool sampler_is_exact(struct sampler *sampler);

/* A run, and sampler_is_exact(). */
bool sampler_samples(struct sampler *sampler, unsigned long turns);

/* Reset the stopped set, and forget its records. */
bool sampler_reset(struct sampler *sampler);

/* The fewest records that may stand for @nr, of events that are @cycles apart. */
uint64_t fewest_records(uint64_t nr, uint32_t period, double cycles);

/* Whether @seen records may stand for those. */
bool records_are(uint64_t nr, uint32_t period, double cycles, uint64_t seen);

/* Whether a sampling counter's total may stand for that many such @events, across @pauses. */
bool sampled_total_is(uint64_t events, uint32_t period, double cycles, uint64_t pauses,
		      uint64_t seen);

/*
 * Have perf sample @work(@turns), as perf record -e EVENT:upp does. No set may exist. Returns
 * how many precise samples it gave, with their ip, address and latency; or a negative errno,
 * which is -EAGAIN if it was throttled.
 */
#define PERF_SAMPLES 1000
int perf_sample(uint64_t config, uint64_t aux, uint32_t period, void (*work)(unsigned long turns),
		unsigned long turns, struct pmcpin_pebs_record records[PERF_SAMPLES]);

/* The turns for about that many records at PERIOD. They end on a record, so never armed. */
static inline unsigned long turns_for(unsigned long records)
{
	return records / SITES * PERIOD;
}

#endif
#endif
