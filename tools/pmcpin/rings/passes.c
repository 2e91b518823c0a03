// SPDX-License-Identifier: MIT
/*
 * Each step from one marker's reading to the next holds one marker's instructions: the end of the
 * first and the start of the second. So the steps, less that cost, add up to a clock for each
 * figure, and a pass is the difference of that clock.
 */
#include <sys/param.h>

#include "userlib/core/set.h"
#include "util/text.h"
#include "passes.h"

/* The counters are read before the TSC, and an interrupt may come between. */
#define SLACK_TICKS (1 << 20)

static const struct {
	const char *name, *one, *many, *rest;
} flaws[NR_FLAWS] = {
	[LOSS_OVERWRITTEN] = { "overwritten", "entry was", "entries were",
			       "overwritten unread; raise --entries or PMCPIN_ENTRIES" },
	[LOSS_TORN] = { "torn", "entry is", "entries are",
			"torn, as the thread ended in a marker" },
	[LOSS_DAMAGED] = { "damaged", "entry is", "entries are",
			   "damaged or cut off; copy the files again, if these are copies" },
	[FLAW_OUT_OF_ORDER] = { "out-of-order", "entry runs", "entries run",
				"backward, by damage, unequal TSCs or a signal handler's markers" },
	[FLAW_IN_PAUSE] = { "in-pause", "marker", "markers",
			    "of a signal handler came while the thread was noting a new name" },
	[FLAW_UNPAIRED] = { "unpaired", "END has", "ENDs have",
			    "no BEGIN; end each region once, in the thread that began it" },
	[FLAW_PARTIAL] = { "partial", "pass is", "passes are",
			   "left out, with a marker among missing entries or before a fork" },
	[FLAW_TOO_DEEP] = { "too-deep", "pass is", "passes are",
			    "left out, as regions nest 4,096 deep; find the BEGIN with no END" },
	[FLAW_UNNAMED] = { "unnamed", "pass is", "passes are",
			   "left out, as there are over 1,023 names or 32 kB; use fewer" },
	[FLAW_DISTURBED] = { "disturbed", "pass has", "passes have",
			     "no counts, as the counters were disturbed" },
	[FLAW_OUT_OF_RANGE] = { "out-of-range", "pass has", "passes have",
				"no counts, as a counter jumped or may have wrapped" },
};

const char *flaw_name(unsigned int flaw)
{
	return flaws[flaw].name;
}

char *flaw_text(unsigned int flaw, uint64_t nr)
{
	return format_text("%s %s %s", with_commas(nr).text,
			   nr == 1 ? flaws[flaw].one : flaws[flaw].many, flaws[flaw].rest);
}

/* What is open can no longer be matched with its end, which will be counted then. */
static void lose_track(struct walk *walk)
{
	walk->depth = 0;
	walk->nr_too_deep = 0;
	walk->pauses = 0;
	walk->has_last = false;
	walk->rootless = true;
	walk->nr_gaps++;
}

static void spoil(struct walk *walk, enum flaw why)
{
	walk->nr_spoiled++;
	walk->why_spoiled = why;
}

static void begin_pass(struct walk *walk, const struct trace_entry *entry)
{
	size_t size = (1 + walk->ring->header->nr_counts) * sizeof(uint64_t);
	struct pass *pass;

	if (walk->depth == MAX_DEPTH) {
		walk->flaws[FLAW_TOO_DEEP] += walk->depth;
		walk->nr_too_deep += walk->depth;
		walk->depth = 0;
		walk->rootless = true;
	}
	if (walk->depth == walk->room) {
		walk->room = 2 * walk->room ?: 8;
		walk->open = must(reallocarray(walk->open, walk->room, sizeof(*walk->open)));
	}
	pass = &walk->open[walk->depth];
	pass->name = entry->site / MARK_KINDS;
	pass->depth = walk->depth++;
	pass->tsc_start = entry->tsc;
	pass->user = 0;
	/* Until the end, these have the start; and @self has the inner passes' sum. */
	pass->kernel_entries = entry->earlier_entries;
	pass->switches = entry->switches;
	pass->nr_spoiled = walk->nr_spoiled;
	memcpy(pass->total, walk->clock, size);
	memset(pass->self, 0, size);
	if (walk->begun)
		walk->begun(walk, pass);
}

