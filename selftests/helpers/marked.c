// SPDX-License-Identifier: GPL-2.0
/* usage: marked SCENE [NUMBER]. A program with markers, for the tests of the library's side. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pmcpin.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "library/regions/markers.h"

#ifdef __x86_64__
#define IN_REGISTER "+x"
#else
#define IN_REGISTER "+t"
#endif

static void (*ways[16])(void);
static unsigned int nr_ways;
static long number;

void add_way(void (*message)(void))
{
	ways[nr_ways++] = message;
}

static void nops(void)
{
	for (int pass = 0; pass < 10; pass++)
		for (unsigned int i = 0; i < nr_ways; i++)
			ways[i]();
	printf("%u\n", 10 * nr_ways);
}

static __attribute__((noinline)) void *work(void *unused)
{
	PMCPIN_BEGIN("work");
	NOPS(50);
	PMCPIN_END(0);
	return NULL;
}

static void turns(void)
{
	while (number--)
		work(NULL);
}

static __attribute__((noinline)) void move_and_sleep(const cpu_set_t *to)
{
	PMCPIN_BEGIN("moved");
	sched_setaffinity(0, sizeof(*to), to);
	usleep(1000);
	PMCPIN_END(0);
}

static void moves(void)
{
	for (int i = 0; i < 10; i++) {
		cpu_set_t to = {};

		CPU_SET(number ? i / 5 ^ 1 : i % 2, &to);
		move_and_sleep(&to);
	}
}

/* The names are new to the thread, and the ring wraps. Any other system call is fatal. */
static void quiet(void)
{
	static struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getrusage, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };
	struct rusage before = {}, after = {};

	if (!pmcpin_regions_prepare() || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		err(1, "cannot prepare");
	getrusage(RUSAGE_THREAD, &before);
	turns();
	for (unsigned int i = 0; i < nr_ways; i++)
		ways[i]();
	getrusage(RUSAGE_THREAD, &after);
	_exit(after.ru_minflt + after.ru_majflt != before.ru_minflt + before.ru_majflt);
}

static pthread_key_t key;

static void work_in_every_round(void *value)
{
	work(NULL);
	pthread_setspecific(key, value);
}

static void *work_and_set_key(void *value)
{
	pthread_setspecific(key, value);
	return work(NULL);
}

/* Their stacks are the smallest that there are. */
static void start_threads(void *(*function)(void *))
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
	for (pthread_t thread; number--; pthread_join(thread, NULL))
		if (pthread_create(&thread, &attributes, function, &key))
			errx(1, "cannot start a thread");
}

static void threads(void)
{
	start_threads(work);
}

/* It prints the rings that are still mapped. */
static void destructors(void)
{
	pthread_key_create(&key, work_in_every_round);
	start_threads(work_and_set_key);
	exit(!!system("! grep '[.]ring' /proc/$PPID/maps"));
}

/* The child's files get the numbers that its parent's set had. */
static void daemon_with_log(void)
{
	int status;

	work(NULL);
	if (fork())
		exit(wait(&status) < 0 || status);
	for (int fd = 3; fd < 20; fd++)
		dup2(STDOUT_FILENO, fd);
	work(NULL);
	for (int fd = 3; fd < 20; fd++)
		if (fcntl(fd, F_GETFD))
			errx(1, "file %d was closed", fd);
}

/* Six passes of "work". The second fork runs none of libc's handlers. */
static void family(void)
{
	work(NULL);
	PMCPIN_BEGIN("forking");
	for (int raw = 0; raw < 2; raw++) {
		int status;

		if (!(raw ? syscall(SYS_fork) : fork())) {
			work(NULL);
			PMCPIN_END(0);
			execl("/proc/self/exe", "marked", "turns", raw ? "0" : "1", NULL);
			_exit(1);
		}
		if (wait(&status) < 0 || status)
			errx(1, "a child failed");
	}
	PMCPIN_END(0);
	number = 2;
	threads();
}

static volatile sig_atomic_t nr_signals;

static void on_alarm(int signal)
{
	work(NULL);
	nr_signals++;
}

static void signals(void)
{
	signal(SIGALRM, on_alarm);
	PMCPIN_PREPARE();
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
	while (nr_signals < number) {
		PMCPIN_BEGIN("interrupted");
		PMCPIN_END(0);
	}
	signal(SIGALRM, SIG_IGN);
}

/* The set-up is inside the first marker. */
static void registers(void)
{
	volatile double given = 1.5;
	double kept = given * 3;

	errno = EDOM;
	__asm__ __volatile__("" : IN_REGISTER(kept));
	PMCPIN_BEGIN("work");
	__asm__ __volatile__("" : IN_REGISTER(kept));
	PMCPIN_END(0);
	exit(kept != 4.5 || errno != EDOM);
}

static void names(void)
{
	for (char name[24]; number--;) {
		struct pmcpin_site begin = { PMCPIN_SITE_BEGIN, name }, end = { PMCPIN_SITE_END };

		sprintf(name, "%ld", number);
		pmcpin_mark(&begin, 0);
		pmcpin_mark(&end, 0);
	}
}

static void own_set(void)
{
	struct pmcpin_set *set;
	uint64_t count;

	if (pmcpin_open(&set, "instructions", 0, NULL))
		errx(1, "cannot open a set");
	work(NULL);
	exit(pmcpin_read(set, &count, 1) || !count);
}

/* Until its input ends. */
static void waits(void)
{
	turns();
	puts("waiting");
	fflush(stdout);
	getchar();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "nops", nops },
		{ "turns", turns },
		{ "moves", moves },
		{ "quiet", quiet },
		{ "threads", threads },
		{ "family", family },
		{ "signals", signals },
		{ "names", names },
		{ "registers", registers },
		{ "own", own_set },
		{ "waits", waits },
		{ "destructors", destructors },
		{ "daemon", daemon_with_log },
	};

	number = argc > 2 ? atol(argv[2]) : 0;
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	}
	errx(2, "there is no such scene");
}
