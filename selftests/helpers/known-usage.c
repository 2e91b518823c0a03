// SPDX-License-Identifier: GPL-2.0
/*
 * known-usage WHO [CPU CPU]: take 1,000 page faults, sleep 50 times and run for 0.2 s, and with
 * CPUs move 40 times between them. WHO does it: self, thread, child, orphan, or ignored, which is
 * a child while SIGCHLD is ignored. The main thread waits for each. With WHO as brief, a child
 * that nobody may wait for exits at once; and as childless, SIGCHLD is ignored and that is all.
 * As io, it only has io_uring start a thread; and as spin, it runs in user mode for 1 s.
 */
#include <linux/io_uring.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGES 1000L
#define PAGE  4096

/* It includes what the thread used before its exec. */
static long long cpu_time(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000000000LL + used.tv_nsec;
}

static long nr_sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static void *work(void *argument)
{
	char *pages = mmap(NULL, PAGES * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char **cpus = argument;
	long long start = cpu_time();

	madvise(pages, PAGES * PAGE, MADV_NOHUGEPAGE);
	for (long i = 0; i < PAGES; i++)
		pages[i * PAGE] = 1;
	/* On a busy host, a sleep may be over before the thread has left its CPU. */
	for (long first = nr_sleeps(), i = 0; i < 50 || nr_sleeps() - first < 50; i++)
		usleep(2000);
	for (int i = 1; *cpus && i <= 40; i++) {
		cpu_set_t one = {};

		CPU_SET(strtol(cpus[i % 2], NULL, 10), &one);
		sched_setaffinity(0, sizeof(one), &one);
	}
	while (cpu_time() - start < 200000000)
		;
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	int ends[2];
	char byte;

	if (argc < 2 || pipe(ends))
		return 1;
	if (!strcmp(argv[1], "self"))
		return !!work(argv + 2);
	if (!strcmp(argv[1], "thread"))
		return pthread_create(&thread, NULL, work, argv + 2) || pthread_join(thread, NULL);
	if (!strcmp(argv[1], "io")) {
		struct io_uring_params polled = { .flags = IORING_SETUP_SQPOLL };

		return syscall(SYS_io_uring_setup, 1, &polled) < 0;
	}
	if (!strcmp(argv[1], "spin")) {
		while (cpu_time() < 1000000000)
			for (volatile int turn = 0; turn < 1000000; turn++)
				;
		return 0;
	}
	if (!strcmp(argv[1], "childless"))
		return signal(SIGCHLD, SIG_IGN) == SIG_ERR;
	if (!strcmp(argv[1], "brief")) {
		sigaction(SIGCHLD, &(struct sigaction){ .sa_flags = SA_NOCLDWAIT }, NULL);
		if (!fork())
			_exit(0);
		return wait(NULL) != -1;
	}
	if (!strcmp(argv[1], "ignored"))
		signal(SIGCHLD, SIG_IGN);
	if (!fork())
		_exit((strcmp(argv[1], "orphan") != 0 || !fork()) && work(argv + 2));
	close(ends[1]);
	wait(NULL);
	return read(ends[0], &byte, 1) != 0;
}
