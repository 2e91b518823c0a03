// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <pmcpin/events.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "core_table.h"
#include "sampler.h"

/* The instructions of steps_run() from a system call to the loop, and on to the end of the next. */
#define BEFORE_LOOP 8
#define AFTER_LOOP  10

/*
 * Each pause that finds a counter about to record makes it an event later, and any other makes
 * up for it all. So a record may be this late, or else one event later than the last.
 */
#define MAX_SLIP 2

/* On silicon, the instructions of a step that are outside the loop; nearly all are loads there. */
#define OUTSIDE_LOOP (BEFORE_LOOP + AFTER_LOOP)
#define END_BYTES    3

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

static double cycles_apart(const struct trail *trail)
{
	return (double)SITE_CYCLES * SITES / per_turn(trail);
}

uint64_t fewest_records(uint64_t nr, uint32_t period, double cycles)
{
	return emulated() ? nr : (double)nr * period / (period + SHADOW_CYCLES / cycles + 1);
}

bool records_are(uint64_t nr, uint32_t period, double cycles, uint64_t seen)
{
	uint64_t fewest = fewest_records(nr, period, cycles);
	uint64_t most = emulated() ? nr : nr + nr * (1 + STOP_SKID) / period + 1;

	return (fewest <= seen && seen <= most) ||
	       COMPLAIN("%" PRIu64 " records of period %u, and not %" PRIu64 " to %" PRIu64, seen,
			period, fewest, most);
}

static bool total_within(uint64_t events, uint32_t period, double cycles, uint64_t more,
			 uint64_t seen)
{
	uint64_t records = events / period + 1;
	double least = emulated() ? events : events - records * (SHADOW_CYCLES / cycles);
	uint64_t most = emulated() ? events : events + records + more;

	return (least <= seen && seen <= most) ||
	       COMPLAIN("the total of %" PRIu64 " events is %" PRIu64 ", and not %.0f to %" PRIu64
			": %+.2f for each period of %u",
			events, seen, least, most, ((double)seen - events) / records, period);
}