/* Nobody knows when those began. A counter is overwritten only during a kernel entry. */
static bool is_harmed_late(const struct ring *ring, const struct pass *pass)
{
	uint32_t late = ring->disturbed & NOTICED_LATE;

	return late && (late != PMCPIN_DISTURBED_COUNTER || pass->kernel_entries ||
			!(ring->header->flags & TRACE_HAS_TALLIES));
}

static void end_pass(struct walk *walk, const struct trace_entry *entry)
{
	const struct trace_header *header = walk->ring->header;
	struct pass *pass;

	if (!walk->depth && walk->nr_too_deep) {
		walk->nr_too_deep--;
		return;
	}
	if (!walk->depth) {
		walk->flaws[walk->rootless || header->flags & TRACE_FORKED ? FLAW_PARTIAL :
									     FLAW_UNPAIRED]++;
		return;
	}
	pass = &walk->open[walk->depth - 1];
	pass->tag = entry->tag;
	pass->tsc_end = entry->tsc;
	pass->kernel_entries = entry->kernel_entries - pass->kernel_entries;
	pass->switches = entry->switches - pass->switches;
	for (unsigned int i = 0; i <= header->nr_counts; i++) {
		pass->total[i] = walk->clock[i] - pass->total[i];
		pass->self[i] = pass->total[i] - pass->self[i];
		if (pass->depth)
			pass[-1].self[i] += pass->total[i];
	}
	pass->counted = false;
	if (!pass->name)
		walk->flaws[FLAW_UNNAMED]++;
	else if (header->nr_counts && is_harmed_late(walk->ring, pass))
		walk->flaws[FLAW_DISTURBED]++;
	else if (header->nr_counts && pass->nr_spoiled != walk->nr_spoiled)
		walk->flaws[walk->why_spoiled]++;
	else
		pass->counted = header->nr_counts;
	if (pass->name)
		walk->ended(walk, pass);
	walk->depth--;
}

static uint64_t count_between(const struct ring *ring, const struct trace_entry *from,
			      const struct trace_entry *to, unsigned int event)
{
	return (to->counts[event] - from->counts[event]) & ring->header->masks[event];
}

static bool are_in_range(const struct ring *ring, const struct trace_entry *from,
			 const struct trace_entry *to)
{
	uint64_t ticks = to->tsc - from->tsc;

	for (unsigned int i = 0; i < ring->header->nr_counts; i++)
		if (count_between(ring, from, to, i) / MOST_PER_TICK > ticks + SLACK_TICKS)
			return false;
	return true;
}

static void take_step(struct walk *walk, const struct trace_entry *entry, const __u64 *cost)
{
	uint64_t ticks = entry->tsc - walk->last->tsc;
	const struct ring *ring = walk->ring;

	walk->step[0] += ticks;
	for (unsigned int i = 0; i < ring->header->nr_counts; i++) {
		walk->step[1 + i] += count_between(ring, walk->last, entry, i);
		/* It may have wrapped, but both readings are right. */
		if (ticks > ring->header->masks[i] / MOST_PER_TICK)
			spoil(walk, FLAW_OUT_OF_RANGE);
	}
	for (unsigned int i = 0; i <= ring->header->nr_counts; i++)
		walk->cost[i] += cost[i];
}

/* Ticks and cycles may be fewer than the least that the library measured. */
static void advance_clock(struct walk *walk)
{
	for (unsigned int i = 0; i <= walk->ring->header->nr_counts; i++) {
		walk->clock[i] += walk->step[i] - MIN(walk->step[i], walk->cost[i]);
		walk->step[i] = 0;
		walk->cost[i] = 0;
	}
}

