// SPDX-License-Identifier: MIT
/* pmcpin record: take precise samples of an unmodified program. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "node/core_types.h"
#include "node/holders.h"
#include "node/identity.h"
#include "launch/launch.h"
#include "stat/plan.h"
#include "profile/follow.h"
#include "profile/writer.h"
#include "util/signals.h"
#include "subcommands.h"
#include "util/text.h"
#include "util/words.h"
#include "util/writes.h"

#define DEFAULT_PERIOD	"100003"
#define DEFAULT_OUTPUT	"pmcpin.data"
#define BATCH_INTERVAL	(10 * NS_PER_MS)
#define FORMAT_ADAPTIVE 4

/* clang-format off */
static const char help[] =
	"usage: pmcpin record [OPTION...] [--] COMMAND [ARGUMENT...]\n"
	"\n"
	"Take precise samples of COMMAND's user mode, with all its threads and children,\n"
	"for pmcpin report. It needs an Intel CPU, and the module loaded with pebs=1.\n"
	"The default event is cycles; before Ice Lake it is instructions.\n"
	"\n"
	EVENT_OPTIONS_HELP
	"  -c, --period=N[,N...]  sample every N events (default " DEFAULT_PERIOD "); give\n"
	"                         one for all or one for each, where 0 only counts\n"
	"  -o, --output=FILE      write to FILE (default " DEFAULT_OUTPUT ")\n"
	"      --ring=N           hold N samples, a power of two (default 16384); the\n"
	"                         ring is emptied every 10 ms\n"
	"      --follow=WAY       learn what COMMAND maps by perf, by ptrace, or none\n"
	"                         (default: perf if it is allowed, else ptrace)\n"
	"      --wait             also wait for what COMMAND leaves running\n"
	INHERITORS_HELP
	"  -h, --help             show this\n"
	"\n"
	"The exit status is COMMAND's; or 125 if the recording failed or is incomplete,\n"
	"126 if COMMAND cannot be run, and 127 if it is not found.\n"
	"\n"
	"Examples:\n"
	"  pmcpin record -- ./bench && pmcpin report " DEFAULT_OUTPUT "\n"
	"  pmcpin record -e instructions,branch-misses -c 100003,1009 -o a.data -- ./bench\n";
/* clang-format on */

enum {
	RING = 256,
	FOLLOW,
	WAIT,
	INHERITORS
};

static const struct option options[] = {
	{ "event", required_argument, NULL, 'e' },
	{ "file", required_argument, NULL, 'f' },
	{ "period", required_argument, NULL, 'c' },
	{ "output", required_argument, NULL, 'o' },
	{ "ring", required_argument, NULL, RING },
	{ "follow", required_argument, NULL, FOLLOW },
	{ "wait", no_argument, NULL, WAIT },
	{ "inheritors", required_argument, NULL, INHERITORS },
	{ "help", no_argument, NULL, 'h' },
	{},
};

enum way {
	BY_PERF,
	BY_PTRACE,
	NOT_AT_ALL,
	BEST_WAY
};

static const char *const way_names[] = { "perf", "ptrace", "none" };

struct request {
	struct event_options events;
	uint32_t periods[PMCPIN_MAX_EVENTS];
	unsigned int nr_periods, capacity;
	const char *output;
	enum way way;
};

struct obstacle {
	const char *cause, *cure;
};

/* The arrays are in the order of the set. */
struct recording {
	struct launch launch;
	struct result plan;
	struct pmcpin_set *set;
	unsigned int subset[PMCPIN_MAX_EVENTS], nr_events;
	uint32_t periods[PMCPIN_MAX_EVENTS];
	uint64_t lost[PMCPIN_MAX_EVENTS];
	enum way way;
	struct obstacle no_perf; /* why ptrace stands in, or NULLs */
	struct watch watch;
	struct spaces spaces;
	struct writer writer;
	struct problems problems;
};

