// SPDX-License-Identifier: GPL-2.0
/*
 * A flight recorder's file has no rounds, and a round can be as large as all rings. So the order
 * comes from an index of the whole file, and each record is read when its turn comes.
 */
#include <fcntl.h>
#include <perfnet/wire.h>
#include <sys/stat.h>

#include "data/saved.h"
#include "data/scanner.h"
#include "events/events.h"

#define TRAILER_FIELDS	(SAMPLE_COMMON_FIELDS | PERF_SAMPLE_CPU)
#define UNPACKED_PIECE	(256 << 10)

struct place {
	u64 time, offset;
	u16 size;
	short event;
};

bool saved_is_damaged(GError **error)
{
	return fail(error, EINVAL, "it is damaged; copy it again, or record again");
}

static bool take_events(struct saved *saved, GError **error)
{
	g_autofree char *version = saved_text(saved, FEATURE_VERSION);

	saved->sample_type = event_at(&saved->description, 0)->attr.sample_type & TRAILER_FIELDS;
	if (feature_of(&saved->description, FEATURE_STAT)->len)
		return fail(error, EINVAL,
			    "it has counts and no samples; read it with perf stat report");
	if (!version || !g_str_has_prefix(version, "perfnet") ||
	    (saved->sample_type & SAMPLE_COMMON_FIELDS) != SAMPLE_COMMON_FIELDS)
		return fail(error, EINVAL, "perfnet did not write it; read it with perf");
	if (saved_nr_events(saved) > PERFNET_MAX_EVENTS)
		return saved_is_damaged(error);

	saved->counts = g_new0(u64, saved_nr_events(saved));
	for (guint i = 0; i < saved_nr_events(saved); i++) {
		struct file_event *event = event_at(&saved->description, i);

		if ((event->attr.sample_type & TRAILER_FIELDS) != saved->sample_type)
			return saved_is_damaged(error);
		event->name = event->name ?: g_strdup("unknown");
		for (guint at = 0; at + sizeof(u64) <= event->ids->len; at += sizeof(u64))
			g_hash_table_insert(saved->events,
					    GSIZE_TO_POINTER(load_u64(event->ids->data + at)),
					    GUINT_TO_POINTER(i + 1));
	}
	return true;
}

static bool index_record(struct saved *saved, const struct perf_event_header *record, u64 offset)
{
	struct place place = { record_time(saved->sample_type, record), offset, record->size, -1 };
	size_t least = sizeof(*record) + trailer_size(saved->sample_type);

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		if (record->size < SAMPLE_START_SIZE)
			return false;
		place.event = GPOINTER_TO_INT(g_hash_table_lookup(saved->events,
			GSIZE_TO_POINTER(sample_id((const u8 *)record)))) - 1;
		if (place.event < 0)
			return false;
		saved->counts[place.event]++;
		contents_add_sample(&saved->description.contents, place.time);
		break;
	case PERF_RECORD_LOST:
		if (record->size < least + 2 * sizeof(u64))
			return false;
		saved->lost += load_u64((const u8 *)(record + 1) + sizeof(u64));
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_COMM:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_KSYMBOL:
		if (record->size < least)
			return false;
		break;
	default:
		return true;
	}
	g_array_append_val(saved->places, place);
	return true;
}

static int by_time(const void *a, const void *b)
{
	const struct place *left = a, *right = b;

	return (left->time > right->time) - (left->time < right->time);
}

static int fd_of_records(const struct saved *saved)
{
	return saved->unpacked >= 0 ? saved->unpacked : saved->fd;
}

