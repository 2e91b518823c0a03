// SPDX-License-Identifier: MIT
/*
 * Record each message that an order book handles, for pmcpin report.
 *
 * The book keeps its prices on a ladder: an array that covers a window of them. Now and
 * then the market leaves the window, and one message pays for moving the whole ladder.
 *
 * Where the module allows it, a slow message's last branches are recorded too. The loop
 * over the ladder would fill any branch stack, so the filter takes calls alone.
 * Without the module it counts with perf, or else records only the time.
 */
#include <err.h>
#include <pmcpin/measure.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NR_MESSAGES 100000
#define NR_LEVELS   1024
#define FIRST_PRICE 10000
#define SLOW_ABOVE  2000 /* in the first event; an ordinary message has under 400 instructions */

enum kind {
	BUY,
	SELL,
	CANCEL
};

/* An order has the id of its message. Ids start at 1, so that 0 can mean none. */
struct message {
	enum kind kind;
	int id;
	int price, quantity; /* to buy or sell */
	int order;	     /* to cancel */
};

struct order {
	int price;
	int quantity; /* 0 unless it rests in the book */
	int older, newer;
};

/* The orders at one price. They are all on the same side. */
struct level {
	int oldest, newest;
};

struct book {
	int base; /* the price of ladder[0] */
	int bid;  /* no buy order is above it */
	int ask;  /* no sell order is below it */
	int traded, recentrings;
	struct level ladder[NR_LEVELS], moved[NR_LEVELS];
	struct order orders[1 + NR_MESSAGES];
};

static struct level *level_at(struct book *book, int price)
{
	return &book->ladder[price - book->base];
}

static void rest(struct book *book, int id, int price, int quantity)
{
	struct level *level = level_at(book, price);

	book->orders[id] = (struct order){ price, quantity, .older = level->newest };
	if (level->newest)
		book->orders[level->newest].newer = id;
	else
		level->oldest = id;
	level->newest = id;
}

/* As a call, once for each order that expires, it too would fill the branch stack. */
static inline __attribute__((always_inline)) void withdraw(struct book *book, int id)
{
	struct order *order = &book->orders[id];
	struct level *level = level_at(book, order->price);

	if (order->older)
		book->orders[order->older].newer = order->newer;
	else
		level->oldest = order->newer;
	if (order->newer)
		book->orders[order->newer].older = order->older;
	else
		level->newest = order->older;
	order->quantity = 0;
}

/* The slow path. Orders that fall off the ladder expire. */
static __attribute__((noinline)) void recentre(struct book *book, int price)
{
	int base = price - NR_LEVELS / 2;

	memset(book->moved, 0, sizeof(book->moved));
	for (int from = 0; from < NR_LEVELS; from++) {
		int to = book->base + from - base;

		if (to >= 0 && to < NR_LEVELS)
			book->moved[to] = book->ladder[from];
		else
			while (book->ladder[from].oldest)
				withdraw(book, book->ladder[from].oldest);
	}
	memcpy(book->ladder, book->moved, sizeof(book->ladder));
	book->base = base;
	if (book->ask < base)
		book->ask = base;
	if (book->bid >= base + NR_LEVELS)
		book->bid = base + NR_LEVELS - 1;
	book->recentrings++;
}

/* Trade with a resting order. Returns how much. */
static int trade(struct book *book, int id, int wanted)
{
	struct order *order = &book->orders[id];
	int quantity = wanted < order->quantity ? wanted : order->quantity;

	order->quantity -= quantity;
	if (!order->quantity)
		withdraw(book, id);
	book->traded += quantity;
	return quantity;
}

