// SPDX-License-Identifier: MIT
/* The loader of rings. One is open at a time, and what is wrong is summed over all of them. */
#include <errno.h>
#include <json-c/linkhash.h>
#include <pmcpin.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "rings/passes.h"
#include "util/problems.h"
#include "util/text.h"
#include "trace.h"

#define MAX_REGIONS	  65536
#define MAX_REGIONS_NAMED 30

/* Each thread measures the TSC's rate, and briefly. Beyond one part in so many, it is another. */
#define RATE_TOLERANCE 20

struct loader {
	struct trace *trace;
	struct column *rates;
	uint64_t flaws[NR_FLAWS], nr_aged;
	uint32_t nr_on_disk, nr_unaudited, nr_unfinished;
	bool lost_live_folder;
	struct missing missing;
	uint32_t disturbed; /* PMCPIN_DISTURBED_* */

	/* For the ring that is being read. */
	struct thread *thread;
	struct column *figures[MAX_FIGURES];
	uint32_t regions[1 + TRACE_MAX_NAMES], nr_names;
	uint64_t nr_missing;
};

bool is_trace(const char *path)
{
	const char *suffix = strrchr(path, '.');
	struct stat file;

	return (suffix && !strcmp(suffix, TRACE_SUFFIX)) ||
	       (strcmp(path, "-") != 0 && !stat(path, &file) && S_ISDIR(file.st_mode));
}

uint32_t find_region(const struct trace *trace, const char *name)
{
	void *index;

	if (!nr_regions(trace) || !lh_table_lookup_ex(trace->region->text_indices, name, &index))
		return NO_REGION;
	return (uintptr_t)index;
}

uint32_t chosen_region(const struct trace *trace, const char *option, const char *name)
{
	uint32_t region = find_region(trace, name);
	char *names = NULL;

	if (region != NO_REGION)
		return region;
	for (uint32_t i = 0; i < MIN(nr_regions(trace), MAX_REGIONS_NAMED); i++)
		append(&names, ", ", "%.80s", region_name(trace, i));
	die("there is no region '%s'; give %s one of: %s%s", printable(name), option,
	    printable(names ?: "(none)"),
	    nr_regions(trace) > MAX_REGIONS_NAMED ? ", or another that --json lists" : "");
}

static uint32_t region_of(struct loader *loader, const struct ring *ring, uint32_t name)
{
	struct trace *trace = loader->trace;

	while (loader->nr_names < name) {
		uint32_t known = nr_regions(trace), next = ++loader->nr_names;

		loader->regions[next] = text_value(trace->region, ring->names[next]);
		if (loader->regions[next] == known)
			*APPEND(trace->passes, known) = (struct rows){};
		if (known > MAX_REGIONS)
			die("%s has over %s regions; report fewer rings at a time",
			    trace->folder.name, with_commas(MAX_REGIONS).text);
	}
	return name ? loader->regions[name] : NO_REGION;
}

static void note_missing(struct loader *loader, const struct walk *walk, uint64_t tsc)
{
	if (loader->nr_missing != walk->nr_gaps)
		loader->thread->whole_from = tsc;
	loader->nr_missing = walk->nr_gaps;
}

static void begin_row(struct walk *walk, struct pass *pass)
{
	struct loader *loader = walk->user;
	uint64_t keys[MAX_KEYS] = { walk->rootless ? UNKNOWN_PATH : NO_PATH,
				    region_of(loader, walk->ring, pass->name) };

	if (pass->depth)
		keys[0] = pass[-1].user;
	pass->user = add_to_group(&loader->trace->paths, keys, 0);
	note_missing(loader, walk, pass->tsc_start);
}

static void add_row(struct walk *walk, struct pass *pass)
{
	const struct trace_header *header = walk->ring->header;
	struct loader *loader = walk->user;
	struct trace *trace = loader->trace;
	struct rows *passes = &trace->passes[loader->regions[pass->name]];

	*APPEND(passes->list, passes->nr) = trace->dataset->nr;
	set_value(size_column(&trace->paths), pass->user, passes_of_path(trace, pass->user) + 1);
	append_value(&trace->path, pass->user);
	append_value(trace->region, loader->regions[pass->name]);
	append_value(trace->process, header->pid);
	append_value(trace->thread, header->tid);
	append_value(trace->tag, pass->tag);
	append_value(trace->depth, pass->depth);
	append_value(trace->start, pass->tsc_start);
	append_value(trace->end, pass->tsc_end);
	if (header->flags & TRACE_HAS_TALLIES) {
		append_value(trace->kernel_entries, pass->kernel_entries);
		append_value(trace->switches, pass->switches);
	}
	for (unsigned int i = 0; i <= (pass->counted ? header->nr_counts : 0); i++) {
		append_value(loader->figures[i], pass->total[i]);
		append_value(loader->figures[i]->self, pass->self[i]);
	}
	end_row(trace->dataset);
}

