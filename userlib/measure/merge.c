// SPDX-License-Identifier: MIT
/* Several recorders' samples in one. */
#include "recorder.h"

/* On another counter an event may be encoded otherwise, so only like counters are compared. */
static int check_events(const struct recorder *a, const struct recorder *b, size_t index,
			size_t index_of_a, struct pmcpin_error *why)
{
	bool same = a->nr_events == b->nr_events;

	for (unsigned int i = 0; same && i < a->nr_events; i++) {
		const struct pmcpin_assignment *x = &a->events[i].assignment;
		const struct pmcpin_assignment *y = &b->events[i].assignment;

		same = !strcmp(a->events[i].name, b->events[i].name);
		if (has_encodings(b))
			same &= !((x->flags ^ y->flags) & ~PMCPIN_COUNT_PRESET) &&
				x->aux == y->aux && (x->ecx != y->ecx || x->config == y->config);
	}
	if (same)
		return 0;
	return pmcpin_fail_option(why, "the %s recorder counts other events than the %s; %s",
				  pmcpin_ordinal(index).text, pmcpin_ordinal(index_of_a).text,
				  "save it to a file of its own");
}

static int add_labels(struct recorder *merged, const struct recorder *source,
		      struct pmcpin_error *why)
{
	int err = 0;

	for (size_t i = 0; !err && i < source->nr_buckets; i++) {
		const struct label *label = &source->labels[i];
		const char *earlier;

		if (!label->text)
			continue;
		earlier = pmcpin_recorder_find_label(merged, label->tag);
		if (!earlier)
			err = pmcpin_recorder_label(&merged->hot, label->tag, label->text, why);
		else if (strcmp(earlier, label->text) != 0)
			err = pmcpin_fail_option(why, "tag %llu is both '%.*s' and '%.*s'; %s",
						 (unsigned long long)label->tag, MAX_SHOWN, earlier,
						 MAX_SHOWN, label->text, "give it one label");
	}
	return err;
}

static void add_samples(struct recorder *merged, const struct recorder *source)
{
	struct pmcpin_branches branches;
	struct pmcpin_sample sample;

	for (size_t i = 0; !pmcpin_recorder_get(&source->hot, i, &sample); i++) {
		struct pmcpin_raw_sample *raw = merged->hot.next;

		pmcpin_recorder_append(merged, &sample);
		set_cause(merged, raw, cause_of(source, pmcpin_recorder_row(source, i)));
		if (!pmcpin_recorder_get_branches(&source->hot, i, &branches))
			pmcpin_snapshots_attach(&merged->snapshots, raw, 0, &branches);
	}
	merged->kept |= source->kept;
	merged->foreign += source->foreign;
	merged->dropped += pmcpin_recorder_dropped(&source->hot) - source->foreign -
			   source->rowless.samples[CAUSE_UNPAIRED];
	for (unsigned int cause = 0; cause < NR_CAUSES; cause++)
		merged->rowless.samples[cause] += source->rowless.samples[cause];
	if (source->created.nanoseconds < merged->created.nanoseconds)
		merged->created = source->created;
}

static int by_time(const void *a, const void *b)
{
	return compare_u64(((const struct pmcpin_raw_sample *)a)->tsc,
			   ((const struct pmcpin_raw_sample *)b)->tsc);
}

int pmcpin_recorder_merge(struct pmcpin_recorder **merged, struct pmcpin_recorder *const *recorders,
			  size_t n, struct pmcpin_error *why)
{
	const struct recorder *first;
	struct recorder *made;
	const char *backend;
	uint64_t total = 0;
	size_t model = 0;
	int err;

	*merged = NULL;
	if (!n)
		return pmcpin_fail_option(why, "there is nothing to merge; give a recorder");
	for (size_t i = 0; i < n; i++) {
		if (!recorders[i])
			return pmcpin_fail_option(why, "the %s recorder is NULL; leave it out",
						  pmcpin_ordinal(i).text);
		if (!has_encodings(recorder_of(recorders[model])) &&
		    has_encodings(recorder_of(recorders[i])))
			model = i;
	}
	first = recorder_of(recorders[model]);
	backend = first->backend;
	for (size_t i = 0; i < n; i++) {
		err = check_events(first, recorder_of(recorders[i]), i, model, why);
		if (err)
			return err;
		if (strcmp(backend, recorder_of(recorders[i])->backend) != 0)
			backend = "mixed";
		total += pmcpin_recorder_count(recorders[i]);
	}

	made = pmcpin_recorder_create(first->events, first->nr_events, PMCPIN_KEEP_ALL, total, why);
	if (!made)
		return -ENOMEM;
	made->kept = 0;
	err = pmcpin_snapshots_merge(&made->snapshots, recorders, n, why);
	for (size_t i = 0; !err && i < n; i++) {
		const struct recorder *source = recorder_of(recorders[i]);

		add_samples(made, source);
		err = pmcpin_note_backend(made, backend, source->reason ?: "", why);
		err = err ?: add_labels(made, source, why);
	}
	if (err) {
		pmcpin_recorder_free(&made->hot);
		return err;
	}
	qsort(made->rows, total, made->hot.stride, by_time);
	*merged = &made->hot;
	return 0;
}
