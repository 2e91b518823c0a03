// SPDX-License-Identifier: MIT
/*
 * The time from one region's begin to another's end, by tag. Tags may repeat and entries may be
 * missing, so a begin and an end are a pair only if the order of that tag's moments leaves no
 * other reading.
 */
#include <sys/param.h>

#include "util/text.h"
#include "regions.h"

struct moment {
	uint64_t tag, tsc;
	uint32_t row;
	bool begins;
};

struct pairing {
	struct span *span;
	const struct trace *trace;
	/* The latest that a begin may be missing, and in which process; and in any other. */
	uint64_t missing_until, others_missing_until;
	uint32_t missing_in;
};

/* A name may have colons of its own. */
static void read_span(struct span *span, const struct trace *trace, const char *text)
{
	const char *unknown = NULL;
	unsigned int nr = 0;

	for (const char *at = text; (at = strchr(at, ':')); at++) {
		AUTO_FREE char *first = must(strndup(text, at - text));
		uint32_t from = find_region(trace, first), to = find_region(trace, at + 1);

		if (from != NO_REGION && to != NO_REGION) {
			*span = (struct span){ from, .to = to };
			nr++;
		} else if (from != NO_REGION) {
			unknown = at + 1;
		}
	}
	if (nr > 1)
		die("--span %s can be split into two regions in %u ways; rename one of them",
		    printable(text), nr);
	if (nr)
		return;
	for (const char *at = text; !unknown && (at = strchr(at, ':')); at++) {
		if (find_region(trace, at + 1) != NO_REGION || !strchr(at + 1, ':'))
			unknown = must(strndup(text, at - text));
	}
	chosen_region(trace, "each side of --span", unknown ?: text);
}

/* One reading may end a message and begin the next. */
static int compare_moments(const void *left, const void *right)
{
	const struct moment *a = left, *b = right;

	return compare_numbers(a->tag, b->tag)	       ?:
		       compare_numbers(a->tsc, b->tsc) ?:
							 a->begins - b->begins;
}

static void add_pair(struct span *span, const struct trace *trace, uint32_t from, uint32_t to)
{
	uint32_t nr = span->ticks.nr;

	*APPEND(span->pairs, nr) = (struct pair){ from, to };
	append_value(&span->ticks, value_at(trace->end, to) - value_at(trace->start, from));
}

static void find_missing(struct pairing *pairing)
{
	const struct trace *trace = pairing->trace;
	struct rows begins = trace->passes[pairing->span->from];
	const struct source *source = NULL;

	for (uint32_t i = 0; i < begins.nr; i++) {
		const struct thread *thread;
		uint64_t lesser;

		if (source && begins.list[i] < source->first + source->nr)
			continue;
		source = source_of(trace->dataset, begins.list[i]);
		thread = &trace->threads[source - trace->dataset->sources];
		lesser = MIN(thread->whole_from, pairing->missing_until);
		if (thread->pid != pairing->missing_in)
			pairing->others_missing_until = MAX(pairing->others_missing_until, lesser);
		if (thread->whole_from > pairing->missing_until) {
			pairing->missing_until = thread->whole_from;
			pairing->missing_in = thread->pid;
		}
	}
}

static bool share(const struct column *column, const struct moment *a, const struct moment *b)
{
	return value_at(column, a->row) == value_at(column, b->row);
}

/*
 * For a begin and the end behind it, among the moments of their tag. If a begin is missing, then
 * behind a queue each end may belong to an earlier begin than it seems to.
 */
static bool is_sure(const struct pairing *pairing, const struct moment *begin,
		    const struct moment *first, const struct moment *last, bool lacks_begin)
{
	const struct trace *trace = pairing->trace;
	const struct moment *end = begin + 1;
	bool is_own = value_at(trace->process, begin->row) == pairing->missing_in;

	if (end < last && !end[1].begins)
		return false;
	if (share(trace->thread, begin, end) && share(trace->process, begin, end))
		return true;
	/* The end's true begin may be among what a later process has lost. */
	if (!share(trace->process, begin, end) &&
	    begin->tsc < (is_own ? pairing->others_missing_until : pairing->missing_until))
		return false;
	if (!lacks_begin && !pairing->missing_until)
		return true;
	return (begin == first || !share(trace->process, begin - 1, end)) &&
	       (end == last || !share(trace->process, begin, end + 1));
}