static struct column *with_self(struct dataset *dataset, struct column *column)
{
	AUTO_FREE char *name = format_text(SELF_PREFIX "%s", column->name);

	if (!column->self) {
		while (find_column(dataset, name))
			append(&name, " ", "#%u", column->index);
		column->self = add_column(dataset, name, MEASURE);
	}
	column->self->counts_kernel = column->counts_kernel;
	return column;
}

static bool is_taken(const struct loader *loader, const struct column *column, unsigned int figure)
{
	for (unsigned int i = 0; i < figure; i++) {
		if (loader->figures[i]->first == column)
			return true;
	}
	return !column->self || column != column->first;
}

/* As the recorder does, this adds " #N" to an event that has the name of an earlier column. */
static void add_event(struct loader *loader, struct source *source, struct json_object *event,
		      unsigned int figure)
{
	struct dataset *dataset = loader->trace->dataset;
	AUTO_FREE char *name = valid_utf8(text_member(event, "name") ?: "");
	struct column *column;

	while ((column = find_column(dataset, name)) && is_taken(loader, column, figure))
		append(&name, " ", "#%u", figure);
	column = column ?: add_column(dataset, name, MEASURE);
	loader->figures[figure] = with_self(dataset, pooled_column(dataset, source, column, name));
}

/* Returns NULL, or why the ring cannot join the others. */
static const char *describe(struct loader *loader, struct source *source, const struct ring *ring)
{
	struct json_object *document = json_tokener_parse(ring->header->description);
	struct json_object *events = typed_member(document, "events", json_type_array);
	uint64_t rate = number_member(json_object_object_get(document, "node"), "tsc_hz");
	uint64_t first = loader->rates->nr ? value_at(loader->rates, 0) : rate;
	size_t nr = length_of(events);
	const char *problem = NULL;

	if (rate && MAX(rate, first) - MIN(rate, first) > first / RATE_TOLERANCE)
		problem = "is from a TSC with another rate";
	else if (loader->trace->dataset->nr_columns + 2 * PMCPIN_MAX_COUNTERS > MAX_COLUMNS)
		problem = "comes after too many different events";
	else if (nr > PMCPIN_MAX_COUNTERS || nr != (ring->header->nr_counts ?: nr) ||
		 !take_description(source, document))
		problem = "has a description that this version cannot read";
	for (size_t i = 0; !problem && i < nr; i++)
		add_event(loader, source, json_object_array_get_idx(events, i), 1 + i);
	if (!problem && rate)
		append_value(loader->rates, rate);
	json_object_put(document);
	source->description = NULL;
	return problem;
}

static void note_costs(struct loader *loader, const struct trace_header *header)
{
	for (unsigned int i = 0; i <= header->nr_counts; i++) {
		struct marker_cost *cost = &loader->trace->costs[loader->figures[i]->index];
		uint64_t own = header->marker_cost[i];

		*cost = (struct marker_cost){ true, cost->known ? MIN(cost->least, own) : own,
					      MAX(cost->most, own) };
	}
}

/* @now is from before the ring was opened. */
static void read_passes(struct loader *loader, struct ring *ring, uint64_t now)
{
	struct walk walk = { ring, begin_row, add_row, .user = loader };
	bool is_flight_recorder = ring->header->capacity;
	struct thread *thread = loader->thread;

	*thread = (struct thread){ must(strdup(ring->header->thread_name)), ring->header->pid,
				   .tid = ring->header->tid };
	loader->nr_names = 0;
	loader->nr_missing = 0;
	walk_ring(&walk);
	note_missing(loader, &walk, walk.last_tsc);
	if (ring->unfinished)
		thread->state = THREAD_UNKNOWN;
	else if (!ring->ended)
		thread->state = ring->alive ? THREAD_RUNNING : THREAD_KILLED;
	thread->spoiled_from = walk.flaws[FLAW_TOO_DEEP] ? walk.first_tsc : 0;
	thread->rootless = walk.rootless;
	thread->last_tsc = walk.last_tsc;
	if (thread->state == THREAD_RUNNING && walk.depth && is_up_to_date(ring))
		thread->last_tsc = MAX(now, walk.last_tsc);
	for (const struct pass *pass = walk.open; !ring->unfinished && thread->nr_open < walk.depth;
	     pass++)
		*APPEND(thread->open, thread->nr_open) =
			(struct open_pass){ region_of(loader, ring, pass->name), pass->tsc_start };

	if (is_flight_recorder) {
		loader->nr_aged += walk.flaws[LOSS_OVERWRITTEN];
		walk.flaws[LOSS_OVERWRITTEN] = 0;
	}
	for (int i = 0; i < NR_FLAWS; i++)
		loader->flaws[i] += walk.flaws[i];
	end_walk(&walk);
}

