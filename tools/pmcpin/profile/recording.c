// SPDX-License-Identifier: MIT
/* Opens a set that samples, and moves its samples to the file while the command runs. */
#include <errno.h>
#include <string.h>

#include "launch/confine.h"
#include "node/core_types.h"
#include "node/holders.h"
#include "node/identity.h"
#include "recording.h"
#include "util/text.h"
#include "util/signals.h"
#include "userlib/core/counters.h"

#define BATCH_INTERVAL (10 * NS_PER_MS)
#define ADAPTIVE_PEBS  4 /* the format from Ice Lake on, where any event can sample */

/* A ring that spans this many events lasts for a batch that is late, at a core's full speed. */
#define RING_EVENTS (1U << 26)

const char *const follow_method_names[] = { "auto", "perf", "ptrace", "none" };

static const struct pmcpin_event *event_at(const struct recording *recording, unsigned int i)
{
	return pmcpin_list_event(recording->list, recording->subset[i]);
}

static void plan_events(struct recording *recording)
{
	const struct pmcpin_info *info = pmcpin_cpu_info(recording->cpu);
	unsigned int runs[PMCPIN_MAX_EVENTS], nr_periods = recording->nr_given_periods, nr_given;
	struct event_options *events = &recording->launch.events;
	uint32_t ecx[PMCPIN_MAX_COUNTERS], types;
	struct pmcpin_list *list;
	struct pmcpin_error why;
	int nr_runs;

	if (!events->nr)
		add_event_option(events, 'e',
				 info->pebs.format >= ADAPTIVE_PEBS ? "cycles" : "instructions");
	events->sampled = true;
	list = read_events(events, recording->cpu, allowed_type(info));
	nr_given = nr_given_events(list, pmcpin_list_count(list));
	nr_runs = pmcpin_list_split(list, runs, &why);
	if (nr_runs < 0)
		die("%s", why.text);
	types = check_core_types(events, list, runs, allowed_type(info));
	check_refusals(events, true);
	if (pmcpin_list_place(list, NULL, 0, ecx, &why))
		die("%s", why.text);
	if (nr_runs > 1)
		die("%u events do not fit at once; record fewer", nr_given);

	recording->list = list;
	recording->covers_all_core_types = __builtin_popcount(types) == (int)info->nr_core_types;
	recording->nr_events = select_run(list, runs, 0, recording->subset);
	for (unsigned int i = 0; i < recording->nr_events; i++) {
		unsigned int given = nr_given_events(list, recording->subset[i] + 1) - 1;

		if (event_at(recording, i)->pin == PMCPIN_METRICS)
			die("topdown-metrics cannot be recorded; use pmcpin stat --topdown");
		recording->periods[i] = recording->given_periods[given % nr_periods];
	}
	if (nr_periods > 1 && nr_periods != nr_given)
		die("there are %u periods for %u event%s; give one for all, or one for each",
		    nr_periods, nr_given, plural(nr_given));
}

static struct json_object *new_status(const struct recording *recording)
{
	struct json_object *document = must(json_object_new_object());
	struct json_object *array = put_array(document, "lost");

	for (unsigned int i = 0; i < recording->nr_events; i++)
		put_number(array, NULL, recording->lost[i]);
	return document;
}

/* Losses are written at once, so that a truncated file has them too. */
static void note_losses(struct recording *recording, const struct pmcpin_ring *ring)
{
	bool more = false;

	for (unsigned int i = 0; i < recording->nr_events; i++) {
		uint64_t lost = __atomic_load_n(&ring->lost[i], __ATOMIC_RELAXED);

		more |= lost != recording->lost[i];
		recording->lost[i] = lost;
	}
	if (more)
		write_document(&recording->writer, CHUNK_STATUS, new_status(recording));
}

