// SPDX-License-Identifier: GPL-2.0
/* Every kind of C++ function. It is compiled twice into one library, the second time as OTHER. */
#include "functions.hpp"

/* clang-format off */
namespace {
struct Hidden {
	INLINED void run() const { sink = 1; }
	INLINED void run(const char *, Hidden &) { sink = 2; }
};
}

static INLINED void local() { struct Local {}; Box<Local>().open(); Box<int>().open(); }

#ifdef OTHER
void other()
{
	local();
	Shared().run();
	helper();
	apply([] { sink = 3; });
	Hidden().run();
}
#else
struct Decoder { INLINED void run() { sink = 4; } };
struct Matcher { INLINED void run(); };
void Matcher::run() { sink = 5; }

namespace net { namespace wire {
template <class T> struct Queue {
	INLINED Queue() { sink = 6; }
	INLINED void push(T) { sink = 7 + sizeof(T); }
	struct Node { INLINED bool operator<(int) { return sink; } };
};
static INLINED void put(int) { sink = 20; } static INLINED void put(const double) { sink = 21; }
} }

static __attribute__((noinline, used)) void alone(long) { sink = 22; }

template <int N, class T> struct Nest {};
using Deep = Nest<1111111, Nest<2222222, Nest<3333333, Nest<4444444, Nest<5555555, int>>>>>;
template <class T, class U, int N> struct Wide { INLINED void last() { sink = 30 + N; } };

void all()
{
	Hidden hidden;

	local();
	Decoder().run();
	Matcher().run();
	hidden.run();
	hidden.run("", hidden);
	net::wire::Queue<int>().push(0);
	net::wire::Queue<char>().push(0);
	sink = net::wire::Queue<int>::Node() < 1;
	net::wire::put(0);
	net::wire::put(0.0);
	Shared().run();
	helper();
	apply([] { sink = 23; }); apply([] { sink = 24; });
	Wide<Deep, Deep, 1>().last();
}

extern "C" void plugin()
{
	Decoder().run();
}
#endif
