// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "cpus.h"
#include "device.h"
#include "eventually.h"
#include "peer.h"
#include "rdpmc.h"
#include "seeded.h"
#include "settings.h"
#include "workload.h"

#define MAX_PEERS  1024
#define STACK_SIZE (256 * 1024)

/* In shared memory. While @busy, only the peer writes it; otherwise only the test. */
struct peer {
	atomic_bool busy;
	bool spins;
	uint32_t gate; /* a futex that stays zero */
	pid_t tid;
	enum peer_kind kind;
	peer_job *job;
	void *argument;
	long result;
	long words[4]; /* for the jobs in this file */
};

/* Shared by all processes of the program, so that it outlives a test that crashes. */
static struct roll {
	unsigned int nr;
	struct peer peers[MAX_PEERS];
} *roll;

static __attribute__((constructor)) void open_roll(void)
{
	roll = shared_memory(sizeof(*roll));
}

static void *serve(void *argument)
{
	struct peer *peer = argument;

	peer->tid = gettid();
	for (;;) {
		peer->busy = false;
		if (!peer->spins)
			syscall(SYS_futex, &peer->gate, FUTEX_WAIT, 0, NULL);
		while (!peer->busy)
			;
		peer->result = peer->job(peer->argument);
	}
	return NULL;
}

/* Moving the sleepers of a futex to the same futex counts them. */
static bool is_idle(struct peer *peer)
{
	return !peer->busy && (peer->spins || syscall(SYS_futex, &peer->gate, FUTEX_CMP_REQUEUE, 0,
						      1, &peer->gate, 0) == 1);
}

static void wait_until_idle(struct peer *peer)
{
	if (!EVENTUALLY(is_idle(peer)))
		errx(1, "thread %d does not answer", peer->tid);
}

void peer_send(struct peer *peer, peer_job *job, void *argument)
{
	wait_until_idle(peer);
	peer->job = job;
	peer->argument = argument;
	peer->busy = true;
	syscall(SYS_futex, &peer->gate, FUTEX_WAKE, 1);
}

long peer_run(struct peer *peer, peer_job *job, void *argument)
{
	peer_send(peer, job, argument);
	wait_until_idle(peer);
	return peer->result;
}

static long create(void *argument)
{
	struct peer *peer = argument;
	pthread_attr_t attr;
	pthread_t thread;

	if (peer->kind == PEER_PROCESS) {
		pid_t pid = fork();

		if (!pid)
			serve(peer);
		return pid < 0 ? errno : 0;
	}
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	return pthread_create(&thread, &attr, serve, peer);
}

struct peer *peer_new(struct peer *parent, enum peer_kind kind)
{
	struct peer *peer;

	if (roll->nr == MAX_PEERS)
		errx(1, "there is no room for another peer");

	peer = &roll->peers[roll->nr++];
	peer->kind = kind;
	peer->busy = true;
	errno = parent ? peer_run(parent, create, peer) : create(peer);
	if (errno)
		err(1, "cannot create a peer");
	wait_until_idle(peer);
	return peer;
}

pid_t peer_tid(const struct peer *peer)
{
	return peer->tid;
}

static long call_kernel(void *argument)
{
	const long *words = argument;
	long result = syscall(words[0], words[1], words[2], words[3]);

	return result < 0 ? -errno : result;
}

long peer_syscall(struct peer *peer, long number, long a, long b, long c)
{
	memcpy(peer->words, (long[]){ number, a, b, c }, sizeof(peer->words));
	return peer_run(peer, call_kernel, peer->words);
}

int peer_request(struct peer *peer, int fd, unsigned long request)
{
	return peer_syscall(peer, SYS_ioctl, fd, request, 0);
}

static long attach(void *fd)
{
	return device_attach(*(long *)fd);
}

int peer_attach(struct peer *peer, int fd)
{
	peer->words[0] = fd;
	return peer_run(peer, attach, peer->words);
}

static long pin(void *cpu)
{
	return cpu_pin(*(long *)cpu);
}

int peer_pin(struct peer *peer, unsigned int cpu)
{
	peer->words[0] = cpu;
	return peer_run(peer, pin, peer->words);
}

static long work(void *turns)
{
	workload(*(long *)turns);
	return 0;
}

void peer_work(struct peer *peer, unsigned long turns)
{
	peer->words[0] = turns;
	peer_run(peer, work, peer->words);
}

static long other_work(void *argument)
{
	const long *words = argument;

	((typeof(workload) *)words[1])(words[0]);
	return 0;
}

void peer_work_for(struct peer *peer, const struct event *event, unsigned long turns)
{
	peer->words[0] = turns;
	peer->words[1] = (long)event->work;
	peer_run(peer, event->work ? other_work : work, peer->words);
}

static long has_grant(void *unused)
{
	return !rdpmc_faults(PMCPIN_PMC(0));
}

bool peer_has_grant(struct peer *peer)
{
	return peer_run(peer, has_grant, NULL);
}

static long is_counting(void *plan)
{
	return has_grant(NULL) && plan_is_counting(plan);
}

bool peer_is_counting(struct peer *peer, const struct plan *plan)
{
	return peer_run(peer, is_counting, (void *)plan);
}

static long keep_running(void *peer)
{
	((struct peer *)peer)->spins = true;
	return cpu_pin(1);
}

void peer_keep_running(struct peer *peer)
{
	if (cpu_pin(0) || peer_run(peer, keep_running, peer))
		errx(1, "cannot give thread %d a CPU", peer->tid);
}

static long work_and_exit(void *turns)
{
	work(turns);
	return syscall(SYS_exit, 0);
}

static bool is_dead(pid_t tid)
{
	char path[32], text[128];

	snprintf(path, sizeof(path), "/proc/%d/stat", tid);
	return setting_read(path, text, sizeof(text)) || strstr(text, ") Z ");
}

void peer_exit(struct peer *peer, unsigned long turns)
{
	peer->words[0] = turns;
	peer_send(peer, work_and_exit, peer->words);
	if (!EVENTUALLY(is_dead(peer->tid)))
		errx(1, "thread %d does not exit", peer->tid);
}

/* Until it is gone it has its files, and one of an ended set still keeps the module loaded. */
static bool kill_and_wait(pid_t pid)
{
	struct pollfd process = { syscall(SYS_pidfd_open, pid, 0), POLLIN };
	bool gone;

	if (process.fd < 0)
		return errno == ESRCH || errno == EINVAL; /* reaped, or being reaped */
	kill(pid, SIGKILL);
	gone = poll(&process, 1, PATIENCE * 1000) == 1;
	close(process.fd);
	return gone;
}

/* The harness gives each test a process group, which tells its processes from reused numbers. */
bool peers_dismiss(int nr_sets)
{
	bool gone = true;

	for (struct peer *peer = roll->peers; peer < roll->peers + roll->nr; peer++) {
		if (peer->kind == PEER_PROCESS && peer->tid && getpgid(peer->tid) == getpgrp())
			gone &= kill_and_wait(peer->tid);
	}
	return gone && EVENTUALLY(device_nr_sets() == nr_sets);
}