/* A batch has all samples from before it began. The mappings are then read, up to its last one. */
static void collect(void *data)
{
	struct recording *recording = data;
	struct pmcpin_ring *ring = pmcpin_ring(recording->set);
	uint64_t began = monotonic_ns();
	int err = pmcpin_drain(recording->set);
	uint32_t nr = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE) - ring->tail;

	read_sideband(&recording->sideband, &recording->spaces);
	note_losses(recording, ring);
	write_samples(&recording->writer, ring, nr, &recording->spaces);
	if (!err)
		settle_spaces(&recording->spaces, began);
}

static bool tick(void *data, uint64_t elapsed __attribute__((unused)))
{
	struct recording *recording = data;

	if (monotonic_ns() - recording->spaces.settled > BATCH_INTERVAL / 2)
		collect(recording);
	return true;
}

/* Returns whether perf can follow the command. If not, this notes why, and the fix. */
static bool try_perf(struct recording *recording)
{
	int err = -start_sideband(&recording->sideband, &recording->spaces);

	if (err == ENOBUFS) {
		recording->perf_error = "its buffers need more locked memory";
		recording->perf_fix = "raise ulimit -l or kernel.perf_event_mlock_kb";
	} else if (err == ETIME) {
		recording->perf_error = "its clock is not ours";
		recording->perf_fix = "leave the time namespace";
	} else if (err) {
		recording->perf_error = strerror(err);
		recording->perf_fix =
			err == EACCES ? "set kernel.perf_event_paranoid to 2" :
					"have the kernel or the container allow perf_event_open()";
	}
	return !err;
}

static void trace_child(void *data, pid_t child)
{
	struct recording *recording = data;
	int err = start_tracing(child);

	if (!err)
		return;
	recording->method = FOLLOW_NONE;
	add_problem(&recording->problems, "unnamed", recording->perf_fix ?: "leave out --follow",
		    "the command could not be traced (%s), so no address has a name",
		    strerror(-err));
}

static void thread_changed(void *data, pid_t tid, int status)
{
	struct recording *recording = data;

	handle_tracee(&(struct tracer){ &recording->spaces, collect, recording }, tid, status);
}

static uint32_t capacity_for_periods(const struct recording *recording)
{
	uint32_t least = pmcpin_cpu_info(recording->cpu)->pebs.min_period;
	uint32_t capacity = PMCPIN_DEFAULT_RING;

	/* A period that the module will refuse gets no more. */
	for (unsigned int i = 0; least && i < recording->nr_events; i++) {
		uint32_t period = recording->periods[i];

		while (period >= least && capacity < RING_EVENTS / period)
			capacity *= 2;
	}
	return capacity;
}

/* Without --ring, the ring is as large as the periods need and ulimit -l allows. */
static int open_set(struct recording *recording, struct pmcpin_error *why)
{
	uint32_t given = recording->sampling.capacity;

	for (uint32_t capacity = capacity_for_periods(recording);; capacity /= 2) {
		bool larger = !given && capacity > PMCPIN_DEFAULT_RING;
		int err;

		recording->sampling.capacity = larger ? capacity : given;
		err = open_launch_set(&recording->set, recording->list, recording->subset,
				      recording->nr_events, &recording->launch, why);
		if (err != -ENOMEM || !larger)
			return err;
	}
}

bool open_recording(struct recording *recording)
{
	struct launch *launch = &recording->launch;
	struct pmcpin_error why;

	recording->cpu = confine_command(launch, true);
	plan_events(recording);
	recording->sampling.size = sizeof(recording->sampling);
	recording->sampling.nr_periods = recording->nr_events;
	recording->sampling.periods = recording->periods;
	launch->sampling = &recording->sampling;
	if (open_set(recording, &why)) {
		complain_of_refusal(&why);
		return false;
	}

	if (recording->method == FOLLOW_AUTO)
		recording->method = try_perf(recording) ? FOLLOW_PERF : FOLLOW_PTRACE;
	else if (recording->method == FOLLOW_PERF && !try_perf(recording))
		die("perf cannot follow the command: %s; %s, or leave out --follow",
		    recording->perf_error, recording->perf_fix);
	launch->interval = BATCH_INTERVAL;
	launch->tick = tick;
	launch->data = recording;
	if (recording->method == FOLLOW_PTRACE) {
		launch->forked = trace_child;
		launch->changed = thread_changed;
	}
	return true;
}

