// SPDX-License-Identifier: MIT
/* Reads a recording's LBR snapshots, whole or not at all. docs/branches.md has the format. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "util/json.h"
#include "util/text.h"
#include "dataset.h"

#define BRANCHES_VERSION 1

static const char *const key_names[NR_KEYS] = { "tsc_ticks", "tsc_start", "tag", "thread" };

/* Moves *text past a number and the character that has to follow it. */
static bool scan(const char **text, int base, uint64_t *number, char after)
{
	char *end;

	if (!*text || !isdigit((unsigned char)**text) ||
	    (base == 16 && strncmp(*text, "0x", 2) != 0))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, base);
	*text = end + 1;
	return !errno && *end == after;
}

static bool read_address(struct json_object *object, const char *key, uint64_t *address)
{
	const char *text = text_member(object, key);

	return scan(&text, 16, address, '\0');
}

static bool read_mapping(struct symbolizer *symbolizer, struct address_space *space,
			 struct json_object *object)
{
	const char *path = text_member(object, "path"), *build_id = text_member(object, "build_id");
	struct mapping mapping;

	if (!path || !build_id || !read_address(object, "start", &mapping.start) ||
	    !read_address(object, "end", &mapping.end) ||
	    !read_address(object, "offset", &mapping.offset))
		return false;
	if (!json_object_get_boolean(json_object_object_get(object, "uncertain"))) {
		mapping.binary = find_binary(symbolizer, path, build_id);
		add_mapping(space, mapping);
	}
	return true;
}

static bool read_entry(struct pmcpin_branches *branches, const char *text)
{
	struct pmcpin_branch *branch = branches->entries + branches->nr;
	uint64_t from, to, cycles;
	char prediction;

	if (text && !strcmp(text, "gap")) {
		if (branches->nr)
			branch[-1].flags |= PMCPIN_BRANCH_AFTER_GAP;
		else
			branches->flags |= PMCPIN_SNAPSHOT_GAP;
		return true;
	}
	if (branches->nr == PMCPIN_MAX_BRANCHES || !scan(&text, 16, &from, ' ') ||
	    !scan(&text, 16, &to, ' '))
		return false;
	prediction = *text;
	if (!prediction || !strchr("PM-", prediction) || text[1] != ' ')
		return false;
	text += 2;
	if (!scan(&text, 10, &cycles, '\0') || cycles > UINT32_MAX)
		return false;
	*branch = (struct pmcpin_branch){ .from = from, .to = to, .cycles = cycles };
	if (prediction != '-')
		branch->flags =
			prediction == 'P' ? PMCPIN_BRANCH_PREDICTED : PMCPIN_BRANCH_MISPREDICTED;
	branches->nr++;
	return true;
}

static bool read_snapshot(struct snapshot *snapshot, struct json_object *object)
{
	struct json_object *entries = typed_member(object, "entries", json_type_array);

	snapshot->filter = text_member(object, "filter");
	if (!entries || !snapshot->filter)
		return false;
	for (int i = 0; i < NR_KEYS; i++) {
		struct json_object *key = typed_member(object, key_names[i], json_type_int);

		if (!key)
			return false;
		snapshot->keys[i] = json_object_get_uint64(key);
	}
	for (size_t i = 0; i < json_object_array_length(entries); i++) {
		if (!read_entry(&snapshot->branches,
				json_object_get_string(json_object_array_get_idx(entries, i))))
			return false;
	}
	snapshot->limited = number_member(object, "newest");
	if (json_object_get_boolean(json_object_object_get(object, "frozen")))
		snapshot->branches.flags |= PMCPIN_SNAPSHOT_FROZEN;
	return true;
}

static int by_ticks(const void *a, const void *b)
{
	return compare_numbers(((const struct snapshot *)a)->keys[KEY_TICKS],
			       ((const struct snapshot *)b)->keys[KEY_TICKS]);
}

static int by_row(const void *a, const void *b)
{
	return compare_numbers(((const struct snapshot *)a)->row,
			       ((const struct snapshot *)b)->row);
}

/* The ticks are known to agree. A spreadsheet may have spoilt the start, or lost a column. */
static bool is_of_row(const struct snapshot *snapshot, const struct column *const *keys,
		      uint32_t row)
{
	bool identified = false;

	for (int i = KEY_START; i < NR_KEYS; i++) {
		if (!keys[i] || !has_value(keys[i], row))
			continue;
		if (value_at(keys[i], row) != snapshot->keys[i])
			return false;
		identified |= i != KEY_THREAD;
	}
	return identified;
}

