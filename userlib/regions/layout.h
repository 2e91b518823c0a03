/* SPDX-License-Identifier: MIT */
/*
 * A thread has one run of addresses, so that the marker needs one pointer: a page with its
 * struct hot, its set's page, and its ring. entries.c checks these offsets.
 */
#ifndef PMCPIN_REGIONS_LAYOUT_H
#define PMCPIN_REGIONS_LAYOUT_H

#define HOT_KNOWN   0
#define HOT_OFF	    4
#define HOT_MASK    8
#define HOT_STRIDE  16
#define HOT_READ    24
#define HOT_ECX	    32
#define AT_PAGE	    4096
#define AT_RING	    8192
#define AT_HEAD	    (AT_RING + 16256)
#define AT_ENTRIES  (AT_RING + 49152)
#define MOST_COUNTS 32

#define PAGE_DISTURBED	    8
#define PAGE_KERNEL_ENTRIES 16
#define PAGE_SWITCHES	    24

#define ENTRY_TSC	      0
#define ENTRY_TAG	      8
#define ENTRY_SITE	      16
#define ENTRY_DISTURBED	      20
#define ENTRY_EARLIER_ENTRIES 24
#define ENTRY_KERNEL_ENTRIES  28
#define ENTRY_SWITCHES	      32
#define ENTRY_SEAL	      36
#define ENTRY_COUNTS	      40

#endif /* PMCPIN_REGIONS_LAYOUT_H */
