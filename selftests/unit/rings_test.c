// SPDX-License-Identifier: GPL-2.0
/* The reader of rings: exact figures from a sound file, and no wrong one from a damaged file. */
#include <fcntl.h>

#include "report.h"
#include "walked.h"

#define RING "1.ring"

static struct walked got, sound;

static void read_back(struct made_ring *ring, uint64_t capacity)
{
	write_ring(ring, capacity, RING);
	walk_file(&got, ".", RING);
}

static struct made_ring *messages(unsigned int nr)
{
	struct made_ring *ring = new_ring(1, 1);

	for (unsigned int i = 0; i < nr; i++)
		message(ring, i, 0);
	return ring;
}

/* Change some bytes of the file, and read it again. */
static void damage(size_t offset, uint64_t value, size_t size)
{
	int fd = open(RING, O_WRONLY);

	if (pwrite(fd, &value, size, offset) != size)
		abort();
	close(fd);
	walk_file(&got, ".", RING);
}

static bool has_figures(const struct walked_pass *pass, const char *name, uint64_t total,
			uint64_t self)
{
	return !strcmp(pass->name, name) && pass->counted && pass->total[0] == 2 * total &&
	       pass->total[1] == total && pass->total[2] == 3 * total &&
	       pass->self[0] == 2 * self && pass->self[1] == self && pass->self[2] == 3 * self;
}

/* How many passes have just what message() puts in them. */
static unsigned int nr_exact(void)
{
	unsigned int nr = 0;

	for (const struct walked_pass *pass = got.passes; pass < got.passes + got.nr; pass++)
		nr += has_figures(pass, "msg", 307, 7) || has_figures(pass, "parse", 100, 100) ||
		      has_figures(pass, "book", 200, 200);
	return nr;
}

TEST_F(folder, nested_figures_are_net_of_markers_and_pauses)
{
	for (uint64_t capacity = SAVED; capacity <= 256; capacity += 256) {
		read_back(varied_ring(3), capacity);
		ASSERT_EQ(10, got.nr);
		EXPECT_EQ(0, got.nr_flaws);
		EXPECT_TRUE(has_figures(&got.passes[6], "parse", 100, 100));
		EXPECT_TRUE(has_figures(&got.passes[7], "book", 202, 202));
		EXPECT_TRUE(has_figures(&got.passes[8], "msg", 309, 7));
		EXPECT_EQ(2, got.passes[8].tag);
		EXPECT_EQ(0, got.passes[8].kernel_entries);
		EXPECT_EQ(3, got.passes[9].kernel_entries);
		EXPECT_EQ(307 + 308 + 309, got.passes[9].total[1]);
		EXPECT_EQ(0, got.passes[9].self[1]);
		EXPECT_EQ(3000, got.passes[9].self[0]);
	}
}

TEST_F(folder, wrapped_ring_keeps_the_latest_whole_passes)
{
	/* It starts at the second entry of message 48. */
	struct made_ring *ring = messages(99);

	begin(ring, "msg");
	begin(ring, "parse");
	read_back(ring, 256);
	EXPECT_EQ(497 - 256, got.flaws[LOSS_OVERWRITTEN]);
	EXPECT_EQ(1, got.flaws[FLAW_PARTIAL]);
	EXPECT_EQ(0, got.flaws[FLAW_UNPAIRED]);
	EXPECT_EQ(50 * 3 + 2, got.nr);
	EXPECT_EQ(got.nr, nr_exact());
	EXPECT_EQ(48, got.passes[0].tag);
	EXPECT_EQ(2, got.nr_open);
	EXPECT_TRUE(got.rootless);
}

TEST_F(folder, torn_last_entry_leaves_its_regions_open)
{
	read_back(messages(2), 256);
	damage(offset_of_entry(9) + offsetof(struct trace_entry, seal), 0, 4);
	EXPECT_EQ(1, got.flaws[LOSS_TORN]);
	EXPECT_EQ(5, got.nr);
	EXPECT_EQ(5, nr_exact());
	EXPECT_EQ(1, got.nr_open);
	EXPECT_FALSE(got.rootless);
}

TEST_F(folder, cut_off_file_is_reported)
{
	for (uint64_t capacity = SAVED; capacity <= 256; capacity += 256) {
		for (int beyond = 0; beyond <= 20; beyond += 20) {
			read_back(messages(4), capacity);
			ASSERT_EQ(0, truncate(RING, offset_of_entry(13) + beyond));
			walk_file(&got, ".", RING);
			EXPECT_EQ(7, got.flaws[LOSS_DAMAGED]);
			EXPECT_EQ(7, got.nr);
			EXPECT_EQ(7, nr_exact());
			EXPECT_EQ(0, got.nr_open);
		}
		for (size_t size = offset_of_entry(0) - 1; size; size /= 7) {
			ASSERT_EQ(0, truncate(RING, size));
			walk_file(&got, ".", RING);
			EXPECT_STREQ("is cut off", got.problem ?: "");
		}
	}
}

