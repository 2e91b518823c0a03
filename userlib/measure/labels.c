// SPDX-License-Identifier: MIT
/* The texts that a user gives to tags. */
#include "recorder.h"
#include "util/utf8.h"

#define MAX_LABEL    255
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

/* The bucket of a tag, or the free one where it belongs. @nr_buckets is a power of two. */
static struct label *bucket_of(struct label *labels, size_t nr_buckets, uint64_t tag)
{
	uint64_t hash = tag;

	/* Tags are often multiples of something, and a merge adds them in the order of a table. */
	for (int round = 0; round < 2; round++)
		hash = (hash ^ hash >> 32 ^ nr_buckets) * GOLDEN_RATIO;
	for (size_t at = hash >> 32;; at++) {
		struct label *label = &labels[at & (nr_buckets - 1)];

		if (!label->text || label->tag == tag)
			return label;
	}
}

const char *pmcpin_recorder_find_label(const struct recorder *recorder, uint64_t tag)
{
	if (!recorder->nr_labels)
		return NULL;
	return bucket_of(recorder->labels, recorder->nr_buckets, tag)->text;
}

/* For one more label, with the table at most half full. */
static bool make_room(struct recorder *recorder)
{
	size_t nr_buckets = recorder->nr_buckets ? 2 * recorder->nr_buckets : 16;
	struct label *labels;

	if (2 * recorder->nr_labels < recorder->nr_buckets)
		return true;
	labels = calloc(nr_buckets, sizeof(*labels));
	if (!labels)
		return false;
	for (size_t i = 0; i < recorder->nr_buckets; i++)
		if (recorder->labels[i].text)
			*bucket_of(labels, nr_buckets, recorder->labels[i].tag) =
				recorder->labels[i];
	free(recorder->labels);
	recorder->labels = labels;
	recorder->nr_buckets = nr_buckets;
	return true;
}

int pmcpin_recorder_label(struct pmcpin_recorder *recorder, uint64_t tag, const char *label,
			  struct pmcpin_error *why)
{
	struct recorder *whole = (struct recorder *)recorder;
	struct label *bucket;
	char *text;

	if (!label || !*label || strlen(label) > MAX_LABEL)
		return pmcpin_fail_option(why, "a label is empty or too long; give 1 to %d bytes",
					  MAX_LABEL);
	/* One stray byte would make pandas refuse the whole file. */
	if (label[pmcpin_utf8_span(label)])
		return pmcpin_fail_option(why, "the label of tag %llu is not UTF-8; convert it",
					  (unsigned long long)tag);
	text = strdup(label);
	if (!text || !make_room(whole)) {
		free(text);
		return pmcpin_fail_system(why, ENOMEM, "allocate a label");
	}
	bucket = bucket_of(whole->labels, whole->nr_buckets, tag);
	whole->nr_labels += !bucket->text;
	free(bucket->text);
	*bucket = (struct label){ tag, text };
	return 0;
}
