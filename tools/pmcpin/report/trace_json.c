// SPDX-License-Identifier: MIT
/* A trace's report as JSON, which docs/traces.md defines. Members may be added, but not changed. */
#include "formats.h"
#include "regions.h"

#define MAX_NODES_LISTED 2000

static void put_region(struct json_object *object, const struct analysis *region)
{
	struct json_object *columns = put_array(object, "columns");

	for (struct column *column = NULL; next_column(&region->dataset, &column);) {
		struct json_object *entry;

		if (!column->self && column->role != DISTURBANCE)
			continue;
		entry = put_object(columns, NULL);
		put_text(entry, "name", column->name);
		put_summary(entry, column, summary_of(region, column));
		put_number(entry, "missing", region->all.nr - summary_of(region, column)->count);
		if (column->self)
			put_summary(put_object(entry, "self"), column,
				    summary_of(region, column->self));
	}
	put_optional(object, "clean", region->knows_disturbances, region->clean.nr);
	put_optional(object, "disturbed", region->knows_disturbances, region->disturbed.nr);
	put_slow(put_object(object, "slow"), region);
	put_samples(put_array(object, "worst"), region, region->worst);
}

static void put_regions(struct json_object *array, const struct trace_report *report)
{
	for (uint32_t i = 0; i < nr_regions(&report->trace); i++) {
		struct json_object *object;

		if (!report->regions[i].all.nr)
			continue;
		object = put_object(array, NULL);
		put_text(object, "name", region_name(&report->trace, i));
		put_number(object, "count", report->regions[i].all.nr);
		put_region(object, &report->regions[i]);
	}
}

static void put_sum(struct json_object *object, const char *key, const struct sum *sum)
{
	put_optional(object, key, sum->count && sum->value <= UINT64_MAX, (uint64_t)sum->value);
}

static void put_tree(struct json_object *document, const struct trace *trace)
{
	struct json_object *array = put_array(document, "tree");
	struct tree tree = grow_tree(trace, MAX_NODES_LISTED);

	for (uint32_t i = 0; i < tree.nr; i++) {
		struct json_object *object = put_object(array, NULL), *columns;
		const struct node *node = &tree.nodes[i];

		put_text(object, "name", region_name(trace, region_of_path(trace, node->path)));
		put_number(object, "depth", node->depth);
		put_bool(object, "rootless", node->rootless);
		put_number(object, "count", passes_of_path(trace, node->path));
		columns = put_array(object, "columns");
		for (struct column *column = NULL; next_column(trace->dataset, &column);) {
			struct json_object *entry;

			if (!column->self || column->derived)
				continue;
			entry = put_object(columns, NULL);
			put_text(entry, "name", column->name);
			put_number(entry, "count", node->sums[column->index].count);
			put_sum(entry, "total", &node->sums[column->index]);
			put_sum(entry, "self", &node->sums[column->self->index]);
		}
	}
	put_number(document, "tree_omitted", tree.nr_omitted);
	free_tree(&tree);
}

static void put_cause(struct json_object *object, const struct trace_report *report,
		      const struct cause *cause)
{
	const struct trace *trace = &report->trace;
	struct json_object *within;

	put_text(object, "region", region_at(trace, cause->row));
	put_number(object, "tag", cause->tag);
	put_text(object, "column", cause->column->name);
	put_number(object, "extra", extra_of(cause));
	put_number(object, "passes", cause->nr_passes);
	within = put_object(object, "within");
	put_text(within, "region", region_at(trace, cause->outermost));
	put_number(within, "tag", value_at(trace->tag, cause->outermost));
	put_sample(object, &report->regions[value_at(trace->region, cause->row)], cause->row);
}