static const char *load_ring(struct loader *loader, const char *folder, const char *name)
{
	struct dataset *dataset = loader->trace->dataset;
	struct source *source = &dataset->sources[dataset->nr_sources];
	uint64_t now = __builtin_ia32_rdtsc();
	struct ring ring;
	const char *problem = open_ring(&ring, folder, name);

	if (problem)
		return problem;
	free(source->name);
	source->name = printable(name);
	problem = describe(loader, source, &ring);
	if (!problem) {
		loader->thread = &loader->trace->threads[dataset->nr_sources++];
		source->path = format_text("%s/%s", folder, name);
		source->ticks = loader->trace->ticks;
		source->first = dataset->nr;
		read_passes(loader, &ring, now);
		source->nr = dataset->nr - source->first;
		note_costs(loader, ring.header);
		loader->disturbed |= ring.disturbed;
		loader->nr_on_disk += !!(ring.header->flags & TRACE_ON_DISK);
		loader->nr_unfinished += ring.unfinished;
		loader->nr_unaudited += !ring.ended && !strcmp(source->recorded_by, "module");
	}
	close_ring(&ring);
	return problem;
}

static void find(struct trace *trace, const char *cause, uint64_t nr, char *text)
{
	if (nr)
		add_finding(trace->dataset, &trace->folder, must(strdup(cause)), text, nr);
	else
		free(text);
}

/* The cures that come with these causes are for pmcpin stat. */
static void note_disturbances(const struct loader *loader)
{
	struct problems problems = {};

	find_disturbances(loader->disturbed & ~(PMCPIN_DISTURBED_GAP | PMCPIN_DISTURBED_OFF_PMU),
			  &problems);
	for (unsigned int i = 0; i < problems.nr; i++) {
		char *text = problems.list[i].text;

		add_note(loader->trace->dataset, "%.*s", (int)strcspn(text, ";"), text);
		free(text);
	}
	free(problems.list);
}

/* pmcpin trace removes the link before the folder. Whole threads may have been in that. */
static bool has_lost_live_folder(const char *folder)
{
	AUTO_FREE char *link = format_text("%s/" LIVE_FOLDER, folder);
	struct stat file;

	return stat(link, &file) && errno == ENOENT && !lstat(link, &file);
}

static void add_findings(const struct loader *loader)
{
	struct trace *trace = loader->trace;

	find_missing_ends(trace);
	find(trace, "incomplete", loader->nr_unfinished ?: loader->lost_live_folder,
	     format_text("the trace is incomplete, as pmcpin trace stopped saving early; %s",
			 "trace again, or keep the rest with cp -rL while DIR/live is there"));
	for (int why = 0; why < NR_MISSING; why++)
		find(trace, missing_name(why), loader->missing.nr[why],
		     missing_text(why, loader->missing.nr[why]));
	find(trace, flaw_name(LOSS_OVERWRITTEN), loader->nr_aged,
	     format_text("a flight recorder keeps the latest entries, and %s older %s made room",
			 with_commas(loader->nr_aged).text, loader->nr_aged == 1 ? "one" : "ones"));
	for (unsigned int flaw = 0; flaw < NR_FLAWS; flaw++)
		find(trace, flaw_name(flaw), loader->flaws[flaw],
		     flaw_text(flaw, loader->flaws[flaw]));
	if (loader->flaws[FLAW_DISTURBED])
		note_disturbances(loader);
	find(trace, "on-disk", loader->nr_on_disk,
	     format_text("%s ring%s not on tmpfs, so writeback may have caused page faults; %s",
			 with_commas(loader->nr_on_disk).text,
			 loader->nr_on_disk == 1 ? " was" : "s were", "record under /dev/shm"));
	find(trace, "unaudited", loader->nr_unaudited,
	     format_text("the counts of %s thread%s with no known exit were not audited, %s",
			 with_commas(loader->nr_unaudited).text, plural(loader->nr_unaudited),
			 "so another tool's write to the PMU may have gone unnoticed"));
}

