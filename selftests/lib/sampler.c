// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "cpus.h"
#include "events.h"
#include "sampler.h"

#define CONDITIONAL 4 /* for general_event() */

/* The instructions of steps_run() from a system call to the loop, and on to the end of the next. */
#define BEFORE_LOOP 7
#define AFTER_LOOP  10

/* A counter that is about to record at a pause is an event late. The next pause makes up for it. */
#define MAX_SLIP 2

#define COMPLAIN(format, ...) (fprintf(stderr, "# " format "\n", __VA_ARGS__), false)

static const char lines[FIRST_LINE + SITES * LINE] __attribute__((aligned(4 * LINE)));

struct step step_of(struct chain_call call, unsigned long turns)
{
	return (struct step){ call, turns, lines, turns ? steps_loop : steps_end };
}

void run_turns(unsigned long turns)
{
	steps_run((struct step[]){ step_of(chain_nothing(), turns), step_of(chain_nothing(), 0) });
}

static unsigned int per_turn(const struct trail *trail)
{
	return trail->event == SAMPLED_INSTRUCTIONS ? 2 * SITES : SITES;
}

int trail_place(const struct trail *trail, uint64_t ip)
{
	uint64_t site = (ip - (uintptr_t)steps_loop) / SITE_BYTES;
	uint64_t within = (ip - (uintptr_t)steps_loop) % SITE_BYTES;

	if (site >= SITES || (within && within != LOAD_BYTES))
		return -1;
	if (trail->event == SAMPLED_INSTRUCTIONS)
		return 2 * site + !!within;
	return !!within == (trail->event == SAMPLED_BRANCHES) ? (int)site : -1;
}

/* See docs/pmu-model-sampling.md. */
static bool has_right_access(const struct trail *trail, const struct pmcpin_pebs_record *record,
			     int site)
{
	static const uint8_t sources[][4] = { { 1, 3, 4, 0xa }, { 1, 5, 8, 0x11 } };
	static const uint8_t latencies[] = { 5, 14, 50, 200 };
	bool timed = trail->event == SAMPLED_TIMED_LOADS;
	bool load = timed || trail->event == SAMPLED_LOADS;
	bool sourced = record->fields & PMCPIN_PEBS_SOURCE;
	bool lion = sourced && machine_is("lunarlake") && cpu_type() == PMCPIN_CPU_CORE;

	return !!(record->fields & PMCPIN_PEBS_ADDRESS) == load &&
	       !!(record->fields & PMCPIN_PEBS_LATENCY) == timed && sourced <= timed &&
	       record->address == (load ? (uintptr_t)&lines[FIRST_LINE + site * LINE] : 0) &&
	       record->latency == (timed ? latencies[site % 4] : 0) &&
	       record->source == (sourced ? sources[lion][site % 4] : 0);
}

bool trail_follow(struct trail *trail, const struct pmcpin_pebs_record *record)
{
	uint64_t event = ++trail->records * trail->period - trail->lead - 1;
	int place = trail_place(trail, record->ip), due = event % per_turn(trail);
	unsigned int slip = (place + per_turn(trail) - due) % per_turn(trail);

	if (place < 0 || slip > MAX_SLIP)
		return COMPLAIN("record %" PRIu64 " of period %u is at %#llx, place %d and not %d",
				trail->records, trail->period, record->ip, place, due);
	if (record->fields & PMCPIN_PEBS_TSC ? record->tsc <= trail->tsc : record->tsc)
		return COMPLAIN("a record has TSC %llu after %" PRIu64, record->tsc, trail->tsc);
	if (!has_right_access(trail, record, place))
		return COMPLAIN("site %d has fields %#x: %#llx from %#llx in %u cycles", place,
				record->fields, record->address, record->source, record->latency);
	trail->late = slip;
	trail->tsc = record->tsc;
	return true;
}

