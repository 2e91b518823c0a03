// SPDX-License-Identifier: GPL-2.0
// Scopes that exceptions leave. It fails unless each tag is evaluated once.
#include <pmcpin/regions.h>

static int nr_tags;

template <typename T> inline void throw_one(T what)
{
	PMCPIN_SCOPE("thrown", ++nr_tags);
	throw what;
}

int main()
{
	PMCPIN_PREPARE();
	PMCPIN_BEGIN("outer");
	for (int i = 0; i < 3; i++) {
		try {
			throw_one(i);
		} catch (int) {
		}
	}
	PMCPIN_END(++nr_tags);
	return nr_tags != 4;
}
