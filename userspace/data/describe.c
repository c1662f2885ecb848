// SPDX-License-Identifier: GPL-2.0
#include "data/describe.h"

#define LONGEST_TRACING_DATA	(64 << 20)
#define WINDOW			(256 << 10)
#define FORMATS_START		16UL

/* Reads a file's records through a window. */
struct scanner {
	int fd;
	u64 offset, end;
	u64 window_start;
	size_t window_len;
	u8 *window;
	int error;
};

/* The record at ->offset if it is whole and could be one; else NULL. */
static const struct perf_event_header *peek(struct scanner *scanner)
{
	u64 at = scanner->offset - scanner->window_start;
	const struct perf_event_header *record;

	if (scanner->offset >= scanner->end)
		return NULL;
	if (at + UINT16_MAX > scanner->window_len &&
	    scanner->window_start + scanner->window_len < scanner->end) {
		ssize_t got = pread(scanner->fd, scanner->window,
				    MIN(WINDOW, scanner->end - scanner->offset),
				    (off_t)scanner->offset);

		scanner->error = got < 0 ? errno : 0;
		scanner->window_start = scanner->offset;
		scanner->window_len = MAX(got, 0);
		at = 0;
	}
	if (at + sizeof(*record) > scanner->window_len)
		return NULL;

	record = (const void *)(scanner->window + at);
	if (!record->size || record->size % 8 || at + record->size > scanner->window_len)
		return NULL;
	return record;
}

static void free_described(void *data)
{
	struct described *event = data;

	g_byte_array_unref(event->ids);
	g_free(event->name);
	g_free(event);
}

static bool take_attr(struct description *description, struct perfnet_reader *in)
{
	struct described *event = g_new0(struct described, 1);

	perfnet_get(in, event->attr, sizeof(event->attr));
	event->ids = g_byte_array_append(g_byte_array_new(), in->next, in->left);
	g_ptr_array_add(description->events, event);
	return in->left &&
	       load_u32(event->attr + offsetof(struct perf_event_attr, size)) == PIPE_ATTR_SIZE;
}

static bool take_name(struct description *description, struct perfnet_reader *in)
{
	struct described *event;
	u64 fields[2];

	perfnet_get(in, fields, sizeof(fields));
	if (fields[0] != EVENT_UPDATE_NAME || description->named == description->events->len)
		return true;

	event = description->events->pdata[description->named];
	if (load_u64(event->ids->data) == fields[1]) {
		event->name = g_strdup(perfnet_get_text(in));
		description->named++;
	}
	return true;
}

static bool take_feature(struct description *description, struct perfnet_reader *in)
{
	u64 which;

	perfnet_get(in, &which, sizeof(which));
	if (which <= FEATURE_BUILD_ID || which >= NR_FEATURES || which == FEATURE_EVENT_DESC)
		return true;
	append(g_byte_array_set_size(feature_of(description, which), 0), in->next, in->left);
	return true;
}

static bool take_tracing_data(struct description *description, struct perfnet_reader *in,
			      struct scanner *scanner)
{
	GByteArray *data = feature_of(description, FEATURE_TRACING_DATA);
	u32 size;

	perfnet_get(in, &size, sizeof(size));
	description->too_long = size > LONGEST_TRACING_DATA;
	if (description->too_long || size > scanner->end - scanner->offset || size % 8)
		return false;

	g_byte_array_set_size(data, size);
	scanner->offset += size;
	return pread(scanner->fd, data->data, size, (off_t)(scanner->offset - size)) ==
	       (ssize_t)size;
}

static bool read_preamble(struct scanner *scanner, struct description *description)
{
	const struct perf_event_header *record;
	bool ok = true;

	while (ok && (record = peek(scanner)) && record->type >= RECORD_ATTR &&
	       record->type != RECORD_FINISHED_ROUND) {
		struct perfnet_reader in = { (const u8 *)(record + 1),
					     record->size - sizeof(*record), 0 };

		scanner->offset += record->size;
		if (record->type == RECORD_ATTR)
			ok = take_attr(description, &in);
		else if (record->type == RECORD_EVENT_UPDATE)
			ok = take_name(description, &in);
		else if (record->type == RECORD_FEATURE)
			ok = take_feature(description, &in);
		else if (record->type == RECORD_TRACING_DATA)
			ok = take_tracing_data(description, &in, scanner);
		else if (record->type == RECORD_BUILD_ID)
			append(feature_of(description, FEATURE_BUILD_ID), record, record->size);
		ok &= !in.failed;
	}
	description->data_start = scanner->offset;
	return ok && description->events->len;
}