bool trail_join(struct trail *trail, const struct pmcpin_pebs_record *record)
{
	int place = trail_place(trail, record->ip);
	unsigned int turn = per_turn(trail), lead, early;

	if (place < 0)
		return true;
	/* The records so far may all have been late. */
	lead = ((trail->records + 1) * trail->period - 1 - place) % turn;
	early = (lead + turn - trail->lead) % turn;
	if (!trail->records || early <= MAX_SLIP)
		trail->lead = lead;
	return trail_follow(trail, record);
}

uint64_t sampled_config(enum sampled event)
{
	if (event == SAMPLED_BRANCHES)
		return general_event(CONDITIONAL)->config;
	if (event == SAMPLED_TIMED_LOADS)
		return cpu_type() == PMCPIN_CPU_ATOM ? 0x05d0 : 0x01cd;
	return event == SAMPLED_LOADS ? 0x81d0 : 0x00c0;
}

struct pmcpin_ring *device_map_ring(int fd, uint32_t capacity)
{
	void *ring = mmap(NULL, PMCPIN_RING_SIZE(capacity), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			  PMCPIN_RING_OFFSET);

	return ring == MAP_FAILED ? NULL : ring;
}

static char *name_event(char *at, enum sampled event)
{
	uint64_t config = sampled_config(event);

	if (event == SAMPLED_INSTRUCTIONS)
		return stpcpy(at, ",instructions@fixed0");
	if (event == SAMPLED_TIMED_LOADS)
		return at + sprintf(at, ",cpu/config=%#" PRIx64 ",ldlat=4/", config);
	return at + sprintf(at, ",r%" PRIx64, config);
}

bool sampler_open(struct sampler *sampler, uint64_t flags)
{
	unsigned int most = device_pebs().max_counters ?: 1, nr;
	uint32_t periods[MAX_TRAILS];
	struct pmcpin_sampling sampling = { sizeof(sampling), sampler->capacity,
					    .periods = periods };
	char events[256], *end = events;
	struct pmcpin_error why;

	for (nr = 0; nr < MAX_TRAILS && nr < most && sampler->trails[nr].period; nr++) {
		struct trail *trail = &sampler->trails[nr];

		end = name_event(end, trail->event);
		end = stpcpy(end, trail->pin ?: "");
		periods[nr] = trail->period;
		trail->lead = trail->event == SAMPLED_INSTRUCTIONS ? BEFORE_LOOP : 0;
	}
	stpcpy(end, sampler->others ?: "");
	sampling.nr_periods = nr;
	if (pmcpin_open_sampling(&sampler->set, events + 1, &sampling, flags | PMCPIN_STOPPED,
				 &why))
		return COMPLAIN("%s", why.text);
	sampler->nr = nr;
	sampler->ring = pmcpin_ring(sampler->set);
	sampler->tid = gettid();
	return true;
}

bool sampler_run(struct sampler *sampler, unsigned long turns, const struct chain_call *calls,
		 unsigned int nr_calls)
{
	const volatile struct pmcpin_page *page = pmcpin_page(sampler->set);
	struct chain_call request = { SYS_ioctl, { pmcpin_fd(sampler->set), PMCPIN_IOC_START } };
	uint64_t switches = page->tallies.switches;
	struct step steps[MAX_CALLS + 2];

	steps[0] = step_of(request, turns);
	for (unsigned int i = 0; i < nr_calls; i++)
		steps[1 + i] = step_of(calls[i], turns);
	request.args[1] = PMCPIN_IOC_STOP;
	steps[1 + nr_calls] = step_of(request, 0);
	steps_run(steps);

	sampler->turns += (1 + nr_calls) * turns;
	sampler->pauses += page->tallies.switches - switches + nr_calls + 1;
	for (unsigned int i = 0; i < nr_calls + 2; i++) {
		if (steps[i].call.result < 0 && steps[i].call.number != SYS_sched_setaffinity)
			return COMPLAIN("call %u gave %ld", i, steps[i].call.result);
	}
	return true;
}

