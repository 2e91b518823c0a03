// SPDX-License-Identifier: MIT
/* The metrics of pmcpin trace, in a file beside the rings. docs/metrics.md has its format. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "metrics.h"
#include "util/json.h"
#include "util/text.h"

#define SAVED_VERSION 1

char *metrics_path(const char *folder)
{
	return format_text("%s/metrics.json", folder);
}

int save_metrics(const struct metrics *metrics, const char *folder)
{
	AUTO_FREE char *path = metrics_path(folder);
	FILE *file = fopen(path, "wxe");
	struct json_object *document, *array;
	bool failed;

	if (!file)
		return errno;
	document = new_document(SAVED_VERSION);
	array = put_array(document, "metrics");
	for (unsigned int i = 0; i < metrics->nr; i++) {
		const struct metric *metric = &metrics->list[i];
		struct json_object *object = put_object(array, NULL);

		put_text(object, "name", metric->name);
		put_text(object, "formula", metric->text);
		put_bool(object, "builtin", metric->builtin);
		put_bool(object, "closed", metric->closed);
	}
	print_document(file, document);
	failed = ferror(file);
	if (fclose(file))
		return errno;
	return failed ? EIO : 0;
}

static bool bool_member(struct json_object *object, const char *key)
{
	return json_object_get_boolean(typed_member(object, key, json_type_boolean));
}

void load_metrics(struct metrics *metrics, const char *folder)
{
	AUTO_FREE char *path = metrics_path(folder);
	AUTO_FREE char *shown = printable(path);
	struct json_object *document, *array;

	if (access(path, F_OK))
		return;
	document = read_document(path, shown);
	array = typed_member(document, "metrics", json_type_array);
	if (!array || number_member(document, "version") != SAVED_VERSION)
		die("%s is no list of metrics that this version can read; remove it", shown);
	for (size_t i = 0; i < length_of(array); i++) {
		struct json_object *object = json_object_array_get_idx(array, i);
		const char *name = text_member(object, "name");
		const char *text = text_member(object, "formula");
		struct metric *metric;

		if (!name || !text)
			die("%s has a metric without a name or a formula; remove it", shown);
		metric = add_metric(metrics, must(strdup(name)), must(strdup(text)));
		metric->builtin = bool_member(object, "builtin");
		metric->closed = bool_member(object, "closed");
		metric->saved = true;
	}
	json_object_put(document);
}
