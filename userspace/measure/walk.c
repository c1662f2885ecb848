// SPDX-License-Identifier: GPL-2.0
#include "measure/walk.h"
#include "util/message.h"

#define LONGEST_NAME	4096

static bool has_name(const void *record, size_t fields, size_t len)
{
	return len > fields && len - fields <= LONGEST_NAME &&
	       memchr((const char *)record + fields, '\0', len - fields);
}

bool task_record_is_whole(const struct perf_event_header *record, size_t len)
{
	const struct perfnet_mmap2_record *map = (const void *)record;

	switch (record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return len == sizeof(struct perfnet_fork_record);
	case PERF_RECORD_COMM:
		return has_name(record, sizeof(struct perfnet_comm_record), len);
	case PERF_RECORD_MMAP2:
		return has_name(record, sizeof(*map), len) && map->start + map->len >= map->start &&
		       (!(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) ||
			(map->id.size && map->id.size <= sizeof(map->id.bytes)));
	default:
		return false;
	}
}

/* The reply's buffer is aligned, and so are the cursor and each record. */
static bool take_piece(const GByteArray *reply, struct perfnet_cursor *cursor, walk_fn each,
		       void *data, GError **error)
{
	struct perfnet_reader in = reader_of(reply);

	perfnet_get(&in, cursor, sizeof(*cursor));
	while (!in.failed && in.left >= sizeof(struct perf_event_header)) {
		const struct perf_event_header *record = (const void *)in.next;

		if (record->size % 8 || !perfnet_take(&in, record->size) ||
		    !task_record_is_whole(record, record->size))
			in.failed = true;
		else if (!each(data, record, error))
			return false;
	}
	return (!in.failed && !in.left) ||
	       fail(error, EPROTO, "the target broke the protocol: a task's record is malformed");
}

bool walk_tasks(struct target *target, u32 flags, u32 only, walk_fn each, void *data,
		GError **error)
{
	struct perfnet_cursor cursor = { .flags = htole32(flags), .only = htole32(only) };

	while (le32toh(cursor.phase) < PERFNET_WALK_DONE) {
		g_autoptr(GByteArray) reply = link_call(target->link, PERFNET_WALK, &cursor,
							sizeof(cursor), error);

		if (!reply || !take_piece(reply, &cursor, each, data, error))
			return false;

		/* The reply is not authenticated, so it may not change what is asked for. */
		cursor.flags = htole32(flags);
		cursor.only = htole32(only);
	}
	if (cursor.skipped)
		message_warn("the maps of %u processes stayed locked, so their samples have no names",
			     le32toh(cursor.skipped));
	return true;
}