/* Match at the best price first, and there the oldest order first. What is left rests. */
static void add(struct book *book, const struct message *message)
{
	bool buy = message->kind == BUY;
	int *theirs = buy ? &book->ask : &book->bid, *ours = buy ? &book->bid : &book->ask;
	int price = message->price, left = message->quantity, up = buy ? 1 : -1;

	if (price < book->base || price >= book->base + NR_LEVELS)
		recentre(book, price);

	while (left && up * (price - *theirs) >= 0) {
		int oldest = level_at(book, *theirs)->oldest;

		if (oldest)
			left -= trade(book, oldest, left);
		else
			*theirs += up;
	}
	if (left) {
		rest(book, message->id, price, left);
		if (up * (price - *ours) > 0)
			*ours = price;
	}
}

static void handle(struct book *book, const struct message *message)
{
	if (message->kind != CANCEL)
		add(book, message);
	else if (book->orders[message->order].quantity)
		withdraw(book, message->order);
}

/* The same numbers in every run. */
static int random_below(int limit)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (int)(state >> 33) % limit;
}

/* A market that wanders, and rises by about half the ladder in 10,000 messages. */
static struct message receive(int id)
{
	static int fair = FIRST_PRICE;
	struct message message = { .kind = (enum kind)random_below(3), .id = id };
	int margin = random_below(12) - 2;

	fair += random_below(3) - 1 + !random_below(20);
	message.price = message.kind == BUY ? fair - margin : fair + margin;
	message.quantity = 1 + random_below(8);
	message.order = id - 1 - random_below(id < 16 ? id : 16);
	return message;
}

static void add_branches(struct pmcpin_recorder *recorder, struct pmcpin_set *set)
{
	struct pmcpin_branch_options options = {
		.size = sizeof(options),
		.filter = PMCPIN_BRANCHES_CALLS,
		.capacity = 1000,
		.above = SLOW_ABOVE,
		.by = pmcpin_name(set, 0),
	};
	struct pmcpin_error why;

	if (pmcpin_recorder_add_branches(recorder, set, &options, &why) < 0)
		warnx("going on without branches: %s", why.text);
}

int main(int argc, char **argv)
{
	struct pmcpin_recorder_options options = { .size = sizeof(options),
						   .capacity = NR_MESSAGES };
	const char *events = argc > 2 ? argv[2] : "instructions,branches,cycles";
	static int slow[NR_MESSAGES];
	static struct book book;
	struct pmcpin_recorder *recorder;
	struct pmcpin_error why;
	struct pmcpin_set *set;
	int nr_slow = 0;

	if (argc < 2 || argc > 3 || argv[1][0] == '-')
		errx(2, "name the file for the samples: pmcpin-orderbook FILE [EVENTS]");
	if (pmcpin_open(&set, events, PMCPIN_OPTIONAL, &why) < 0 ||
	    pmcpin_recorder_new(&recorder, set, &options, &why) < 0)
		errx(1, "%s", why.text);
	if (strcmp(pmcpin_backend(set), "module") != 0)
		warnx("the back end is %s (%s)", pmcpin_backend(set), pmcpin_backend_reason(set));
	else
		add_branches(recorder, set);

	/* Touch all of it now, or messages would pay for the page faults. */
	memset(&book, 0, sizeof(book));
	book.base = FIRST_PRICE - NR_LEVELS / 2;
	book.bid = FIRST_PRICE - 1;
	book.ask = FIRST_PRICE;

	for (int id = 1; id <= NR_MESSAGES; id++) {
		struct message message = receive(id);

		pmcpin_record_begin_branches(recorder);
		handle(&book, &message);
		pmcpin_record_end_branches(recorder, message.id);

		if (book.recentrings > nr_slow)
			slow[nr_slow++] = id;
	}

	if (pmcpin_recorder_save(recorder, argv[1], &why) < 0)
		errx(1, "%s", why.text);
	pmcpin_recorder_free(recorder);

	printf("An order book handled %d messages and traded %d lots.\n", NR_MESSAGES, book.traded);
	printf("These messages moved its price ladder:");
	for (int i = 0; i < nr_slow; i++)
		printf(" %d", slow[i]);
	putchar('\n');
	return pmcpin_close(set) < 0;
}