static void put_causes(struct json_object *object, const struct trace_report *report)
{
	struct json_object *regions = put_array(object, "regions");
	struct json_object *samples = put_array(object, "samples");

	put_number(object, "count", report->nr_causes);
	for (uint32_t i = 0; i < report->nr_culprits; i++) {
		const struct culprit *culprit = &report->culprits[i];
		struct json_object *entry = put_object(regions, NULL);

		put_text(entry, "name", region_name(&report->trace, culprit->region));
		put_text(entry, "column", culprit->causes->column->name);
		put_number(entry, "count", culprit->nr);
		for (uint32_t j = 0; j < culprit->nr && length_of(samples) < MAX_SLOW_LISTED; j++)
			put_cause(put_object(samples, NULL), report, &culprit->causes[j]);
	}
}

static void put_span(struct json_object *object, const struct trace *trace, const struct span *span)
{
	struct json_object *worst;

	put_text(object, "from", region_name(trace, span->from));
	put_text(object, "to", region_name(trace, span->to));
	put_summary(object, &span->ticks, &span->summary);
	put_number(object, "unpaired_from", span->nr_lone_from);
	put_number(object, "unpaired_to", span->nr_lone_to);
	put_number(object, "ambiguous", span->nr_ambiguous);
	worst = put_array(object, "worst");
	for (uint32_t i = 0; i < span->worst.nr; i++) {
		const struct pair *pair = &span->pairs[span->worst.list[i]];
		struct json_object *entry = put_object(worst, NULL);

		put_number(entry, "tag", value_at(trace->tag, pair->from));
		put_number(entry, "tsc_ticks", value_at(&span->ticks, span->worst.list[i]));
		put_number(entry, "from_thread", value_at(trace->thread, pair->from));
		put_number(entry, "to_thread", value_at(trace->thread, pair->to));
	}
}

static void put_thread(struct json_object *object, const struct thread *thread)
{
	put_number(object, "process", thread->pid);
	put_number(object, "thread", thread->tid);
	put_text(object, "name", thread->name);
	put_text(object, "state", state_name(thread->state));
	put_bool(object, "rootless", thread->rootless);
}

static void put_threads(struct json_object *document, const struct trace *trace)
{
	struct json_object *files = json_object_object_get(document, "files");
	struct json_object *open = put_array(document, "open");

	for (unsigned int i = 0; i < trace->dataset->nr_sources; i++) {
		const struct thread *thread = &trace->threads[i];
		struct json_object *object, *regions;

		put_thread(json_object_array_get_idx(files, i), thread);
		if (!thread->nr_open)
			continue;
		object = put_object(open, NULL);
		put_thread(object, thread);
		regions = put_array(object, "regions");
		for (uint32_t j = 0; j < thread->nr_open; j++) {
			struct json_object *entry = put_object(regions, NULL);
			uint64_t ticks = thread->last_tsc - thread->open[j].tsc_start;

			put_text(entry, "name", region_name(trace, thread->open[j].region));
			put_number(entry, "tsc_start", thread->open[j].tsc_start);
			put_optional(entry, "tsc_ticks", ticks, ticks);
		}
	}
}

void trace_as_json(FILE *file, const struct trace_report *report)
{
	struct json_object *document = new_document(REPORT_VERSION), *array;
	const struct trace *trace = &report->trace;

	put_regions(put_array(document, "regions"), report);
	put_tree(document, trace);
	put_causes(put_object(document, "slow"), report);
	array = put_array(document, "spans");
	for (unsigned int i = 0; i < report->nr_spans; i++)
		put_span(put_object(array, NULL), trace, &report->spans[i]);
	put_overview(document, &report->whole);
	put_threads(document, trace);
	put_text(document, "by", report->whole.by->name);
	array = put_array(document, "marker_cost");
	for (struct column *column = NULL; next_column(trace->dataset, &column);) {
		const struct marker_cost *cost = &trace->costs[column->index];
		struct json_object *entry = cost->known ? put_object(array, NULL) : NULL;

		if (!entry)
			continue;
		put_text(entry, "name", column->name);
		put_number(entry, "min", cost->least);
		put_number(entry, "max", cost->most);
	}
	print_document(file, document);
}
