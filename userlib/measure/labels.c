// SPDX-License-Identifier: MIT
/* The texts that a user gives to tags. */
#include <stdlib.h>

#include "options.h"
#include "recorder.h"
#include "util/utf8.h"

#define MAX_LABEL    255
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

/* The place of a tag, or the free one where it belongs. @places is a power of two. */
static struct label *place_of(struct label *labels, size_t places, uint64_t tag)
{
	uint64_t hash = tag;

	/* Tags are often multiples of something, and a merge adds them in the order of a table. */
	for (int round = 0; round < 2; round++)
		hash = (hash ^ hash >> 32 ^ places) * GOLDEN_RATIO;
	for (size_t at = hash >> 32;; at++) {
		struct label *label = &labels[at & (places - 1)];

		if (!label->text || label->tag == tag)
			return label;
	}
}

const char *pmcpin_recorder_find_label(const struct recorder *recorder, uint64_t tag)
{
	if (!recorder->nr_labels)
		return NULL;
	return place_of(recorder->labels, recorder->label_places, tag)->text;
}

/* For one more label, with the table at most half full. */
static bool make_room(struct recorder *recorder)
{
	size_t places = recorder->label_places ? 2 * recorder->label_places : 16;
	struct label *labels;

	if (2 * recorder->nr_labels < recorder->label_places)
		return true;
	labels = calloc(places, sizeof(*labels));
	if (!labels)
		return false;
	for (size_t i = 0; i < recorder->label_places; i++)
		if (recorder->labels[i].text)
			*place_of(labels, places, recorder->labels[i].tag) = recorder->labels[i];
	free(recorder->labels);
	recorder->labels = labels;
	recorder->label_places = places;
	return true;
}

int pmcpin_recorder_label(struct pmcpin_recorder *recorder, uint64_t tag, const char *label,
			  struct pmcpin_error *why)
{
	struct recorder *whole = (struct recorder *)recorder;
	struct label *place;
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
	place = place_of(whole->labels, whole->label_places, tag);
	whole->nr_labels += !place->text;
	free(place->text);
	*place = (struct label){ tag, text };
	return 0;
}