/* Records are read out of order, which takes a copy that is not compressed. */
static bool unpack_records(struct saved *saved, GError **error)
{
	struct description *description = &saved->description;
	auto_scanner scanner = scanner_open(saved->fd, description->data_start,
					    description->data_end);
	g_autoptr(GByteArray) piece = g_byte_array_new();
	const struct perf_event_header *record;
	g_autofree char *path = NULL;
	bool ok;

	saved->unpacked = g_file_open_tmp("perfnet.XXXXXX", &path, NULL);
	ok = saved->unpacked >= 0 && !unlink(path);
	description->data_start = 0;
	description->data_end = 0;
	do {
		record = scanner_next(&scanner);
		if (record && record->type < RECORD_ATTR)
			append(piece, record, record->size);
		if (record && piece->len < UNPACKED_PIECE)
			continue;
		ok = ok && write_all(saved->unpacked, piece->data, piece->len);
		description->data_end += piece->len;
		g_byte_array_set_size(piece, 0);
	} while (ok && record);

	if (!ok)
		return fail(error, errno, "it cannot be unpacked into %s (%s); set TMPDIR",
			    g_get_tmp_dir(), g_strerror(errno));
	return scanner.offset == scanner.end || saved_is_damaged(error);
}

/* The sort is stable, so records of one time keep the file's order, as in perf. */
static bool index_records(struct saved *saved, GError **error)
{
	const struct description *description = &saved->description;
	auto_scanner scanner = scanner_open(fd_of_records(saved), description->data_start,
					    description->data_end);
	const struct perf_event_header *record;
	u64 offset = scanner.offset;

	while ((record = scanner_peek(&scanner)) && record->type != RECORD_COMPRESSED &&
	       index_record(saved, scanner_next(&scanner), offset))
		offset = scanner.offset;
	if (scanner.error)
		return fail(error, scanner.error, "%s", g_strerror(scanner.error));
	if (offset != scanner.end)
		return saved_is_damaged(error);

	g_array_sort(saved->places, by_time);
	return true;
}

bool saved_open(struct saved *saved, const char *path, GError **error)
{
	struct stat status;

	*saved = (struct saved) {
		.unpacked = -1,
		.events = g_hash_table_new(NULL, NULL),
		.places = g_array_new(false, false, sizeof(struct place)),
		.record = g_malloc(UINT16_MAX),
	};
	saved->fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) :
					dup(STDIN_FILENO);
	if (saved->fd < 0 || fstat(saved->fd, &status))
		return fail(error, errno, "%s; name a recording with -i", g_strerror(errno));
	if (!S_ISREG(status.st_mode))
		return fail(error, EINVAL, "it is not a regular file; name a recording with -i");

	return description_read_finished(&saved->description, saved->fd, status.st_size, error) &&
	       take_events(saved, error) &&
	       (!feature_of(&saved->description, FEATURE_COMPRESSED)->len ||
		unpack_records(saved, error)) && index_records(saved, error);
}

void saved_close(struct saved *saved)
{
	if (saved->description.events)
		description_clear(&saved->description);
	close_fd(&saved->fd);
	close_fd(&saved->unpacked);
	g_hash_table_unref(saved->events);
	g_array_unref(saved->places);
	g_free(saved->counts);
	g_free(saved->record);
}

char *saved_text(struct saved *saved, enum feature feature)
{
	const GByteArray *bytes = feature_of(&saved->description, feature);

	if (bytes->len <= sizeof(u32))
		return NULL;
	return g_strndup((const char *)bytes->data + sizeof(u32), bytes->len - sizeof(u32));
}

bool saved_replay(struct saved *saved, const bool *chosen, saved_record_fn *take, void *data,
		  GError **error)
{
	const struct perf_event_header *record = (const void *)saved->record;

	for (guint i = 0; i < saved->places->len; i++) {
		const struct place *place = &g_array_index(saved->places, struct place, i);

		if (place->event >= 0 && !chosen[place->event])
			continue;
		if (pread(fd_of_records(saved), saved->record, place->size, (off_t)place->offset) !=
		    place->size || record->size != place->size)
			return fail(error, EIO, "it changed while it was read; let it end first");
		if (!take(data, record, place->event, error))
			return false;
	}
	return true;
}