static void add_columns(struct trace *trace)
{
	struct dataset *dataset = trace->dataset;

	trace->region = add_column(dataset, "region", TEXT);
	trace->process = add_column(dataset, "process", IDENTITY);
	trace->thread = add_column(dataset, "thread", IDENTITY);
	trace->tag = add_column(dataset, "tag", IDENTITY);
	trace->depth = add_column(dataset, "depth", IDENTITY);
	trace->start = add_column(dataset, "tsc_start", IDENTITY);
	trace->end = add_column(dataset, "tsc_end", IDENTITY);
	trace->kernel_entries = add_column(dataset, "kernel_entries", DISTURBANCE);
	trace->switches = add_column(dataset, "switches", DISTURBANCE);
	/* Less their markers' cost, the ticks of all back ends are alike. */
	trace->ticks = with_self(dataset, add_column(dataset, "tsc_ticks", MEASURE));
	init_groups(&trace->paths, 2);
}

/* The names of the rings that @path stands for, and their *folder. */
static char **rings_of(struct loader *loader, char **folder)
{
	const struct source *given = &loader->trace->folder;
	const char *path = given->path, *slash = strrchr(path, '/');
	struct stat file;
	char **names;

	if (!stat(path, &file) && !S_ISDIR(file.st_mode)) {
		*folder = slash ? format_text("%.*s", (int)(slash - path), path) : format_text(".");
		names = must(calloc(2, sizeof(*names)));
		*names = must(strdup(slash ? slash + 1 : path));
		return names;
	}
	*folder = must(strdup(path));
	names = list_rings(path);
	if (!names)
		die("cannot read %s: %s; check the path", given->name, strerror(errno));
	loader->missing = read_missing(path);
	loader->lost_live_folder = has_lost_live_folder(path);
	for (int why = 0; !*names && why < NR_MISSING; why++) {
		if (loader->missing.nr[why])
			die("%s has no rings: %s", given->name,
			    missing_text(why, loader->missing.nr[why]));
	}
	if (!*names)
		die("%s has no rings; run a program that passes a marker with %s", given->name,
		    "pmcpin trace -o DIR, or with PMCPIN_TRACE=DIR");
	return names;
}

/* For each ring, the one of its copies to read: a saved one, and then the longest. */
static size_t *choose_copies(const char *folder, char **names, size_t nr)
{
	uint64_t *ranks = must(calloc(nr, sizeof(*ranks)));
	size_t *best = must(calloc(nr, sizeof(*best)));
	size_t *chosen = must(calloc(nr, sizeof(*chosen)));
	struct groups rings;

	init_groups(&rings, 2);
	for (size_t i = 0; i < nr; i++) {
		uint64_t keys[MAX_KEYS] = { 0, 1 + i }, rank = 1;
		struct ring ring;

		if (!open_ring(&ring, folder, names[i])) {
			keys[0] = ring.identity;
			keys[1] = 0;
			rank += (uint64_t)!ring.header->capacity << 63 | (ring.head << 2 >> 2);
			close_ring(&ring);
		}
		chosen[i] = add_to_group(&rings, keys, 0);
		if (rank > ranks[chosen[i]]) {
			ranks[chosen[i]] = rank;
			best[chosen[i]] = i;
		}
	}
	for (size_t i = 0; i < nr; i++)
		chosen[i] = best[chosen[i]];
	free_groups(&rings);
	free(ranks);
	free(best);
	return chosen;
}

void load_trace(struct trace *trace, struct dataset *dataset, const char *path)
{
	struct dataset rates = {};
	struct loader loader = { trace, .rates = add_column(&rates, "", MEASURE) };
	AUTO_FREE char *folder = NULL;
	const char *problem = NULL;
	size_t nr = 0, *chosen;
	char **names;

	trace->dataset = dataset;
	trace->folder = (struct source){ path, .name = printable(path) };
	names = rings_of(&loader, &folder);
	while (names[nr])
		nr++;
	dataset->sources = must(calloc(nr, sizeof(*dataset->sources)));
	trace->threads = must(calloc(nr, sizeof(*trace->threads)));
	add_columns(trace);
	loader.figures[0] = trace->ticks;
	chosen = choose_copies(folder, names, nr);
	for (size_t i = 0; i < nr; i++) {
		if (chosen[i] != i) {
			find(trace, "copy", 1,
			     format_text("%s is the same ring as %s, and is left out", names[i],
					 names[chosen[i]]));
			continue;
		}
		problem = load_ring(&loader, folder, names[i]);
		if (problem)
			find(trace, "unreadable", 1,
			     format_text("%s %s, and is left out", names[i], problem));
	}
	if (!dataset->nr_sources)
		die("no ring in %s can be read, as %s %s; copy or record %s again",
		    printable(folder), printable(names[nr - 1]), problem, nr == 1 ? "it" : "them");
	add_findings(&loader);
	compare_descriptions(dataset);
	dataset->tsc_hz = median_of(loader.rates);
	free_dataset(&rates);
	free_list(names);
	free(chosen);
}
