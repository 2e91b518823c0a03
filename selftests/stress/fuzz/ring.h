/* SPDX-License-Identifier: GPL-2.0 */
/* Maps and polls rings, and checks their records. Only a set's owner writes to its ring. */
#ifndef SELFTESTS_FUZZ_RING_H
#define SELFTESTS_FUZZ_RING_H

#include "check.h"

void try_ring(int fd, struct file *file, const struct self *self);
void check_poll(int fd, const struct file *file);

/* For an owner that holds its file. It may leave garbage in the ring. */
void check_samples(int fd, const struct self *self);

#endif