static void parse_periods(struct request *request, const char *text)
{
	AUTO_FREE char *copy = must(strdup(text));
	char *rest = copy;
	uint32_t any = 0;

	for (request->nr_periods = 0; rest; any |= request->periods[request->nr_periods++]) {
		if (request->nr_periods == ARRAY_SIZE(request->periods))
			usage_error("there are more periods than a set has events");
		request->periods[request->nr_periods] =
			parse_number("--period", strsep(&rest, ","), 0, PMCPIN_MAX_PERIOD);
	}
	if (!any)
		usage_error("with a period of 0 an event only counts, so nothing would be sampled");
}

static enum way parse_way(const char *text)
{
	for (enum way way = 0; way < BEST_WAY; way++) {
		if (!strcmp(text, way_names[way]))
			return way;
	}
	usage_error("--follow takes perf, ptrace or none, not '%s'", printable(text));
}

static void parse_request(struct request *request, struct launch *launch, int argc, char **argv)
{
	int option;

	*request = (struct request){ .output = DEFAULT_OUTPUT, .way = BEST_WAY };
	parse_periods(request, DEFAULT_PERIOD);
	launch->inheritors = PMCPIN_DEFAULT_INHERITORS;
	while ((option = next_option_before_command(argc, argv, options, help)) != -1) {
		switch (option) {
		case 'c':
			parse_periods(request, optarg);
			break;
		case 'o':
			request->output = optarg;
			break;
		case RING:
			request->capacity = parse_number("--ring", optarg, PMCPIN_RING_MIN_RECORDS,
							 PMCPIN_RING_MAX_RECORDS);
			break;
		case FOLLOW:
			request->way = parse_way(optarg);
			break;
		case WAIT:
			launch->wait = true;
			break;
		case INHERITORS:
			launch->inheritors = parse_inheritors(optarg);
			break;
		default:
			add_event_option(&request->events, option, optarg);
		}
	}
	launch->command = argv + optind;
	if (!*launch->command)
		usage_error("no command was given");
}

static void choose_output(struct output *output, const char *name)
{
	struct stat file;

	prepare_output(output, name);
	if (output->path || fstat(output->fd, &file))
		return;
	if (isatty(output->fd) || (output->fd <= STDERR_FILENO && !S_ISCHR(file.st_mode)))
		die("'%s' is a terminal, or where the command prints; give -o a file of its own",
		    output->name);
}

/* How many of the events before one in the list were asked for; a hybrid adds copies. */
static unsigned int given_before(const struct pmcpin_list *list, unsigned int index)
{
	unsigned int nr = 0;

	for (unsigned int i = 1; i <= index; i++)
		nr += !pmcpin_list_event(list, i)->copy;
	return nr;
}

static void plan_events(struct recording *recording, struct request *request)
{
	struct result *plan = &recording->plan;
	struct pmcpin_error why;
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	struct pmcpin_cpu *cpu;
	unsigned int nr_given;

	if (pmcpin_cpu_new(&cpu, NULL, &why))
		die("%s", why.text);
	if (!request->events.nr)
		add_event_option(&request->events, 'e',
				 pmcpin_cpu_info(cpu)->pebs.format >= FORMAT_ADAPTIVE ?
					 "cycles" :
					 "instructions");
	*plan = (struct result){ .command = recording->launch.command,
				 .date = time(NULL),
				 .cpu = cpu,
				 .repeats = 1 };
	plan_result(plan, &request->events, true, false);
	nr_given = given_before(plan->list, pmcpin_list_count(plan->list) - 1) + 1;
	if (pmcpin_list_place(plan->list, NULL, 0, ecx, &why))
		die("%s", why.text);
	if (plan->nr_groups > 1)
		die("%u events do not fit at once; record fewer", nr_given);
	if (plan->metrics.event)
		die("topdown-metrics cannot be recorded; use pmcpin stat --topdown");
	if (request->nr_periods > 1 && request->nr_periods != nr_given)
		die("there are %u periods for %u event%s; give one for all, or one for each",
		    request->nr_periods, nr_given, plural(nr_given));

	recording->nr_events = select_run(plan->list, plan->groups, 0, recording->subset);
	for (unsigned int i = 0; i < recording->nr_events; i++)
		recording->periods[i] =
			request->periods[given_before(plan->list, recording->subset[i]) %
					 request->nr_periods];
}

