// SPDX-License-Identifier: MIT
/*
 * A pipeline of two threads with its stages marked, for pmcpin trace, watch and report.
 *
 *	pmcpin-pipeline [MESSAGES [STUCK]]
 *
 * It handles 10,000 messages, or with 0 goes on for ever. The work is a known number of nops.
 * Two faults are planted: the strategy is slow for every 2,500th message, and the message with
 * the id STUCK is never sent.
 */
#include <err.h>
#include <pmcpin/regions.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define WORK(nops) ({ __asm__ volatile(".rept " #nops "; nop; .endr"); })

static uint64_t nr_messages = 10000, stuck;
static pthread_barrier_t ready;
static int queue[2];

static void take_in(uint64_t id)
{
	PMCPIN_BEGIN("inbound");
	PMCPIN_BEGIN("parse");
	WORK(100);
	PMCPIN_NEXT("book", id);
	WORK(200);
	PMCPIN_END(id);
	PMCPIN_END(id);
}

static void act_on(uint64_t id)
{
	PMCPIN_BEGIN("outbound");
	PMCPIN_BEGIN("strategy");
	WORK(300);
	if (id % 2500 == 0)
		for (int i = 0; i < 1000; i++)
			WORK(100);
	PMCPIN_NEXT("send", id);
	WORK(50);
	if (id == stuck)
		pause();
	PMCPIN_END(id);
	PMCPIN_END(id);
}

static void *trade(void *unused)
{
	uint64_t id;

	pthread_setname_np(pthread_self(), "trader");
	PMCPIN_PREPARE();
	pthread_barrier_wait(&ready);
	while (read(queue[0], &id, sizeof(id)) == sizeof(id))
		act_on(id);
	return unused;
}

static uint64_t parse_id(const char *text)
{
	char *end;
	uint64_t value = strtoull(text, &end, 10);

	if (*text < '0' || *text > '9' || *end)
		errx(2, "'%s' is no number; run: pmcpin-pipeline [MESSAGES [STUCK]]", text);
	return value;
}

int main(int argc, char **argv)
{
	pthread_t trader;

	if (argc > 1)
		nr_messages = parse_id(argv[1]);
	if (argc > 2)
		stuck = parse_id(argv[2]);
	pthread_barrier_init(&ready, NULL, 2);
	if (pipe(queue) || pthread_create(&trader, NULL, trade, NULL))
		errx(2, "cannot start the second thread; raise ulimit -n and -u");
	PMCPIN_PREPARE();
	pthread_barrier_wait(&ready);
	for (uint64_t id = 1; id <= nr_messages || !nr_messages; id++) {
		usleep(100);
		take_in(id);
		if (write(queue[1], &id, sizeof(id)) != sizeof(id))
			err(2, "cannot pass a message on");
	}
	close(queue[1]);
	return pthread_join(trader, NULL);
}
