// SPDX-License-Identifier: GPL-2.0
#include <perfnet/marker.h>

#include "data/describe.h"
#include "data/scanner.h"

#define LONGEST_TRACING_DATA	(64 << 20)
#define FORMATS_START		16UL

static void file_event_free(void *data)
{
	struct file_event *event = data;

	g_byte_array_unref(event->ids);
	g_free(event->name);
	g_free(event);
}

static bool take_attr(struct description *description, struct perfnet_reader *in)
{
	struct file_event *event = g_new0(struct file_event, 1);

	perfnet_get(in, &event->attr, PIPE_ATTR_SIZE);
	if (!in->left || event->attr.size != PIPE_ATTR_SIZE) {
		g_free(event);
		return false;
	}
	event->ids = g_byte_array_append(g_byte_array_new(), in->next, in->left);
	g_ptr_array_add(description->events, event);
	return true;
}

static bool take_name(struct description *description, struct perfnet_reader *in)
{
	struct file_event *event;
	u64 fields[2];

	perfnet_get(in, fields, sizeof(fields));
	if (fields[0] != EVENT_UPDATE_NAME || description->named == description->events->len)
		return true;

	event = event_at(description, description->named);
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

static bool read_descriptions(struct scanner *scanner, struct description *description)
{
	const struct perf_event_header *record;
	bool ok = true;

	while (ok && (record = scanner_peek(scanner)) && record->type >= RECORD_ATTR &&
	       record->type != RECORD_FINISHED_ROUND && record->type != RECORD_OBSOLETE &&
	       record->type != RECORD_COMPRESSED) {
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
	return ok;
}

static bool is_late_prefix(const struct perf_event_header *record)
{
	return record->type == RECORD_OBSOLETE && record->size >= sizeof(struct late_prefix) &&
	       load_u64(record + 1) == LATE_PREFIX_MAGIC;
}

static bool take_late_event(struct scanner *scanner, struct description *description,
			    const struct perf_event_header *record)
{
	u64 start = scanner->offset, size = ((const struct late_prefix *)record)->size;
	auto_scanner inner = scanner_open(scanner->fd, start + sizeof(struct late_prefix),
					  start + size);

	if (size < sizeof(struct late_prefix) || size > UINT16_MAX || size % 8 ||
	    size > scanner->end - start || !read_descriptions(&inner, description))
		return false;
	scanner->offset += size;
	description->late = (struct section){ start, size };
	return true;
}

/* Streams of wire version 1 have the marker event at the start, and only its format late. */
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
	description->late = (struct section){ start, scanner->offset - start };
	return true;
}

static guint marker_index(const struct description *description)
{
	guint i;

	for (i = 0; i < description->events->len; i++) {
		const struct perf_event_attr *attr = &event_at(description, i)->attr;

		if (attr->type == PERF_TYPE_TRACEPOINT && attr->config == PERFNET_MARKER_EVENT_ID)
			break;
	}
	return i;
}

static bool is_of_marker(const struct description *description, u64 id)
{
	guint at, index = marker_index(description);
	const struct file_event *marker;

	if (index == description->events->len)
		return false;

	marker = event_at(description, index);
	for (at = 0; at < marker->ids->len; at += sizeof(id)) {
		if (load_u64(marker->ids->data + at) == id)
			return true;
	}
	return false;
}

/* A record's id is its first word if it is a sample, else its last. */
static void update_contents(struct description *description, const struct perf_event_header *record,
			    u64 *last_id)
{
	struct contents *contents = &description->contents;
	bool is_sample = record->type == PERF_RECORD_SAMPLE && record->size >= SAMPLE_START_SIZE;
	u64 id = is_sample ? sample_id((const u8 *)record) :
			     load_u64((const u8 *)record + record->size - sizeof(id));

	if (is_sample)
		contents_add_sample(contents, record_time(0, record));
	if (!contents->has_markers && record->type < RECORD_ATTR && id != *last_id) {
		contents->has_markers = is_of_marker(description, id);
		*last_id = id;
	}
}

/* Returns the next record, which has been dealt with if it describes the marker; or NULL. */
static const struct perf_event_header *next_record(struct scanner *scanner,
						   struct description *description, u64 *last_id)
{
	const struct perf_event_header *record = NULL;

	if (!scanner_is_in_block(scanner)) {
		record = scanner_peek(scanner);
		if (!record || !record->type)
			return NULL;
		if (is_late_prefix(record))
			return take_late_event(scanner, description, record) ? record : NULL;
		if (holds_formats(record))
			return take_late_formats(scanner, description, record) ? record : NULL;
	}

	if (!record || record->type == RECORD_COMPRESSED)
		record = scanner_next(scanner);
	else
		scanner->offset += record->size;
	if (record)
		update_contents(description, record, last_id);
	return record;
}

/* Lists each mapped file once, by its id. */
static void scan_records(struct scanner *scanner, struct description *description,
			 struct repair *repair)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							   (GDestroyNotify)g_bytes_unref, NULL);
	const struct perf_event_header *record;
	u64 last_id = 0;

	while ((record = next_record(scanner, description, &last_id))) {
		const struct perfnet_mmap2_record *map = as_map_of_file(record);

		repair->records++;
		if (map && g_hash_table_add(seen, g_bytes_new(&map->id, sizeof(map->id))))
			append_build_id(feature_of(description, FEATURE_BUILD_ID), &map->id,
					(const char *)(map + 1), map->pid == UINT32_MAX);
	}
	repair->dropped = scanner->end - scanner->offset;
}

/* Many of perf's commands act otherwise on a file with a tracepoint, even one with no sample. */
void description_drop_unused(struct description *description)
{
	GByteArray *formats = feature_of(description, FEATURE_TRACING_DATA);
	guint i, marker = marker_index(description);
	bool has_tracepoint = false;

	/* A file of counts needs no formats. */
	if (feature_of(description, FEATURE_STAT)->len)
		return;

	if (!description->contents.has_markers && marker && marker < description->events->len)
		g_ptr_array_remove_index(description->events, marker);

	for (i = 0; i < description->events->len; i++) {
		struct perf_event_attr *attr = &event_at(description, i)->attr;

		/* perf refuses a tracepoint with no format. Such an event has had no sample. */
		if (attr->type == PERF_TYPE_TRACEPOINT && !formats->len) {
			attr->type = PERF_TYPE_SOFTWARE;
			attr->config = PERF_COUNT_SW_DUMMY;
		}
		has_tracepoint |= attr->type == PERF_TYPE_TRACEPOINT;
	}
	if (!has_tracepoint)
		g_byte_array_set_size(formats, 0);
}

void description_init(struct description *description)
{
	*description = (struct description) {
		.events = g_ptr_array_new_with_free_func(file_event_free),
	};
}

bool description_read(struct description *description, int fd, u64 size, struct repair *repair,
		      GError **error)
{
	auto_scanner scanner = scanner_open(fd, PIPE_HEADER_SIZE, size);
	bool ok;

	description_init(description);
	ok = read_descriptions(&scanner, description) && description->events->len;
	description->data_start = scanner.offset;
	if (ok && repair)
		scan_records(&scanner, description, repair);
	description->data_end = repair ? scanner.offset : size;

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