static bool open_set(struct recording *recording, uint32_t capacity)
{
	struct pmcpin_sampling sampling = {
		.size = sizeof(sampling),
		.capacity = capacity,
		.nr_periods = recording->nr_events,
		.periods = recording->periods,
	};
	struct pmcpin_error why;
	int err =
		pmcpin_open_list_sampling(&recording->set, recording->plan.list, recording->subset,
					  recording->nr_events, &sampling,
					  launch_flags(&recording->launch) | PMCPIN_NO_RDPMC, &why);

	if (err)
		complain_of_refusal(&why);
	return !err;
}

static const struct pmcpin_event *event_at(const struct recording *recording, unsigned int i)
{
	return pmcpin_list_event(recording->plan.list, recording->subset[i]);
}

static void write_start(struct recording *recording)
{
	struct json_object *document = must(json_object_new_object()), *array;
	const struct result *plan = &recording->plan;

	put_command(document, plan->command, plan->date);
	put_origin(document, plan->cpu);
	put_number(document, "pebs_format", pmcpin_cpu_info(plan->cpu)->pebs.format);
	array = put_array(document, "events");
	for (unsigned int i = 0; i < recording->nr_events; i++) {
		const struct pmcpin_event *event = event_at(recording, i);
		struct json_object *object = put_object(array, NULL);

		put_text(object, "name", event->name);
		put_text(object, "core_type", type_name(event->type));
		put_hex(object, "config", event->config);
		put_text(object, "counter", counter_name(pmcpin_ecx(recording->set, i)).text);
		put_number(object, "period", recording->periods[i]);
	}
	write_file_header(&recording->writer);
	write_document(&recording->writer, CHUNK_START, document);
}

static struct json_object *new_status(const struct recording *recording)
{
	struct json_object *document = must(json_object_new_object());
	struct json_object *array = put_array(document, "lost");

	for (unsigned int i = 0; i < recording->nr_events; i++)
		put_number(array, NULL, recording->lost[i]);
	return document;
}

/* At once, so that a file that is cut off tells of them too. */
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

/* A batch has all samples from before it began, and we know all changes up to its last one. */
static void collect(void *data)
{
	struct recording *recording = data;
	struct pmcpin_ring *ring = pmcpin_ring(recording->set);
	uint64_t began = monotonic_ns();
	int err = pmcpin_drain(recording->set);
	uint32_t nr = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE) - ring->tail;

	catch_up(&recording->watch, &recording->spaces);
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

/* Why start_watch() has failed with an errno, and how to make it work. */
static struct obstacle obstacle_to_perf(int error)
{
	switch (error) {
	case ENOBUFS:
		return (struct obstacle){ "its buffers need more locked memory",
					  "raise ulimit -l or kernel.perf_event_mlock_kb" };
	case ETIME:
		return (struct obstacle){ "its clock is not ours", "leave the time namespace" };
	case EACCES:
		return (struct obstacle){ strerror(error), "set kernel.perf_event_paranoid to 2" };
	default:
		return (struct obstacle){
			strerror(error), "have the kernel or the container allow perf_event_open()"
		};
	}
}

static void trace_child(void *data, pid_t child)
{
	struct recording *recording = data;
	int err = start_tracing(child);

	if (!err)
		return;
	recording->way = NOT_AT_ALL;
	add_problem(&recording->problems, "unnamed",
		    recording->no_perf.cure ?: "leave out --follow",
		    "the command could not be traced (%s), so no address has a name",
		    strerror(-err));
}

static void thread_changed(void *data, pid_t tid, int status)
{
	struct recording *recording = data;

	handle_tracee(&(struct tracer){ &recording->spaces, collect, recording }, tid, status);
}

