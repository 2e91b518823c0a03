/* SPDX-License-Identifier: MIT */
/* The monotonic clock, and units of time. */
#ifndef CLOCK_H
#define CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_MS     1000000ULL
#define NS_PER_SECOND 1000000000ULL

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline double in_seconds(uint64_t nanoseconds)
{
	return (double)nanoseconds / NS_PER_SECOND;
}

#endif /* CLOCK_H */