static void pair_tag(const struct pairing *pairing, const struct moment *first,
		     const struct moment *last)
{
	struct span *span = pairing->span;
	const struct moment *at;
	uint32_t under_way = 0;
	bool lacks_begin = false;

	for (; first <= last && !first->begins; first++) {
		span->nr_lone_to++;
		lacks_begin = true;
	}
	for (; first <= last && last->begins; last--)
		span->nr_lone_from++;
	for (at = first; at <= last; at++) {
		lacks_begin |= !at->begins && !under_way;
		under_way += at->begins ? 1 : -!!under_way;
	}
	for (at = first, under_way = 0; at <= last; at++) {
		if (at->begins && !under_way && !at[1].begins &&
		    is_sure(pairing, at, first, last, lacks_begin)) {
			add_pair(span, pairing->trace, at->row, at[1].row);
			at++;
		} else {
			under_way += at->begins ? 1 : -!!under_way;
			span->nr_ambiguous++;
		}
	}
}

static int compare_by_process(const void *left, const void *right, void *process)
{
	const struct moment *a = left, *b = right;

	return compare_numbers(value_at(process, a->row), value_at(process, b->row)) ?:
		       compare_moments(a, b);
}

/* Instances of a program may each have their own tags: then each process begins and ends some. */
static bool sort_instances(struct column *process, struct moment *first, size_t nr)
{
	bool is_one = true, are_instances = true, ends = true;

	for (size_t i = 1; i < nr; i++)
		is_one &= share(process, first, first + i);
	if (is_one)
		return false;
	qsort_r(first, nr, sizeof(*first), compare_by_process, process);
	for (const struct moment *at = first; at < first + nr; at++) {
		if (at == first || !share(process, at - 1, at)) {
			are_instances &= ends && at->begins;
			ends = false;
		}
		ends |= !at->begins;
	}
	if (!are_instances || !ends)
		qsort(first, nr, sizeof(*first), compare_moments);
	return are_instances && ends;
}

static void pair_instances(const struct pairing *pairing, struct moment *first, struct moment *last)
{
	struct column *process = pairing->trace->process;
	bool apart = sort_instances(process, first, last - first + 1);

	for (struct moment *at = first; at <= last; at++) {
		if (at == last || (apart && !share(process, at, at + 1))) {
			pair_tag(pairing, first, at);
			first = at + 1;
		}
	}
}

static void pair_passes(struct span *span, const struct trace *trace)
{
	struct rows begins = trace->passes[span->from], ends = trace->passes[span->to];
	size_t nr = (size_t)begins.nr + ends.nr;
	struct moment *moments = must(calloc(nr + 1, sizeof(*moments)));
	struct pairing pairing = { span, .trace = trace };

	for (size_t i = 0; i < nr; i++) {
		bool is_begin = i < begins.nr;
		uint32_t row = is_begin ? begins.list[i] : ends.list[i - begins.nr];

		moments[i] = (struct moment){ value_at(trace->tag, row),
					      value_at(is_begin ? trace->start : trace->end, row),
					      row, is_begin };
	}
	qsort(moments, nr, sizeof(*moments), compare_moments);
	find_missing(&pairing);
	for (size_t first = 0, last = 0; last < nr; last++) {
		if (last + 1 < nr && moments[last + 1].tag == moments[first].tag)
			continue;
		pair_instances(&pairing, moments + first, moments + last);
		first = last + 1;
	}
	free(moments);
}

void find_span(struct span *span, const struct trace *trace, const char *text, uint32_t nr_worst)
{
	read_span(span, trace, text);
	if (span->from != span->to)
		pair_passes(span, trace);
	for (uint32_t i = 0; span->from == span->to && i < trace->passes[span->to].nr; i++)
		add_pair(span, trace, trace->passes[span->to].list[i],
			 trace->passes[span->to].list[i]);
	span->summary = summarize(&span->ticks);
	span->worst = highest_rows(&span->ticks, (struct rows){ .nr = span->ticks.nr }, nr_worst);
}