static void start_following(struct recording *recording, enum way way)
{
	int err = way == BY_PERF || way == BEST_WAY ?
			  start_watch(&recording->watch, &recording->spaces) :
			  0;

	if (err)
		recording->no_perf = obstacle_to_perf(-err);
	if (err && way == BY_PERF)
		die("perf cannot follow the command: %s; %s, or leave out --follow",
		    recording->no_perf.cause, recording->no_perf.cure);
	if (way == BEST_WAY)
		way = err ? BY_PTRACE : BY_PERF;
	recording->way = way;
	recording->launch.interval = BATCH_INTERVAL;
	recording->launch.tick = tick;
	recording->launch.data = recording;
	if (way == BY_PTRACE) {
		recording->launch.forked = trace_child;
		recording->launch.changed = thread_changed;
	}
}

static void find_flaws(struct recording *recording, struct pmcpin_totals *totals)
{
	const struct result *plan = &recording->plan;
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
	if (recording->watch.overrun)
		add_problem(problems, "unnamed", "give --follow=ptrace",
			    "perf fell behind the command, so later samples have no names");
	if ((uint32_t)__builtin_popcount(plan->types) == pmcpin_cpu_info(plan->cpu)->nr_core_types)
		totals->disturbed &= ~PMCPIN_DISTURBED_CORE_TYPE;
	find_problems(&recording->launch, totals, problems);
}

static void write_end(struct recording *recording, int status)
{
	struct json_object *document, *array;
	struct pmcpin_totals totals;

	read_totals(recording->set, &totals);
	collect(recording);
	find_flaws(recording, &totals);

	document = new_status(recording);
	array = put_array(document, "totals");
	for (unsigned int i = 0; i < recording->nr_events; i++)
		put_optional(array, NULL, !(totals.disturbed & ~PMCPIN_DISTURBED_CORE_TYPE),
			     totals.values[i]);
	array = put_array(document, "skidded");
	for (unsigned int i = 0; i < recording->nr_events; i++)
		put_number(array, NULL, pmcpin_ring(recording->set)->skidded[i]);
	put_number(document, "samples", recording->writer.nr_samples);
	put_number(document, "status", status);
	put_text(document, "follow", way_names[recording->way]);
	put_problems(document, "problems", &recording->problems);
	write_document(&recording->writer, CHUNK_END, document);
}

int record_main(int argc, char **argv)
{
	static struct recording recording;
	struct writer *writer = &recording.writer;
	struct request request;
	struct outcome outcome;

	parse_request(&request, &recording.launch, argc, argv);
	choose_output(&writer->output, request.output);
	plan_events(&recording, &request);
	if (!open_set(&recording, request.capacity))
		return EXIT_UNMEASURED;
	start_following(&recording, request.way);

	hold_signals();
	begin_stream(&writer->output);
	write_start(&recording);
	if (writer->output.error) {
		cancel_stream(&writer->output);
		if (write_was_abandoned() && !end_stream(&writer->output))
			return conclude(EXIT_UNMEASURED, &recording.problems);
		die("cannot write to '%s': %s; make room, or give -o another file",
		    writer->output.name, strerror(writer->output.error));
	}
	launch_command(&recording.launch, recording.set, &outcome);
	if (!outcome.started) {
		cancel_stream(&writer->output);
		return outcome.status;
	}
	write_end(&recording, outcome.status);

	if (recording.way == BY_PTRACE && recording.no_perf.cause)
		complain("note: perf could not follow the command (%s), so ptrace did, %s; %s",
			 recording.no_perf.cause, "which slows its system calls",
			 recording.no_perf.cure);
	if (end_stream(&writer->output))
		complain("wrote %s sample%s to %s", with_commas(writer->nr_samples).text,
			 plural(writer->nr_samples), writer->output.name);
	else
		outcome.status = EXIT_UNMEASURED;
	return conclude(outcome.status, &recording.problems);
}
