// SPDX-License-Identifier: MIT
// What PMCPIN_SCOPE() compiles to. Only <pmcpin/regions.h> may use this.
#ifndef PMCPIN_REGIONS_PRIVATE_HPP
#define PMCPIN_REGIONS_PRIVATE_HPP

#define PMCPIN_ASM_ASSERT   static_assert
#define PMCPIN_ASM_NULL	    nullptr
#define PMCPIN_ASM_TAG(tag) static_cast<uint64_t>(tag)

#ifdef PMCPIN_DISABLE
#define PMCPIN_ASM_SCOPE(serial, name, tag) PMCPIN_ASM_NAMED(serial, name, tag)
#else
#define PMCPIN_ASM_SCOPE(serial, name, tag) PMCPIN_ASM_NAMED_SCOPE(serial, name, tag)
#define PMCPIN_ASM_NAMED_SCOPE(serial, name, tag)                         \
	const ::pmcpin::region_end pmcpin_region_##serial(__extension__({ \
		uint64_t pmcpin_scope_tag_ = PMCPIN_ASM_TAG(tag);         \
		PMCPIN_ASM_NAMED(PMCPIN_SITE_BEGIN, name, 0);             \
		pmcpin_scope_tag_;                                        \
	}))

namespace pmcpin
{
struct region_end {
	__attribute__((__always_inline__)) explicit region_end(uint64_t number) noexcept
		: tag(number)
	{
	}

	// Hidden, so that a shared object reaches the site without the GOT.
	__attribute__((__always_inline__, __visibility__("hidden"))) ~region_end()
	{
		PMCPIN_ASM_MARKER(PMCPIN_SITE_END, nullptr, tag);
	}

	region_end(const region_end &) = delete;
	region_end &operator=(const region_end &) = delete;

	const uint64_t tag;
};
} // namespace pmcpin
#endif

#endif