/* Not by position, since rows may have been sorted or deleted. Returns how many are kept. */
static size_t match_rows(const struct dataset *dataset, const struct source *source,
			 struct snapshot *list, size_t nr)
{
	const struct column *keys[NR_KEYS];
	struct snapshot key;
	size_t unique = 0, kept = 0;

	for (int i = 0; i < NR_KEYS; i++)
		keys[i] = find_column(dataset, key_names[i]);
	keys[KEY_TICKS] = source->ticks;
	qsort(list, nr, sizeof(*list), by_ticks);
	for (uint32_t row = source->first; keys[KEY_TICKS] && row - source->first < source->nr;
	     row++) {
		struct snapshot *each;

		key.keys[KEY_TICKS] = value_at(keys[KEY_TICKS], row);
		if (keys[KEY_TICKS]->has_fractions)
			key.keys[KEY_TICKS] = (uint64_t)real_of(source->ticks, key.keys[KEY_TICKS]);
		each = bsearch(&key, list, nr, sizeof(key), by_ticks);
		while (each && each > list && !by_ticks(each - 1, &key))
			each--;
		for (; each && each < list + nr && !by_ticks(each, &key); each++) {
			if (is_of_row(each, keys, row)) {
				each->row = row;
				each->nr_matches++;
			}
		}
	}
	/* A snapshot must fit one row only, and no other such snapshot may fit that row. */
	for (size_t i = 0; i < nr; i++) {
		if (list[i].nr_matches == 1)
			list[unique++] = list[i];
	}
	qsort(list, unique, sizeof(*list), by_row);
	for (size_t i = 0; i < unique; i++) {
		if ((!i || list[i - 1].row != list[i].row) &&
		    (i + 1 == unique || list[i + 1].row != list[i].row))
			list[kept++] = list[i];
	}
	return kept;
}

static void note_losses(struct dataset *dataset, const struct source *source,
			struct json_object *branches, size_t unmatched)
{
	uint64_t missed = number_member(branches, "missed");
	uint64_t refused = number_member(branches, "refused");

	dataset->snapshots.missed += missed;
	if (missed)
		add_note(dataset, "%s: there is no snapshot of %s sample%s above the threshold; %s",
			 source->name, with_commas(missed).text, plural(missed),
			 refused ? "the module refused some, so keep the set recording branches" :
				   "raise it, or make room for more");
	if (unmatched)
		add_note(dataset, "%s: no one line fits %s snapshot%s, left out here; %s",
			 source->name, with_commas(unmatched).text, plural(unmatched),
			 "keep tsc_ticks, tsc_start and tag as they were saved");
}

void read_snapshots(struct dataset *dataset, const struct source *source,
		    struct json_object *branches)
{
	struct json_object *mappings = typed_member(branches, "mappings", json_type_array);
	struct json_object *saved = typed_member(branches, "snapshots", json_type_array);
	bool valid = number_member(branches, "version") == BRANCHES_VERSION && mappings && saved;
	size_t nr = valid ? json_object_array_length(saved) : 0, kept = 0;
	struct address_space *space = must(calloc(1, sizeof(*space)));
	struct snapshots *all = &dataset->snapshots;
	struct snapshot *list;

	all->list = must(reallocarray(all->list, all->nr + nr + 1, sizeof(*list)));
	list = all->list + all->nr;
	for (size_t i = 0; valid && i < json_object_array_length(mappings); i++)
		valid = read_mapping(&all->symbolizer, space,
				     json_object_array_get_idx(mappings, i));
	for (size_t i = 0; valid && i < nr; i++) {
		list[i] = (struct snapshot){ .space = space };
		valid = read_snapshot(&list[i], json_object_array_get_idx(saved, i));
	}
	if (valid) {
		kept = match_rows(dataset, source, list, nr);
		all->recorded = true;
		note_losses(dataset, source, branches, nr - kept);
	} else {
		add_note(dataset,
			 "%s.json: the branches are damaged or of a later version, and are ignored",
			 source->name);
	}
	/* The filters point into @branches, which the snapshots that are kept outlive. */
	for (size_t i = 0; i < kept; i++)
		list[i].filter = must(strdup(list[i].filter));
	all->nr += kept;
	if (!kept) {
		free(space->mappings);
		free(space);
	}
}

const struct snapshot *snapshot_of(const struct snapshots *snapshots, uint32_t row)
{
	struct snapshot key;

	key.row = row;
	return snapshots->nr ? bsearch(&key, snapshots->list, snapshots->nr, sizeof(key), by_row) :
			       NULL;
}
