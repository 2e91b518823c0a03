// SPDX-License-Identifier: MIT
/*
 * The module loads each counter so that its records are a period apart, going by which event makes
 * a record there. This measures that in two ways. A record's address gives its place in the loop,
 * and so the events since the record before. And a plain counter counts the same event.
 */
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "core_types.h"
#include "probe.h"
#include "sampled_loop.h"
#include "userlib/core/counters.h"
#include "userlib/core/error.h"
#include "util/json.h"
#include "util/text.h"

/* Precise distribution needs 256 or more, and on Broadwell a multiple of 64. */
#define PERIOD	320
#define RECORDS 80
#define RING	128

/* A turn has sites, and each site ends with a conditional branch. */
#define SITE_LENGTH	  17 /* instructions */
#define INSTRUCTION_BYTES 3
#define FEW_SITES	  31
#define MANY_SITES	  307

/*
 * Silicon takes some cycles from an overflow to arming the counter, and the reload drops the events
 * of that shadow. The spaced loop has 48 cycles between two branches, which is taken to outlast it.
 * Where events are 3 cycles apart, this many may be dropped.
 */
#define SHADOW 16

/* The events that may still reach a counter after it was stopped. */
#define STOP_SKID 4

#define ROW "  %-8s %-13s %-7s %8s %8s %7s  %s\n"

#define MULTIPLY "imul %%ebx, %%ebx\n"
#define NOP	 "nopl (%%rax)\n"
#define DRAIN	 "mov %%r8, %%rax\n rex64 syscall\n"

/*
 * All instructions but the last have the same size. The mov keeps the dec from being fused with the
 * jump. The loop's address is left in start.
 */
/* clang-format off */
#define LOOP(sites, first_two, filler)							\
({											\
	__asm__ __volatile__(".macro fillers count\n"					\
			     ".rept \\count\n" filler ".endr\n"				\
			     ".endm\n"							\
			     "	lea 1f(%%rip), %[start]\n"				\
			     "	mov %[ioctl], %%r8d\n"					\
			     "1:" first_two						\
			     ".rept %c[nr] - 1\n"					\
			     "	fillers (%c[length]-3)\n"					\
			     "	.byte 0x2e; jo . + 2\n"					\
			     "	fillers 2\n"						\
			     ".endr\n"							\
			     "	fillers (%c[length]-5)\n"					\
			     "	dec %[turns]\n"						\
			     "	mov %%rax, %%rcx\n"					\
			     "	jnz 1b\n"						\
			     ".purgem fillers"						\
			     : [start] "=&r"(start), [turns] "+&r"(turns)		\
			     : [nr] "i"(sites), [length] "i"(SITE_LENGTH),		\
			       [ioctl] "i"(SYS_ioctl),					\
			       "D"(fd), "S"((long)PMCPIN_IOC_DRAIN), "d"(0L)		\
			     : "rax", "rbx", "rcx", "r8", "r11", "cc", "memory");	\
})
/* clang-format on */

/* At a pause, about once a period, the module saves and loads the counter as at a switch. */
static const struct loop {
	const char *name;
	unsigned int sites, shadow;
	bool instructions, pauses, dense;
} loops[] = {
	{ .name = "spaced", .sites = FEW_SITES },
	{ .name = "paused", .sites = MANY_SITES, .pauses = true },
	{ .name = "dense", .sites = FEW_SITES, .shadow = SHADOW, .dense = true },
	{ .name = "spaced", .sites = FEW_SITES, .shadow = SHADOW, .instructions = true },
	{ .name = "paused",
	  .sites = FEW_SITES,
	  .shadow = SHADOW,
	  .instructions = true,
	  .pauses = true },
};

/* Returns the loop's address. */
static uintptr_t run_loop(const struct loop *loop, long fd, unsigned long turns)
{
	uintptr_t start;

	if (loop->sites == MANY_SITES)
		LOOP(MANY_SITES, DRAIN, MULTIPLY);
	else if (loop->pauses)
		LOOP(FEW_SITES, DRAIN, MULTIPLY);
	else if (loop->dense)
		LOOP(FEW_SITES, "fillers 2\n", NOP);
	else
		LOOP(FEW_SITES, "fillers 2\n", MULTIPLY);
	return start;
}

