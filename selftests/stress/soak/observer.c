// SPDX-License-Identifier: GPL-2.0
/* A thread in no set, which is passed the others' files and uses them as far as it may. */
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>

#include "observer.h"

static struct {
	pthread_t thread;
	uint64_t seed;
	int sockets[2];
} observer;

struct fd_message {
	struct msghdr message;
	struct iovec vector;
	char control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(8)));
	char byte;
};

static struct cmsghdr *fd_message_init(struct fd_message *fd_message)
{
	*fd_message = (struct fd_message){
		.message = { .msg_iov = &fd_message->vector,
			     .msg_iovlen = 1,
			     .msg_control = fd_message->control,
			     .msg_controllen = sizeof(fd_message->control) },
		.vector = { &fd_message->byte, 1 },
	};
	return (struct cmsghdr *)fd_message->control;
}

void pass_to_observer(int fd)
{
	struct fd_message fd_message;
	struct cmsghdr *header = fd_message_init(&fd_message);

	header->cmsg_len = CMSG_LEN(sizeof(fd));
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	CHECK(sendmsg(observer.sockets[0], &fd_message.message, 0) == 1, "sendmsg: %m");
}

/* -1 once the other end has shut down. */
static int receive_file(void)
{
	struct fd_message fd_message;
	struct cmsghdr *header = fd_message_init(&fd_message);
	ssize_t size = recvmsg(observer.sockets[1], &fd_message.message, MSG_CMSG_CLOEXEC);
	int fd = -1;

	CHECK(size >= 0, "recvmsg: %m");
	if (size)
		memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	return fd;
}

static void *observe(void *unused)
{
	struct pmcpin_totals totals;
	int fd, error;

	random_seed(observer.seed);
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
		CHECK(error == -EPERM, "%s: a non-owner's request gave %d", phase->name, error);
		close(fd);
	}
	return NULL;
}

void observer_start(void)
{
	int room = 1; /* the least, so that it stays close behind the senders */

	observer.seed = random_bits();
	CHECK(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, observer.sockets), "%m");
	CHECK(!setsockopt(observer.sockets[0], SOL_SOCKET, SO_SNDBUF, &room, sizeof(room)), "%m");
	CHECK(!pthread_create(&observer.thread, NULL, observe, NULL), "cannot start a thread");
}

void observer_stop(void)
{
	shutdown(observer.sockets[0], SHUT_WR);
	pthread_join(observer.thread, NULL);
	close(observer.sockets[0]);
	close(observer.sockets[1]);
}