bool sampler_follow(struct sampler *sampler)
{
	const struct pmcpin_pebs_record *last = &sampler->last;
	struct pmcpin_pebs_record record;
	uint32_t pid = getpid();

	while (pmcpin_ring_read(sampler->ring, &record, 1)) {
		if (record.index >= sampler->nr || record.pid != pid ||
		    record.tid != sampler->tid || record.execs || record.reserved)
			return COMPLAIN("a record has index %u, pid %u, tid %u and %u execs",
					record.index, record.pid, record.tid, record.execs);
		if (!trail_follow(&sampler->trails[record.index], &record))
			return false;
		sampler->collisions +=
			record.tsc && record.tsc == last->tsc && record.ip == last->ip;
		CPU_SET(record.cpu, &sampler->cpus);
		sampler->last = record;
	}
	return true;
}

static bool trail_adds_up(const struct sampler *sampler, const struct trail *trail, uint64_t total)
{
	uint64_t events = sampler->turns * per_turn(trail);
	uint64_t last = trail->records * trail->period + trail->late;

	if (trail->event == SAMPLED_INSTRUCTIONS)
		events += BEFORE_LOOP + AFTER_LOOP;
	if (total != events)
		return COMPLAIN("the total is %" PRIu64 " and not %" PRIu64, total, events);
	/* The final stop has delayed nothing yet. The record that is due may be slipping. */
	if ((trail->late && trail->late >= sampler->pauses) || last > events ||
	    events - last >= trail->period + (sampler->pauses > 1 ? MAX_SLIP : 0))
		return COMPLAIN("%" PRIu64 " events at period %u gave %" PRIu64 " records, %" PRIu64
				" events late after %" PRIu64 " pauses",
				events, trail->period, trail->records, trail->late,
				sampler->pauses);
	return true;
}

bool sampler_adds_up(struct sampler *sampler)
{
	uint64_t counts[PMCPIN_MAX_COUNTERS], totals[PMCPIN_MAX_COUNTERS];
	int error = pmcpin_read(sampler->set, counts, PMCPIN_MAX_COUNTERS) ?:
			    pmcpin_totals(sampler->set, totals, PMCPIN_MAX_COUNTERS, NULL);
	bool right = sampler_follow(sampler);

	if (error)
		return COMPLAIN("reading gave %d; disturbed is %#x", error,
				pmcpin_page(sampler->set)->disturbed);
	for (unsigned int i = 0; right && i < sampler->nr; i++) {
		struct trail *trail = &sampler->trails[i];

		trail->records += sampler->ring->lost[i] - sampler->lost[i];
		sampler->lost[i] = sampler->ring->lost[i];
		right = trail_adds_up(sampler, trail, counts[i]) &&
			trail_adds_up(sampler, trail, totals[i]);
	}
	return right;
}

bool sampler_is_exact(struct sampler *sampler)
{
	for (unsigned int i = 0; i < sampler->nr; i++) {
		if (sampler->ring->lost[i] != sampler->lost[i])
			return COMPLAIN("counter %u has lost %llu", i, sampler->ring->lost[i]);
	}
	return sampler_adds_up(sampler);
}

bool sampler_samples(struct sampler *sampler, unsigned long turns)
{
	return sampler_run(sampler, turns, NULL, 0) && sampler_is_exact(sampler);
}

bool sampler_reset(struct sampler *sampler)
{
	int error = pmcpin_reset(sampler->set);

	sampler->ring->tail = sampler->ring->head;
	sampler->turns = 0;
	sampler->pauses = 0;
	for (unsigned int i = 0; i < sampler->nr; i++) {
		sampler->trails[i].records = 0;
		sampler->trails[i].late = 0;
		sampler->lost[i] = sampler->ring->lost[i];
	}
	return !error || COMPLAIN("the reset gave %d", error);
}