/*
 * In a pipe, the formats come with the first marker, and their bytes lie outside
 * the record. perf fails on that in a file, so convert.c covers them with one
 * obsolete record; which an interrupted repair finds in their place.
 */
static bool holds_formats(const struct perf_event_header *record)
{
	if (record->type == RECORD_OBSOLETE)
		return record->size >= FORMATS_START &&
		       load_u32(record + 1) + FORMATS_START == record->size;
	return record->type == RECORD_TRACING_DATA && record->size == FORMATS_START;
}

static bool take_late_formats(struct scanner *scanner, struct description *description,
			      const struct perf_event_header *record)
{
	struct perfnet_reader in = { (const u8 *)(record + 1), sizeof(u32), 0 };
	u64 start = scanner->offset;

	scanner->offset += FORMATS_START;
	if (!take_tracing_data(description, &in, scanner)) {
		scanner->offset = start;
		return false;
	}
	description->late_formats = (struct section){ start, scanner->offset - start };
	return true;
}

/* perf refuses a file with a tracepoint but no formats. Such an event has had no sample. */
static void disguise_tracepoints(struct description *description)
{
	const struct perf_event_attr dummy = {
		.type = PERF_TYPE_SOFTWARE, .size = PIPE_ATTR_SIZE, .config = PERF_COUNT_SW_DUMMY,
	};
	const size_t len = offsetof(struct perf_event_attr, sample_period);
	guint i;

	for (i = 0; i < description->events->len; i++) {
		struct described *event = description->events->pdata[i];

		if (load_u32(event->attr) == PERF_TYPE_TRACEPOINT)
			memcpy(event->attr, &dummy, len);
	}
}

static bool names_a_file(const struct perfnet_mmap2_record *map)
{
	const char *name = (const char *)(map + 1);

	return map->header.type == PERF_RECORD_MMAP2 && map->header.size > sizeof(*map) &&
	       map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID &&
	       map->id.size <= sizeof(map->id.bytes) && *name == '/' &&
	       memchr(name, '\0', MIN(map->header.size - sizeof(*map), PATH_MAX));
}

/* Lists each mapped file once, by its id. */
static void scan_records(struct scanner *scanner, struct description *description,
			 struct repair *repair)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							   (GDestroyNotify)g_bytes_unref, NULL);
	const struct perf_event_header *record;

	while ((record = peek(scanner)) && record->type) {
		const struct perfnet_mmap2_record *map = (const void *)record;

		if (!holds_formats(record))
			scanner->offset += record->size;
		else if (!take_late_formats(scanner, description, record))
			break;

		repair->records++;
		if (names_a_file(map) &&
		    g_hash_table_add(seen, g_bytes_new(&map->id, sizeof(map->id))))
			append_build_id(feature_of(description, FEATURE_BUILD_ID), &map->id,
					(const char *)(map + 1), map->pid == UINT32_MAX);
	}
	if (!feature_of(description, FEATURE_TRACING_DATA)->len)
		disguise_tracepoints(description);
	repair->dropped = scanner->end - scanner->offset;
}

bool description_read(struct description *description, int fd, u64 size, struct repair *repair,
		      GError **error)
{
	struct scanner scanner = {
		.fd = fd, .offset = PIPE_HEADER_SIZE, .end = size, .window = g_malloc(WINDOW)
	};
	bool ok;

	*description = (struct description) {
		.events = g_ptr_array_new_with_free_func(free_described),
	};
	ok = read_preamble(&scanner, description);
	if (ok && repair)
		scan_records(&scanner, description, repair);
	description->data_end = repair ? scanner.offset : size;
	g_free(scanner.window);

	if (scanner.error)
		return fail(error, scanner.error, "cannot read it: %s", g_strerror(scanner.error));
	if (description->too_long)
		return fail(error, EFBIG, "its tracepoint formats are above the limit of 64 MiB");
	if (!ok || description->data_end == description->data_start)
		return fail(error, ENODATA,
			    "it ends before its first record, or is not from perfnet");
	return true;
}

void description_clear(struct description *description)
{
	guint i;

	g_ptr_array_unref(description->events);
	for (i = 0; i < NR_FEATURES; i++) {
		if (description->features[i])
			g_byte_array_unref(description->features[i]);
	}
}