/* One counter on one loop. */
struct run {
	const struct loop *loop;
	int cpu;
	uint32_t type, ecx;
	uint64_t totals[2]; /* of the counter that samples, and of the plain one */
	uint64_t records, lost, skidded;
	unsigned int strays; /* records that are not at an event of the loop */
	unsigned int nr_differences;
	int differences[RING]; /* the events from one record to the next, less the period; sorted */
	bool right;
};

struct outcome {
	const char *not_sampled;
	bool wanted;		 /* counting works, and an Intel CPU has pebs=1 */
	bool exact;		 /* the PMU is emulated */
	struct pmcpin_error why; /* the text is empty if all runs were made */
	struct run *runs;
	unsigned int nr_runs, nr_wrong;
};

static int per_turn(const struct loop *loop)
{
	return (int)loop->sites * (loop->instructions ? SITE_LENGTH : 1);
}

static const char *event_of(const struct loop *loop)
{
	return loop->instructions ? "instructions" : "branches";
}

/* Which of a turn's events is at @offset, or -1. */
static int place_of(const struct loop *loop, uint64_t offset)
{
	uint64_t index = offset / INSTRUCTION_BYTES;

	if (offset % INSTRUCTION_BYTES || index / SITE_LENGTH >= loop->sites)
		return -1;
	if (loop->instructions)
		return (int)index;
	return index % SITE_LENGTH == SITE_LENGTH - 1 ? (int)(index / SITE_LENGTH) : -1;
}