TEST_F(folder, damaged_header_or_names_give_no_figure)
{
	static const struct {
		size_t offset;
		const char *problem;
	} cases[] = {
		{ offsetof(struct trace_header, magic), "is no ring of pmcpin's, or is damaged" },
		{ offsetof(struct trace_header, version), "is damaged, or from a newer pmcpin" },
		{ offsetof(struct trace_header, marker_cost), "has a damaged header" },
		{ offsetof(struct trace_header, description), "has a damaged header" },
		{ offsetof(struct trace_header, names_seal), "" },
		{ offsetof(struct trace_header, names), "" },
	};

	for (uint64_t capacity = SAVED; capacity <= 256; capacity += 256) {
		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
			read_back(messages(4), capacity);
			damage(cases[i].offset, 4, 1);
			EXPECT_STREQ(cases[i].problem, got.problem ?: "");
			EXPECT_EQ(got.problem ? 0 : 12, got.flaws[LOSS_DAMAGED]);
			EXPECT_EQ(0, got.nr);
		}
	}
}

TEST_F(folder, damaged_entry_costs_only_the_passes_around_it)
{
	for (uint64_t capacity = SAVED; capacity <= 256; capacity += 256) {
		read_back(messages(4), capacity);
		damage(offset_of_entry(7) + offsetof(struct trace_entry, site), 7, 1);
		EXPECT_EQ(1, got.flaws[LOSS_DAMAGED]);
		EXPECT_EQ(2, got.flaws[FLAW_PARTIAL]);
		EXPECT_EQ(9, got.nr);
		EXPECT_EQ(9, nr_exact());
	}
	/* A program's own ring has no checksums, but its time cannot run backward. */
	for (int sign = -1; sign <= 1; sign += 2) {
		read_back(messages(4), 256);
		damage(offset_of_entry(7), (1ULL << 40) + sign * 1000000LL, 8);
		EXPECT_EQ(2, got.flaws[FLAW_OUT_OF_ORDER]);
		EXPECT_LE(9, got.nr);
		EXPECT_EQ(got.nr, nr_exact());
	}
}

TEST_F(folder, damaged_head_is_reported_or_harmless)
{
	static const uint64_t heads[] = {
		0, 7, 21, 300, 1ULL << 32, (1ULL << 32) + 20, UINT64_MAX
	};

	for (uint64_t capacity = SAVED; capacity <= 256; capacity += 256) {
		for (size_t i = 0; i < ARRAY_SIZE(heads); i++) {
			read_back(messages(4), capacity);
			damage(offsetof(struct trace_header, head), heads[i], 8);
			EXPECT_EQ(got.nr, nr_exact());
			EXPECT_TRUE(got.nr == 12 || got.flaws[LOSS_DAMAGED]);
		}
	}
}

TEST_F(folder, unbalanced_markers_are_counted)
{
	struct made_ring *ring = messages(1);

	end(ring, 5);
	pass(ring, NULL, 10, 6);
	message(ring, 7, 0);
	read_back(ring, SAVED);
	EXPECT_EQ(1, got.flaws[FLAW_UNPAIRED]);
	EXPECT_EQ(1, got.flaws[FLAW_UNNAMED]);
	EXPECT_EQ(6, got.nr);
	EXPECT_EQ(6, nr_exact());

	ring = new_ring(1, 1);
	for (int i = 0; i < MAX_DEPTH; i++)
		begin(ring, "leak");
	message(ring, 0, 0);
	end(ring, 0);
	read_back(ring, SAVED);
	EXPECT_EQ(MAX_DEPTH, got.flaws[FLAW_TOO_DEEP]);
	EXPECT_EQ(0, got.flaws[FLAW_PARTIAL]);
	EXPECT_EQ(3, nr_exact());
}

TEST_F(folder, doubtful_counts_leave_only_ticks)
{
	struct made_ring *ring = messages(3);

	ring->entries[7].entry.disturbed = PMCPIN_DISTURBED_WITHHELD;
	read_back(ring, SAVED);
	EXPECT_EQ(3, got.flaws[FLAW_DISTURBED]);
	EXPECT_EQ(6, nr_exact());
	EXPECT_FALSE(got.passes[4].counted);
	EXPECT_EQ(400, got.passes[4].total[0]);

	ring = messages(3);
	ring->entries[7].counts[1] -= 1000;
	read_back(ring, 256);
	EXPECT_EQ(3, got.flaws[FLAW_OUT_OF_RANGE]);
	EXPECT_EQ(6, nr_exact());

	/* What only the audit at the end has found may have happened at any time. */
	ring = messages(3);
	ring->header.disturbed = PMCPIN_DISTURBED_SELECTOR;
	read_back(ring, 256);
	EXPECT_EQ(9, got.flaws[FLAW_DISTURBED]);
	EXPECT_EQ(0, nr_exact());
}

