// SPDX-License-Identifier: MIT
/*
 * Two order books that differ in how they find an order by its id, for pmcpin diff.
 *
 * One has a search tree, as with std::map. The other has hash tables that double when they are
 * full, as with std::unordered_map: most messages are faster, and a few pay for a rehash.
 */
#include <err.h>
#include <pmcpin/measure.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define NR_MESSAGES   100000
#define NR_SYMBOLS    100
#define FIRST_BUCKETS 16

struct order {
	uint32_t id;
	struct order *next; /* in its bucket */
};

/* The resting orders of one symbol. */
static struct book {
	void *tree;
	struct order **buckets;
	uint32_t nr_buckets, nr_orders;
} books[NR_SYMBOLS];

static int by_id(const void *left, const void *right)
{
	const struct order *a = left, *b = right;

	return (a->id > b->id) - (a->id < b->id);
}

/* The C library's is a red-black tree. */
static void add_to_tree(struct book *book, struct order *order)
{
	if (!tsearch(order, &book->tree, by_id))
		errx(1, "out of memory");
}

static void link_order(struct book *book, struct order *order)
{
	struct order **at = &book->buckets[(order->id * 2654435761U >> 12) % book->nr_buckets];

	while (*at && (*at)->id != order->id)
		at = &(*at)->next;
	if (!*at) {
		order->next = NULL;
		*at = order;
	}
}

/* The slow path. */
static void rehash(struct book *book)
{
	struct book old = *book;

	book->nr_buckets = old.nr_buckets ? 2 * old.nr_buckets : FIRST_BUCKETS;
	book->buckets = calloc(book->nr_buckets, sizeof(struct order *));
	if (!book->buckets)
		errx(1, "out of memory");
	for (uint32_t i = 0; i < old.nr_buckets; i++) {
		for (struct order *order = old.buckets[i], *next; order; order = next) {
			next = order->next;
			link_order(book, order);
		}
	}
	free(old.buckets);
}

static void add_to_table(struct book *book, struct order *order)
{
	if (book->nr_orders++ == book->nr_buckets)
		rehash(book);
	link_order(book, order);
}

/* The same numbers in every run. */
static uint32_t next_random(void)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return state >> 32;
}

int main(int argc, char **argv)
{
	struct pmcpin_recorder_options options = { .size = sizeof(options),
						   .capacity = NR_MESSAGES };
	const char *events = argc > 3 ? argv[3] : "instructions";
	static struct order orders[NR_MESSAGES];
	struct pmcpin_recorder *recorder;
	struct pmcpin_error why;
	struct pmcpin_set *set;
	bool is_tree = argc > 1 && !strcmp(argv[1], "tree");

	if (argc < 3 || argc > 4 || (!is_tree && strcmp(argv[1], "hash") != 0))
		errx(2, "name the book and the file: pmcpin-twobooks tree|hash FILE [EVENTS]");
	if (pmcpin_open(&set, events, PMCPIN_OPTIONAL, &why) < 0 ||
	    pmcpin_recorder_new(&recorder, set, &options, &why) < 0)
		errx(1, "%s", why.text);
	if (strcmp(pmcpin_backend(set), "module") != 0)
		warnx("the back end is %s (%s)", pmcpin_backend(set), pmcpin_backend_reason(set));

	for (int i = 0; i < NR_MESSAGES; i++) {
		struct book *book = &books[next_random() % NR_SYMBOLS];

		orders[i].id = next_random();
		pmcpin_record_begin(recorder);
		(is_tree ? add_to_tree : add_to_table)(book, &orders[i]);
		pmcpin_record_end(recorder, i);
	}

	if (pmcpin_recorder_save(recorder, argv[2], &why) < 0)
		errx(1, "%s", why.text);
	pmcpin_recorder_free(recorder);
	return pmcpin_close(set) < 0;
}
