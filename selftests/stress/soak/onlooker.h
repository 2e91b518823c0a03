/* SPDX-License-Identifier: GPL-2.0 */
/* A thread in no set, which is passed the others' files and uses them as far as it may. */
#ifndef SELFTESTS_SOAK_ONLOOKER_H
#define SELFTESTS_SOAK_ONLOOKER_H

#include <pthread.h>
#include <string.h>
#include <sys/socket.h>

#include "soak.h"

static struct {
	pthread_t thread;
	uint64_t seed;
	int sockets[2];
} onlooker;

struct letter {
	struct msghdr message;
	struct iovec vector;
	char control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(8)));
	char byte;
};

static struct cmsghdr *letter_init(struct letter *letter)
{
	*letter = (struct letter){
		.message = { .msg_iov = &letter->vector,
			     .msg_iovlen = 1,
			     .msg_control = letter->control,
			     .msg_controllen = sizeof(letter->control) },
		.vector = { &letter->byte, 1 },
	};
	return (struct cmsghdr *)letter->control;
}

static void show_onlooker(int fd)
{
	struct letter letter;
	struct cmsghdr *header = letter_init(&letter);

	header->cmsg_len = CMSG_LEN(sizeof(fd));
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	CHECK(sendmsg(onlooker.sockets[0], &letter.message, 0) == 1, "sendmsg: %m");
}

/* -1 once the other end has shut down. */
static int receive_file(void)
{
	struct letter letter;
	struct cmsghdr *header = letter_init(&letter);
	ssize_t size = recvmsg(onlooker.sockets[1], &letter.message, MSG_CMSG_CLOEXEC);
	int fd = -1;

	CHECK(size >= 0, "recvmsg: %m");
	if (size)
		memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	return fd;
}

static void *look_on(void *unused)
{
	struct pmcpin_totals totals;
	int fd, error;

	random_seed(onlooker.seed);
	while ((fd = receive_file()) >= 0) {
		for (int i = 0; i < 3; i++) {
			cpu_pin(random_below(SOAK_CPUS)); /* it may be offline */
			undisturbed(fd, &totals);
			did(DID_OTHERS_TOTALS);
			check_bystander();
		}
		error = device_request(fd,
				       ONE_OF(PMCPIN_IOC_START, PMCPIN_IOC_STOP, PMCPIN_IOC_RESET),
				       NULL);
		CHECK(error == -EPERM, "%s: a stranger's request gave %d", phase->name, error);
		close(fd);
	}
	return NULL;
}

static void onlooker_start(void)
{
	int room = 1; /* the least, so that it stays close behind the senders */

	onlooker.seed = random_bits();
	CHECK(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, onlooker.sockets), "%m");
	CHECK(!setsockopt(onlooker.sockets[0], SOL_SOCKET, SO_SNDBUF, &room, sizeof(room)), "%m");
	CHECK(!pthread_create(&onlooker.thread, NULL, look_on, NULL), "cannot start a thread");
}

static void onlooker_stop(void)
{
	shutdown(onlooker.sockets[0], SHUT_WR);
	pthread_join(onlooker.thread, NULL);
	close(onlooker.sockets[0]);
	close(onlooker.sockets[1]);
}

#endif