static void take_entry(struct walk *walk, const struct trace_entry *entry)
{
	const struct trace_header *header = walk->ring->header;
	enum mark_kind kind = entry->site % MARK_KINDS;

	walk->first_tsc = walk->first_tsc ?: entry->tsc;
	walk->last_tsc = entry->tsc;
	if (walk->pauses) {
		walk->pauses += (kind == MARK_PAUSE) - (kind == MARK_RESUME);
		walk->flaws[FLAW_IN_PAUSE] += kind <= MARK_NEXT;
		return;
	}
	if (walk->has_last)
		take_step(walk, entry,
			  kind == MARK_PAUSE ? header->pause_cost : header->marker_cost);
	if (kind == MARK_PAUSE) {
		walk->pauses++;
		return;
	}
	advance_clock(walk);
	if (kind == MARK_END || kind == MARK_NEXT)
		end_pass(walk, entry);
	if (kind == MARK_BEGIN || kind == MARK_NEXT)
		begin_pass(walk, entry);
}

/* @suspect says that a step from it or to it has impossible counts. Either end may be wrong. */
static void take_held(struct walk *walk, bool suspect)
{
	struct trace_entry *entry = walk->held;
	bool disturbed = entry->disturbed & ~PMCPIN_DISTURBED_GAP;

	if (!walk->has_held)
		return;
	walk->ring->disturbed |= entry->disturbed;
	if (disturbed || suspect)
		spoil(walk, disturbed ? FLAW_DISTURBED : FLAW_OUT_OF_RANGE);
	take_entry(walk, entry);
	if (disturbed || suspect)
		spoil(walk, walk->why_spoiled);
	walk->held = walk->last;
	walk->last = entry;
	walk->has_last = true;
	walk->has_held = false;
}

static bool is_in_order(const struct trace_entry *from, const struct trace_entry *to)
{
	return to->tsc >= from->tsc && (int32_t)(to->earlier_entries - from->kernel_entries) >= 0 &&
	       (int32_t)(to->kernel_entries - to->earlier_entries) >= 0 &&
	       (int32_t)(to->switches - from->switches) >= 0;
}

/* An entry is held until the next one, which may be the first sign that it is wrong. */
static void hold(struct walk *walk, const struct trace_entry *entry)
{
	const struct trace_entry *before = walk->has_held ? walk->held : walk->last;
	bool follows = walk->has_held || walk->has_last, jumps = false;

	if (entry->site == MARK_LOST) {
		take_held(walk, walk->held_is_suspect);
		walk->flaws[entry->switches] += entry->tag;
		/* If nothing follows the entry in which a thread ended, what was open stays so. */
		walk->torn = entry->switches == LOSS_TORN;
		if (!walk->torn)
			lose_track(walk);
		return;
	}
	if (walk->torn) {
		walk->torn = false;
		follows = false;
		lose_track(walk);
	}
	if (follows && !is_in_order(before, entry)) {
		walk->flaws[FLAW_OUT_OF_ORDER] += 1 + walk->has_held;
		walk->has_held = false;
		lose_track(walk);
		return;
	}
	if (follows)
		jumps = !are_in_range(walk->ring, before, entry);
	take_held(walk, walk->held_is_suspect || jumps);
	memcpy(walk->held, entry, walk->ring->stride);
	walk->has_held = true;
	walk->held_is_suspect = jumps;
}

void walk_ring(struct walk *walk)
{
	struct trace_entry *entry;

	if (!walk->held) {
		walk->held = must(calloc(1, walk->ring->stride));
		walk->last = must(calloc(1, walk->ring->stride));
	}
	for (size_t nr; (nr = read_ring(walk->ring, &entry));)
		for (; nr--; entry = next_entry(walk->ring, entry))
			hold(walk, entry);
	take_held(walk, walk->held_is_suspect);
}

void end_walk(struct walk *walk)
{
	free(walk->open);
	free(walk->held);
	free(walk->last);
}
