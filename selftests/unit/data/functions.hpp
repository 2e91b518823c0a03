/* SPDX-License-Identifier: GPL-2.0 */
extern volatile int sink;

#define INLINED inline __attribute__((always_inline))

struct Shared {
	INLINED void run()
	{
		sink = 100;
	}
};

static INLINED void helper()
{
	sink = 101;
}

template <class Code> INLINED void apply(Code code)
{
	sink = 102;
	code();
}

template <class T> struct Box {
	INLINED void open()
	{
		sink = sizeof(T);
	}
};
