// SPDX-License-Identifier: GPL-2.0
/* What the manual's fragments of C++ may use without declaring it. */
#include <iostream>
#include <pmcpin.hpp>
#include <pmcpin/google_benchmark.hpp>

struct order {
	uint64_t id;
};

extern pmcpin::set set;
extern pmcpin::recorder recorder;
extern benchmark::State &state;
extern uint64_t key, sum;
extern order message;
extern int items[100];

bool receive(order &message);
void handle(const order &message);
uint64_t hash(uint64_t key);
void shuffle(int *items);
void sort(int *items);