bool sampled_total_is(uint64_t events, uint32_t period, double cycles, uint64_t pauses,
		      uint64_t seen)
{
	return total_within(events, period, cycles, pauses * STOP_SKID, seen);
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

static bool is_outside_loop(const struct trail *trail, uint64_t ip)
{
	return trail->event != SAMPLED_BRANCHES && ip >= (uintptr_t)steps_run &&
	       ip < (uintptr_t)steps_end + END_BYTES &&
	       ip - (uintptr_t)steps_loop >= SITES * SITE_BYTES;
}

bool trail_follow(struct trail *trail, const struct pmcpin_pebs_record *record)
{
	uint64_t event = ++trail->records * trail->period - trail->lead - 1;
	int place = trail_place(trail, record->ip), due = event % per_turn(trail);
	unsigned int slip = (place + per_turn(trail) - due) % per_turn(trail);

	if (!emulated() && is_outside_loop(trail, record->ip))
		return true;
	if (place < 0 || (emulated() && slip > MAX_SLIP && slip > trail->late + 1))
		return COMPLAIN("record %" PRIu64
				" of period %u is at %#llx, place %d of %p, not %d",
				trail->records, trail->period, record->ip, place, steps_loop, due);
	if (record->fields & PMCPIN_PEBS_TSC ? record->tsc <= trail->tsc : record->tsc)
		return COMPLAIN("a record has TSC %llu after %" PRIu64, record->tsc, trail->tsc);
	if (!has_right_access(trail, record, place))
		return COMPLAIN("site %d of %p has fields %#x: %#llx from %#llx in %u cycles",
				place, lines + FIRST_LINE, record->fields, record->address,
				record->source, record->latency);
	trail->late = emulated() ? slip : 0;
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

static enum sampled allowed(enum sampled event)
{
	return event == SAMPLED_LOADS && device_core().features & PMCPIN_CORE_SIBLING ?
		       SAMPLED_BRANCHES :
		       event;
}

static uint64_t conditional_branches(void)
{
	struct pmcpin_list *list = NULL;
	struct pmcpin_cpu *cpu;
	uint64_t config = 0;

	if (!pmcpin_cpu_new(&cpu, NULL, NULL) &&
	    !pmcpin_list_new_for(&list, cpu, cpu_type(), 0, NULL) &&
	    (!pmcpin_list_add(list, "br_inst_retired.conditional", NULL) ||
	     !pmcpin_list_add(list, "br_inst_retired.cond", NULL) ||
	     !pmcpin_list_add(list, "br_inst_retired.jcc", NULL)))
		config = pmcpin_list_event(list, 0)->config;
	pmcpin_list_free(list);
	pmcpin_cpu_free(cpu);
	return config;
}

uint64_t sampled_config(enum sampled event)
{
	if (allowed(event) == SAMPLED_BRANCHES)
		return conditional_branches();
	if (event == SAMPLED_TIMED_LOADS)
		return core_is(ATOMS) ? 0x05d0 : 0x01cd;
	return event == SAMPLED_LOADS ? 0x81d0 : 0x00c0;
}

struct pmcpin_ring *device_map_ring(int fd, uint32_t capacity)
{
	void *ring = mmap(NULL, PMCPIN_RING_SIZE(capacity), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			  PMCPIN_RING_OFFSET);

	return ring == MAP_FAILED ? NULL : ring;
}

/* With the type of core, since hotplug may take a thread's affinity. */
static char *name_event(char *at, enum sampled event)
{
	const char *pmu = pmcpin_core_type_name(cpu_type());
	uint64_t config = sampled_config(event);

	if (event == SAMPLED_INSTRUCTIONS)
		return stpcpy(at, ",instructions@fixed0");
	if (event == SAMPLED_TIMED_LOADS)
		return at + sprintf(at, ",%s/config=%#" PRIx64 ",ldlat=4/", pmu, config);
	if (cpu_type())
		return at + sprintf(at, ",%s/config=%#" PRIx64 "/", pmu, config);
	return at + sprintf(at, ",r%" PRIx64, config);
}

bool sampler_open(struct sampler *sampler, uint64_t flags)
{
	unsigned int most = device_core().general_sampling > 1 ? device_pebs().max_counters : 1, nr;
	uint32_t periods[MAX_TRAILS];
	struct pmcpin_sampling sampling = { sizeof(sampling), sampler->capacity,
					    .periods = periods };
	char events[256], *end = events;
	struct pmcpin_error why;

	for (nr = 0; nr < MAX_TRAILS && nr < most && sampler->trails[nr].period; nr++) {
		struct trail *trail = &sampler->trails[nr];

		trail->event = allowed(trail->event);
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
	uint64_t events = sampler->turns * per_turn(trail), more = sampler->pauses * STOP_SKID;
	uint64_t last = trail->records * trail->period;
	uint64_t delay = more < trail->period ? more : trail->period;

	if (trail->event == SAMPLED_INSTRUCTIONS)
		events += BEFORE_LOOP + AFTER_LOOP;
	/* Interrupts add up to 1% to loads and instructions, but not to conditional branches. */
	if (trail->event != SAMPLED_BRANCHES)
		more += sampler->pauses * OUTSIDE_LOOP + events / 100;
	if (!total_within(events, trail->period, cycles_apart(trail), more, total))
		return false;
	/* Pauses in step with the period can add up their skid, until a whole period is lost. */
	if (!emulated())
		return last <= total && total - last < trail->period + MAX_SLIP + delay +
							       SHADOW_CYCLES / cycles_apart(trail);

	/* The final stop has delayed nothing yet. The record that is due may be slipping. */
	last += trail->late;
	return (!trail->late || trail->late < sampler->pauses) && last <= events &&
	       events - last < trail->period + (sampler->pauses > 1 ? MAX_SLIP : 0);
}

/* On silicon, an interrupt may come between the event and its record, but seldom. */
static bool count_missing(struct sampler *sampler, unsigned int i)
{
	uint64_t skidded = sampler->ring->skidded[i] - sampler->skidded[i];

	sampler->trails[i].records += sampler->ring->lost[i] - sampler->lost[i] + skidded;
	sampler->lost[i] = sampler->ring->lost[i];
	sampler->skidded[i] = sampler->ring->skidded[i];
	return skidded <= (emulated() ? 0 : 1 + sampler->trails[i].records / 100);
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

		right = count_missing(sampler, i) && trail_adds_up(sampler, trail, counts[i]) &&
			trail_adds_up(sampler, trail, totals[i]);
		if (!right)
			fprintf(stderr,
				"# %s on counter %#x, period %u: %" PRIu64 " turns with %" PRIu64
				" pauses gave a count of %" PRIu64 ", a total of %" PRIu64
				" and %" PRIu64 " samples, the last %" PRIu64 " late; %" PRIu64
				" lost and %" PRIu64 " skidded\n",
				pmcpin_name(sampler->set, i), pmcpin_ecx(sampler->set, i),
				trail->period, sampler->turns, sampler->pauses, counts[i],
				totals[i], trail->records, trail->late, sampler->lost[i],
				sampler->skidded[i]);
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
		sampler->skidded[i] = sampler->ring->skidded[i];
	}
	return !error || COMPLAIN("the reset gave %d", error);
}

int perf_sample(uint64_t config, uint64_t aux, uint32_t period, void (*work)(unsigned long turns),
		unsigned long turns, struct pmcpin_pebs_record records[PERF_SAMPLES])
{
	struct perf_event_attr attr = perf_attr(&(struct event){ .config = config });
	struct perf_event_mmap_page *ring;
	int fd, nr = 0;

	attr.config1 = aux;
	attr.precise_ip = 2;
	attr.sample_period = period;
	attr.sample_type = PERF_SAMPLE_IP | (aux ? PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT : 0);
	attr.disabled = 1;
	fd = perf_open_attr(&attr);
	if (fd < 0)
		return fd;
	ring = perf_map_ring(fd);
	if (!ring) {
		close(fd);
		return -ENOMEM;
	}
	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	work(turns);
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);

	for (uint64_t at = 0; at < ring->data_head && nr >= 0 && nr < PERF_SAMPLES;) {
		const struct perf_event_header *header = (void *)ring + ring->data_offset + at;
		const uint64_t *words = (const void *)(header + 1);

		if (header->type == PERF_RECORD_THROTTLE)
			nr = -EAGAIN;
		if (header->type == PERF_RECORD_SAMPLE && header->misc & PERF_RECORD_MISC_EXACT_IP)
			records[nr++] =
				(struct pmcpin_pebs_record){ words[0],
							     .address = aux ? words[1] : 0,
							     .latency = aux ? words[2] : 0 };
		at += header->size;
	}
	perf_unmap_ring(ring);
	close(fd);
	return nr;
}
