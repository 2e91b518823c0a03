/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Threads and processes that do as the test tells them, one job at a time.
 *
 * Between jobs a peer sleeps in one system call, always reached by the same instructions. So a
 * test that is not in the set itself sees totals that stand still, and that repeat exactly.
 * Only the test's own thread calls these functions. If a peer does not answer, the test fails.
 */
#ifndef SELFTESTS_PEER_H
#define SELFTESTS_PEER_H

#include <sys/types.h>

#include "plan.h"

struct peer;

enum peer_kind {
	PEER_THREAD,
	PEER_PROCESS,
};

/* A pointer given to a process must be to shared memory, or be older than the process. */
typedef long peer_job(void *argument);

/* A new peer, created by @parent or, if that is NULL, by the caller. */
struct peer *peer_new(struct peer *parent, enum peer_kind kind);
pid_t peer_tid(const struct peer *peer);

long peer_run(struct peer *peer, peer_job *job, void *argument);

/* Does not wait: for a job that never returns. */
void peer_send(struct peer *peer, peer_job *job, void *argument);

/* These return what the call does, or a negative errno. */
long peer_syscall(struct peer *peer, long number, long a, long b, long c);
int peer_request(struct peer *peer, int fd, unsigned long request); /* one with no argument */
int peer_attach(struct peer *peer, int fd);
int peer_pin(struct peer *peer, unsigned int cpu); /* as cpu_pin() */

void peer_work(struct peer *peer, unsigned long turns);
void peer_work_for(struct peer *peer, const struct event *event, unsigned long turns);
bool peer_has_grant(struct peer *peer);
bool peer_is_counting(struct peer *peer, const struct plan *plan); /* by bare reads */

/*
 * From now on @peer spins between jobs, on a CPU that the caller keeps off. That adds to most
 * events, but not to returns.
 */
void peer_keep_running(struct peer *peer);

/* Runs workload(@turns) and ends the thread. When this returns, the kernel is done with it. */
void peer_exit(struct peer *peer, unsigned long turns);

/*
 * For FIXTURE_TEARDOWN_PARENT(): ends the processes that the test has left, and tells whether
 * they are gone and the machine comes back to @nr_sets sets.
 */
bool peers_dismiss(int nr_sets);

#endif
