// SPDX-License-Identifier: GPL-2.0
#include "symbols/clocks.h"

#define INTERVAL	(2 * NS_PER_S)

/* A view reads the clocks in each round. With this many readings, every other one is dropped. */
#define MOST_READINGS	16384

struct clock_reading {
	u64 time, wall;
	u64 monotonic;
	int64_t ahead;		/* how far the recording's clock is ahead of the monotonic one */
};

void clocks_init(struct clocks *clocks, struct target *target)
{
	*clocks = (struct clocks) {
		.target = target,
		.readings = g_array_new(false, false, sizeof(struct clock_reading)),
	};
}

void clocks_clear(struct clocks *clocks)
{
	g_array_unref(clocks->readings);
}

static const struct clock_reading *reading_at(const struct clocks *clocks, guint index)
{
	return &g_array_index(clocks->readings, struct clock_reading, index);
}

static void thin_out(struct clocks *clocks)
{
	struct clock_reading *all = (struct clock_reading *)clocks->readings->data;

	for (guint i = 1; i < MOST_READINGS / 2; i++)
		all[i] = all[2 * i];
	g_array_set_size(clocks->readings, MOST_READINGS / 2);
}

bool clocks_read(struct clocks *clocks, GError **error)
{
	struct {
		struct perfnet_clock clock;
		struct perfnet_value monotonic;
	} reply = {};
	size_t size = clocks->target->caps & PERFNET_CAP_NAMES ?
		      sizeof(reply) : sizeof(reply.clock);
	struct clock_reading reading;
	guint count;

	clocks->next_due = now_ns() + INTERVAL;
	if (!link_ask(clocks->target->link, PERFNET_CLOCK, NULL, 0, &reply, size, error))
		return false;

	if (clocks->readings->len == MOST_READINGS)
		thin_out(clocks);
	count = clocks->readings->len;
	reading.time = le64toh(reply.clock.time);
	reading.wall = le64toh(reply.clock.wall);
	reading.monotonic = le64toh(reply.monotonic.value);
	reading.ahead = (int64_t)(reading.time - reading.monotonic);
	if (!count || !reading.monotonic ||
	    reading.monotonic > reading_at(clocks, count - 1)->monotonic)
		g_array_append_val(clocks->readings, reading);
	return true;
}

/* Returns the index of the first reading with @value or more at @offset, or else the count. */
static guint find_reading(const struct clocks *clocks, size_t offset, u64 value)
{
	guint low = 0, high = clocks->readings->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (G_STRUCT_MEMBER(u64, reading_at(clocks, middle), offset) < value)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

u64 clocks_to_wall(const struct clocks *clocks, u64 time)
{
	guint index = find_reading(clocks, offsetof(struct clock_reading, time), time);
	const struct clock_reading *next;

	if (!clocks->readings->len)
		return time;
	next = reading_at(clocks, MIN(index, clocks->readings->len - 1));
	return time - next->time + next->wall;
}

bool clocks_from_monotonic(const struct clocks *clocks, u64 monotonic, u64 *time)
{
	guint low = find_reading(clocks, offsetof(struct clock_reading, monotonic), monotonic);
	const struct clock_reading *before, *after;
	double drift = 0;

	if (low == clocks->readings->len)
		return false;

	after = reading_at(clocks, low);
	before = low ? after - 1 : after;
	if (after->monotonic > before->monotonic)
		drift = ((double)after->ahead - (double)before->ahead) *
			(double)(monotonic - before->monotonic) /
			(double)(after->monotonic - before->monotonic);
	*time = monotonic + before->ahead + (int64_t)CLAMP(drift, -1e18, 1e18);

	/* A time before the recording's clock began becomes 0. */
	if ((int64_t)*time < 0)
		*time = 0;
	return true;
}