TEST_F(folder, a_long_wait_takes_the_counts_of_only_the_passes_around_it)
{
	struct made_ring *ring = new_ring(1, 1);

	begin(ring, "main");
	message(ring, 0, 0);
	interrupt(ring, 1ULL << 42);
	message(ring, 1, 0);
	end(ring, 9);
	read_back(ring, 256);
	EXPECT_EQ(7, got.nr);
	EXPECT_EQ(1, got.flaws[FLAW_OUT_OF_RANGE]);
	EXPECT_FALSE(got.passes[6].counted);
}

TEST_F(folder, what_is_found_after_trace_was_killed_takes_the_saved_counts_too)
{
	struct made_ring *rest = messages(3);

	ASSERT_EQ(0, shell("mkdir " LIVE_FOLDER));
	rest->header.disturbed = PMCPIN_DISTURBED_SELECTOR;
	write_ring(rest, 256, LIVE_FOLDER "/" RING);
	read_back(messages(2), SAVED);
	EXPECT_EQ(9, got.flaws[FLAW_DISTURBED]);
}

/* By the code of pmcpin trace. The outermost pass has no counts, for the audit's finding. */
static char *saved_image(size_t *size)
{
	struct made_ring *made = varied_ring(3);
	struct saved_ring saved;
	struct ring ring;
	char *image;

	made->header.disturbed = PMCPIN_DISTURBED_COUNTER;
	image = image_of(made, SAVED, size);
	write_ring(made, 256, "made/" RING);
	if (open_ring(&ring, "made", RING) || begin_saving(&saved, &ring, ".") ||
	    save_entries(&saved, &ring) || close(saved.fd) ||
	    fread(image, 1, *size, fopen(RING, "r")) != *size)
		abort();
	close_ring(&ring);
	return image;
}

static bool is_sound(const struct walked_pass *pass)
{
	for (uint32_t i = 0; i < sound.nr; i++) {
		if (!memcmp(pass, &sound.passes[i], sizeof(*pass)))
			return true;
	}
	return false;
}

TEST_F(folder, no_changed_byte_of_a_saved_file_changes_a_figure)
{
	unsigned int nr_reported = 0;
	size_t size;
	char *image;

	ASSERT_EQ(0, shell("mkdir made"));
	image = saved_image(&size);
	walk_file(&sound, ".", RING);
	ASSERT_EQ(10, sound.nr);
	ASSERT_EQ(1, sound.nr_flaws);
	srand(1);
	for (size_t i = 0; i < 8 * size / 20; i++) {
		size_t at = i % 8 ? telling_offset(size, i / 2) : rand() % size;
		char wrong = image[at] && i % 2 ? 0 : image[at] ^ (1 + rand() % 255);

		damage(at, wrong, 1);
		if (got.problem || got.flaws[LOSS_DAMAGED] || got.flaws[FLAW_DISTURBED] > 1)
			nr_reported++;
		else
			ASSERT_EQ(0, memcmp(got.passes, sound.passes, sizeof(got.passes)))
		TH_LOG("byte %zu", at);
		for (uint32_t j = 0; j < got.nr; j++)
			ASSERT_TRUE(!got.passes[j].counted || is_sound(&got.passes[j]))
		TH_LOG("byte %zu", at);
		damage(at, image[at], 1);
	}
	EXPECT_LT(size / 5, nr_reported);
}

TEST_F(folder, mutations_behind_the_checksums_give_nothing_absurd)
{
	unsigned int nr_passes = 0;

	srand(2);
	for (int i = 0; i < 3000; i++) {
		struct made_ring *ring = varied_ring(i % 4 ? 8 : 60);
		size_t size;
		char *image = image_of(ring, i / 4 % 2 ? 256 : SAVED, &size);

		for (int left = 1 + rand() % 8; left--;)
			image[telling_offset(size, rand())] = rand() % 2 ? rand() : rand() % 8;
		seal_again(image, size);
		write_image(RING, image, i % 16 ? size : telling_offset(size, rand()));
		walk_file(&got, ".", RING);
		ASSERT_FALSE(got.is_absurd) TH_LOG("round %d", i);
		nr_passes += got.nr;
		/* The whole command gets some of them. */
		if (i % 50 == 1)
			ASSERT_EQ(0, shell(REPORT "--html . 2>&1 >page; [ $? -le 2 ]"));
		free(image);
		free_ring(ring);
	}
	EXPECT_LT(50000, nr_passes);
}

TEST_HARNESS_MAIN
