// SPDX-License-Identifier: GPL-2.0
/* A program with markers, for the tests of pmcpin trace and watch. Each argument is a step. */
#include <fcntl.h>
#include <pmcpin/regions.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_THREADS 100

static pthread_barrier_t barrier;

/* Four markers each. The lengths cover several powers of two. */
static void pass(long nr)
{
	for (long i = 0; i < nr; i++) {
		PMCPIN_BEGIN("outer");
		PMCPIN_BEGIN("inner");
		for (long spin = i * 7919 % 1000 * (i % 97 ? 1 : 100); spin; spin--)
			__asm__ volatile("");
		PMCPIN_END(i);
		PMCPIN_END(i);
	}
}

static void *thread_main(void *unused)
{
	pass(5);
	pthread_barrier_wait(&barrier);
	pass(5);
	return unused;
}

static void run_threads(long nr)
{
	pthread_t threads[MOST_THREADS];

	pthread_barrier_init(&barrier, NULL, nr);
	for (long i = 0; i < nr; i++)
		if (i == MOST_THREADS || pthread_create(&threads[i], NULL, thread_main, NULL))
			abort();
	for (long i = 0; i < nr; i++)
		pthread_join(threads[i], NULL);
	pthread_barrier_destroy(&barrier);
}

static void take_step(const char *step, const char *text)
{
	long nr = strtol(text, NULL, 10);

	if (!strcmp(step, "pass")) {
		pass(nr);
	} else if (!strcmp(step, "slowly")) {
		for (; nr > 0; nr -= 10, usleep(1000))
			pass(10);
	} else if (!strcmp(step, "together")) {
		run_threads(nr);
	} else if (!strcmp(step, "in-turn")) {
		while (nr--)
			run_threads(1);
	} else if (!strcmp(step, "begin")) {
		PMCPIN_BEGIN("a name that is \033[31mmuch too long for a terminal's column");
	} else if (!strcmp(step, "end")) {
		PMCPIN_END(0);
	} else if (!strcmp(step, "user")) {
		if (setuid(nr))
			abort();
	} else if (!strcmp(step, "say")) { /* the file comes with our pid in it */
		dprintf(creat("partial", 0644), "%d\n", getpid());
		rename("partial", text);
	} else if (!strcmp(step, "await")) {
		for (int i = 0; access(text, F_OK); i++, usleep(1000))
			if (i == 25000)
				exit(99);
	} else if (!strcmp(step, "spin")) {
		for (alarm(25);; pass(1))
			for (int i = 0; i < 100000; i++)
				__asm__ volatile("");
	} else {
		exit(strcmp(step, "exit") ? 98 : (int)nr);
	}
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		char *text = argv[i], *step = strsep(&text, "=");

		if (!strcmp(step, "exec"))
			return execv("/proc/self/exe", argv + i);
		if (strcmp(step, "fork") != 0 && strcmp(step, "leave") != 0)
			take_step(step, text ?: "");
		else if (fork())
			return !strcmp(step, "fork") && wait(NULL) < 0;
	}
	return 0;
}