static int compare_ints(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* Places repeat with each turn, so a difference is taken to be from minus a quarter of one on. */
static void read_records(struct run *run, struct pmcpin_ring *ring, uintptr_t start)
{
	int turn = per_turn(run->loop), last = -1;
	struct pmcpin_pebs_record record;

	for (; run->records < RING && pmcpin_ring_read(ring, &record, 1); run->records++) {
		int place = place_of(run->loop, record.ip - start);

		run->strays += place < 0;
		if (place >= 0 && last >= 0)
			run->differences[run->nr_differences++] =
				(place - last + PERIOD * (turn - 1) + turn / 4) % turn - turn / 4;
		last = place;
	}
	run->lost = ring->lost[0];
	run->skidded = ring->skidded[0];
	qsort(run->differences, run->nr_differences, sizeof(int), compare_ints);
}

/*
 * Without a shadow, most records are a period apart. Skid at a pause makes some early, but none
 * late. A counter that acts otherwise than is assumed close to its overflow moves four in five.
 */
static bool keeps_period(const struct run *run)
{
	unsigned int nr = run->nr_differences, on_time = 0, late = 0;

	for (unsigned int i = 0; i < nr; i++) {
		on_time += !run->differences[i];
		late += run->differences[i] > 0;
	}
	return run->loop->pauses ? on_time >= nr * 2 / 7 && late <= nr / 8 : on_time > nr / 2;
}

/* The total may be off by less than half an event for each record, besides skid and shadow. */
static bool is_right(const struct run *run, uint64_t pauses, bool exact)
{
	int64_t dropped = (int64_t)(run->totals[1] - run->totals[0]);
	int64_t tolerance = RECORDS / 2 + (int64_t)pauses * STOP_SKID;

	if (run->nr_differences < RECORDS * 7 / 8)
		return false;
	if (!run->loop->shadow && !keeps_period(run))
		return false;
	if (exact)
		return !dropped;
	return dropped > -tolerance && dropped < tolerance + (int64_t)run->loop->shadow * RECORDS;
}

/* Conditional branches, to which interrupts add nothing, have three names in Intel's files. */
static int open_pair(struct pmcpin_set **set, const struct run *run, struct pmcpin_error *why)
{
	static const char *const names[] = { "conditional", "jcc", "cond" };
	static const uint32_t period = PERIOD;
	const struct pmcpin_sampling sampling = { sizeof(sampling), RING, 0, 1, &period };
	int err = -1;

	for (unsigned int i = 0; err && i < ARRAY_SIZE(names); i++) {
		AUTO_FREE char *event = format_text("br_inst_retired.%s", names[i]);
		AUTO_FREE char *events =
			!run->loop->instructions ?
				format_text("%s@%s,%s", event, pmcpin_counter_name(run->ecx).text,
					    event) :
				format_text("%s,instructions", is_fixed(run->ecx) ?
								       "instructions@fixed0" :
								       "r1c0@pmc1");

		err = pmcpin_open_sampling(set, events, &sampling, PMCPIN_NO_RDPMC | PMCPIN_STOPPED,
					   why);
		if (err && why->reason != PMCPIN_REASON_UNKNOWN_EVENT &&
		    why->reason != PMCPIN_REASON_NO_LIBPFM)
			break;
	}
	return err;
}

static bool sample(struct outcome *outcome, struct run run)
{
	unsigned long turns = 1UL * PERIOD * RECORDS / per_turn(run.loop);
	struct pmcpin_error why;
	struct pmcpin_set *set;
	uintptr_t start;
	int err = open_pair(&set, &run, &why);

	if (err) {
		/* As on a CPU without a table of events. That says nothing against sampling. */
		outcome->why = why;
		outcome->not_sampled = outcome->nr_runs ? NULL : outcome->why.text;
		return false;
	}
	pmcpin_start(set);
	start = run_loop(run.loop, pmcpin_fd(set), turns);
	pmcpin_stop(set);
	err = pmcpin_totals(set, run.totals, ARRAY_SIZE(run.totals), &why);
	read_records(&run, pmcpin_ring(set), start);
	pmcpin_close(set);
	if (err < 0) {
		outcome->why = why;
		return false;
	}
	run.right = is_right(&run, run.loop->pauses ? turns : 0, outcome->exact);
	outcome->nr_wrong += !run.right;
	*APPEND(outcome->runs, outcome->nr_runs) = run;
	return true;
}

/*
 * Every counter gets the first loop. The first three, which are of every sort that a CPU has,
 * get the next two as well. Instructions go where they have precise distribution.
 */
static uint64_t counters_for(const struct loop *loop, const struct pmcpin_core_info *core)
{
	uint64_t able = join_counters(core->general_sampling, core->fixed_sampling) &
			~withheld_counters(core);

	if (loop->instructions)
		return able & counter_mask(core->fixed_sampling ? PMCPIN_FIXED(0) : PMCPIN_PMC(1));
	return able & (loop == loops ? ANY_GENERAL : 0x7);
}

static bool sample_on(struct outcome *outcome, int cpu, const struct pmcpin_core_info *core)
{
	bool sampled = move_to(cpus_only(cpu));

	if (!sampled)
		snprintf(outcome->why.text, sizeof(outcome->why.text),
			 "cannot move to CPU %d; leave it out with --cpus", cpu);
	for (const struct loop *loop = loops; loop < loops + ARRAY_SIZE(loops); loop++)
		for (uint64_t left = counters_for(loop, core); left && sampled; left &= left - 1)
			sampled = sample(outcome,
					 (struct run){ .loop = loop,
						       .cpu = cpu,
						       .type = core->type,
						       .ecx = counter_at(__builtin_ctzll(left)) });
	return sampled;
}

static void sample_each_type(struct outcome *outcome, const struct loop_results *counting)
{
	struct cpus before = get_affinity();
	struct pmcpin_info info;

	if (counting->error[0] || pmcpin_info(&info, sizeof(info), NULL)) {
		outcome->not_sampled = "counting has to work first";
		return;
	}
	outcome->wanted = info.pebs.reason != PMCPIN_REASON_PEBS_OFF &&
			  info.pebs.reason != PMCPIN_REASON_PEBS_AMD;
	if (info.pebs.reason) {
		outcome->not_sampled = pmcpin_refusal_sentence(info.pebs.reason);
		return;
	}
	outcome->exact = counting->exact;
	/* What has been found so far should outlast a crash. */
	fflush(stdout);
	for (const struct loop_run *run = counting->runs; run < counting->end; run++)
		if ((run == counting->runs || run->type != run[-1].type) &&
		    !sample_on(outcome, run->cpu, pmcpin_core_of(&info, run->type)))
			break;
	move_to(before);
	if (outcome->nr_wrong && !*outcome->why.text)
		snprintf(outcome->why.text, sizeof(outcome->why.text),
			 "%u of %u runs are wrong; trust no samples, and report this output",
			 outcome->nr_wrong, outcome->nr_runs);
}

static bool has_failed(const struct outcome *outcome)
{
	return *outcome->why.text && !outcome->not_sampled;
}

/* What the total of the counter that samples has over the plain one's, for each record. */
static double excess_of(const struct run *run)
{
	return (double)(int64_t)(run->totals[0] - run->totals[1]) / (double)(run->records ?: 1);
}

/* How many differences from the @first on are equal. */
static unsigned int nr_equal(const struct run *run, unsigned int first)
{
	unsigned int end = first;

	while (end < run->nr_differences && run->differences[end] == run->differences[first])
		end++;
	return end - first;
}

static void print_run(const struct run *run)
{
	AUTO_FREE char *counted = format_text("%" PRIu64, run->totals[1]);
	AUTO_FREE char *total = format_text("%" PRIu64, run->totals[0]);
	AUTO_FREE char *each = format_text("%+.2f", excess_of(run));
	AUTO_FREE char *records = NULL;

	for (unsigned int i = 0; i < run->nr_differences; i += nr_equal(run, i))
		append(&records, ", ", run->differences[i] ? "%u at %+d" : "%u at %d",
		       nr_equal(run, i), run->differences[i]);
	if (!records)
		append(&records, "", "none");
	if (run->strays || run->lost || run->skidded)
		append(&records, "; ", "%u elsewhere, %" PRIu64 " lost, %" PRIu64 " skidded",
		       run->strays, run->lost, run->skidded);
	if (!run->right)
		append(&records, "  ", "WRONG");
	printf(ROW, pmcpin_counter_name(run->ecx).text, event_of(run->loop), run->loop->name,
	       counted, total, each, records);
}

static void print_outcome(const struct outcome *outcome)
{
	if (outcome->not_sampled) {
		printf("\nNothing was sampled: %s.\n", outcome->not_sampled);
		return;
	}
	for (const struct run *run = outcome->runs; run < outcome->runs + outcome->nr_runs; run++) {
		if (run == outcome->runs || run->cpu != run[-1].cpu) {
			printf("\nA known loop, sampled on CPU %d with a period of %d.\n", run->cpu,
			       PERIOD);
			printf(ROW, "counter", "event", "loop", "counted", "total", "/record",
			       "records, by their distance less the period");
		}
		print_run(run);
	}
	if (has_failed(outcome))
		printf("\nSampling FAILED: %s\n", outcome->why.text);
	else
		printf("\nSampling works: all %u runs are right.\n", outcome->nr_runs);
}

static void put_run(struct json_object *object, const struct run *run)
{
	struct json_object *array;

	put_number(object, "cpu", run->cpu);
	put_text(object, "type", type_name(run->type));
	put_text(object, "counter", pmcpin_counter_name(run->ecx).text);
	put_text(object, "event", event_of(run->loop));
	put_text(object, "loop", run->loop->name);
	put_number(object, "counted", run->totals[1]);
	put_number(object, "total", run->totals[0]);
	put_number(object, "records", run->records);
	put_real(object, "per_record", excess_of(run), 2);
	put_number(object, "elsewhere", run->strays);
	put_number(object, "lost", run->lost);
	put_number(object, "skidded", run->skidded);
	put_bool(object, "ok", run->right);
	array = put_array(object, "differences");
	for (unsigned int i = 0; i < run->nr_differences; i += nr_equal(run, i)) {
		struct json_object *entry = put_object(array, NULL);

		put_real(entry, "events", run->differences[i], 0);
		put_number(entry, "records", nr_equal(run, i));
	}
}

static void put_outcome(struct json_object *object, const struct outcome *outcome)
{
	struct json_object *runs;

	if (outcome->not_sampled)
		put_text(object, "ok", NULL);
	else
		put_bool(object, "ok", !has_failed(outcome));
	put_text(object, "not_sampled", outcome->not_sampled);
	put_text(object, "error", has_failed(outcome) ? outcome->why.text : NULL);
	put_number(object, "period", PERIOD);
	runs = put_array(object, "runs");
	for (unsigned int i = 0; i < outcome->nr_runs; i++)
		put_run(put_object(runs, NULL), &outcome->runs[i]);
}

bool check_sampling(struct json_object *document, const struct loop_results *counting)
{
	struct outcome outcome = { 0 };

	if (!counting) {
		if (document)
			put_text(document, "sampling", NULL);
		return true;
	}
	sample_each_type(&outcome, counting);
	if (document)
		put_outcome(put_object(document, "sampling"), &outcome);
	else if (outcome.wanted)
		print_outcome(&outcome);
	free(outcome.runs);
	return !has_failed(&outcome);
}