bool begin_recording(struct recording *recording)
{
	struct json_object *document = must(json_object_new_object()), *array;
	struct output *output = &recording->writer.output;

	put_command(document, recording->launch.command, time(NULL));
	put_origin(document, recording->cpu);
	put_number(document, "pebs_format", pmcpin_cpu_info(recording->cpu)->pebs.format);
	array = put_array(document, "events");
	for (unsigned int i = 0; i < recording->nr_events; i++) {
		const struct pmcpin_event *event = event_at(recording, i);
		struct json_object *object = put_object(array, NULL);

		put_text(object, "name", event->name);
		put_text(object, "core_type", type_name(event->type));
		put_hex(object, "config", event->config);
		put_text(object, "counter",
			 pmcpin_counter_name(pmcpin_ecx(recording->set, i)).text);
		put_number(object, "period", recording->periods[i]);
	}
	begin_stream(output);
	write_file_header(&recording->writer);
	write_document(&recording->writer, CHUNK_START, document);
	if (!output->error)
		return true;
	cancel_stream(output);
	if (write_was_abandoned() && !end_stream(output))
		return false;
	die("cannot write to '%s': %s; make room, or give -o another file", output->name,
	    strerror(output->error));
}

static void find_recording_problems(struct recording *recording, struct pmcpin_totals *totals)
{
	struct problems *problems = &recording->problems;

	for (unsigned int i = 0; i < recording->nr_events; i++) {
		AUTO_FREE char *name = printable(event_at(recording, i)->name);

		if (recording->lost[i])
			add_problem(problems, "lost-samples",
				    recording->writer.output.path ?
					    "raise --ring, or the period" :
					    "read the output faster, or raise --ring or the period",
				    "%s lost %s sample%s", name,
				    with_commas(recording->lost[i]).text,
				    plural(recording->lost[i]));
	}
	if (recording->sideband.overrun)
		add_problem(problems, "unnamed", "give --follow=ptrace",
			    "perf fell behind the command, so later samples have no names");
	if (recording->covers_all_core_types)
		totals->disturbed &= ~PMCPIN_DISTURBED_CORE_TYPE;
	find_problems(&recording->launch, totals, problems);
}

bool end_recording(struct recording *recording, int status)
{
	struct writer *writer = &recording->writer;
	struct json_object *document, *array;
	struct pmcpin_totals totals;

	read_totals(recording->set, &totals);
	collect(recording);
	find_recording_problems(recording, &totals);

	document = new_status(recording);
	array = put_array(document, "totals");
	for (unsigned int i = 0; i < recording->nr_events; i++)
		put_optional(array, NULL, !(totals.disturbed & ~PMCPIN_DISTURBED_CORE_TYPE),
			     totals.values[i]);
	array = put_array(document, "skidded");
	for (unsigned int i = 0; i < recording->nr_events; i++)
		put_number(array, NULL, pmcpin_ring(recording->set)->skidded[i]);
	put_number(document, "samples", writer->nr_samples);
	put_number(document, "status", status);
	put_text(document, "follow", follow_method_names[recording->method]);
	put_problems(document, "problems", &recording->problems);
	write_document(writer, CHUNK_END, document);

	if (recording->method == FOLLOW_PTRACE && recording->perf_error)
		complain("note: perf could not follow the command (%s), %s; %s",
			 recording->perf_error, "so ptrace did, which slows its system calls",
			 recording->perf_fix);
	if (!end_stream(&writer->output))
		return false;
	complain("wrote %s sample%s to %s", with_commas(writer->nr_samples).text,
		 plural(writer->nr_samples), writer->output.name);
	return true;
}
