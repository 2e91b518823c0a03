/* SPDX-License-Identifier: MIT */
/* Loading files into an empty dataset. A loader dies, naming the file, if that is damaged. */
#ifndef LOADERS_H
#define LOADERS_H

#include "dataset.h"

#define RESULT_VERSION 1

/* saved_result.c: the JSON of stat, as a column for each event and one row of medians. */
void load_result(struct dataset *dataset, char *path);

/* recording.c: the recorder's CSV files, with their descriptions. */
void load_recordings(struct dataset *dataset, char **paths, unsigned int nr);

/* description.c, for recording.c: before a file's header, after its rows, and after all files. */
void open_description(struct dataset *dataset, struct source *source);
void close_description(struct dataset *dataset, struct source *source);
void compare_descriptions(struct dataset *dataset);

/* The column for what a file calls @name: @first, or one that is linked to it. */
struct column *pooled_column(struct dataset *dataset, struct source *source, struct column *first,
			     const char *name);

/* snapshots.c, for description.c: take in the member "branches", or else leave a note. */
void read_snapshots(struct dataset *dataset, const struct source *source,
		    struct json_object *branches);

#endif /* LOADERS_H */
