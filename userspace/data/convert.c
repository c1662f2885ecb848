// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "data/convert.h"
#include "data/format.h"

#define LONGEST_TRACING_DATA	(64 << 20)
#define WINDOW			(256 << 10)

struct section {
	u64 offset, size;
};

struct file_header {
	u64 magic, size, attr_size;
	struct section attrs, data, unused;
	u64 features[4];
};

struct described {
	u8 attr[PIPE_ATTR_SIZE];
	GByteArray *ids;
	char *name;
};

struct description {
	GPtrArray *events;	/* of struct described */
	GByteArray *features[NR_FEATURES];
	u64 data_start;
	guint named;		/* names come in the order of the events */
	bool too_long;
};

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

static GByteArray *feature(struct description *description, enum feature which)
{
	if (!description->features[which])
		description->features[which] = g_byte_array_new();
	return description->features[which];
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
	if (which > FEATURE_BUILD_ID && which < NR_FEATURES && which != FEATURE_EVENT_DESC)
		append(g_byte_array_set_size(feature(description, which), 0), in->next, in->left);
	return true;
}

static bool take_tracing_data(struct description *description, struct perfnet_reader *in,
			      struct scanner *scanner)
{
	GByteArray *data = feature(description, FEATURE_TRACING_DATA);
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
			append(feature(description, FEATURE_BUILD_ID), record, record->size);
		ok &= !in.failed;
	}
	description->data_start = scanner->offset;
	return ok && description->events->len;
}

/* An older perf refuses an attr that is longer than its own. */
static u32 shrink_attrs(struct description *description)
{
	static const u32 sizes[] = {
		PERF_ATTR_SIZE_VER0, PERF_ATTR_SIZE_VER1, PERF_ATTR_SIZE_VER2, PERF_ATTR_SIZE_VER3,
		PERF_ATTR_SIZE_VER4, PERF_ATTR_SIZE_VER5, PERF_ATTR_SIZE_VER6, PERF_ATTR_SIZE_VER7,
	};
	const u32 *size = sizes;
	guint i, byte;

	for (i = 0; i < description->events->len; i++) {
		const struct described *event = description->events->pdata[i];

		for (byte = 0; byte < PIPE_ATTR_SIZE; byte++) {
			while (event->attr[byte] && byte >= *size)
				size++;
		}
	}
	for (i = 0; i < description->events->len; i++) {
		struct described *event = description->events->pdata[i];

		memcpy(event->attr + offsetof(struct perf_event_attr, size), size, sizeof(*size));
	}
	return *size;
}

static void describe_events(struct description *description, u32 attr_size)
{
	GByteArray *out = feature(description, FEATURE_EVENT_DESC);
	guint i;

	append_u32(out, description->events->len);
	append_u32(out, attr_size);
	for (i = 0; i < description->events->len; i++) {
		const struct described *event = description->events->pdata[i];

		append(out, event->attr, attr_size);
		append_u32(out, event->ids->len / sizeof(u64));
		append_string(out, event->name ?: "unknown");
		append(out, event->ids->data, event->ids->len);
	}
}

static void append_attrs(GByteArray *out, const struct description *description, u32 attr_size,
			 u64 base, struct file_header *header)
{
	u64 ids = base + out->len;
	guint i;

	for (i = 0; i < description->events->len; i++) {
		const struct described *event = description->events->pdata[i];

		append(out, event->ids->data, event->ids->len);
	}

	header->attr_size = attr_size + sizeof(struct section);
	header->attrs = (struct section){ base + out->len,
					  description->events->len * header->attr_size };
	for (i = 0; i < description->events->len; i++) {
		const struct described *event = description->events->pdata[i];

		append(out, event->attr, attr_size);
		append_u64(out, ids);
		append_u64(out, event->ids->len);
		ids += event->ids->len;
	}
}

/* The table of features must follow the data, and some readers want no byte after the last. */
static GByteArray *build_trailer(struct description *description, u64 end,
				 struct file_header *header)
{
	u32 attr_size = shrink_attrs(description);
	GByteArray *out = g_byte_array_new();
	guint i, slot = 0;

	describe_events(description, attr_size);
	for (i = 0; i < NR_FEATURES; i++) {
		if (description->features[i] && description->features[i]->len) {
			header->features[0] |= 1ULL << i;
			g_byte_array_set_size(out, out->len + sizeof(struct section));
		}
	}

	append_attrs(out, description, attr_size, end, header);
	for (i = 0; i < NR_FEATURES; i++) {
		struct section section = { end + out->len, 0 };

		if (!(header->features[0] & 1ULL << i))
			continue;
		section.size = description->features[i]->len;
		memcpy(out->data + slot++ * sizeof(section), &section, sizeof(section));
		append(out, description->features[i]->data, section.size);
	}
	return out;
}

static bool finish(int fd, struct description *description, u64 end, GError **error)
{
	struct file_header header = {
		.magic = PERF_MAGIC,
		.size = sizeof(header),
		.data = { description->data_start, end - description->data_start },
	};
	g_autoptr(GByteArray) trailer = build_trailer(description, end, &header);

	if (!ftruncate(fd, (off_t)end) && pwrite_all(fd, trailer->data, trailer->len, end) &&
	    pwrite_all(fd, &header, sizeof(header), 0))
		return true;

	fail_errno(error, "it stays in pipe format, which perf reads and perfnet repair completes");
	if (ftruncate(fd, (off_t)end))
		g_prefix_error(error, "its end is torn, and ");
	return false;
}

/* Lists each mapped file once, by its id. */
static void scan_records(struct scanner *scanner, struct description *description,
			 struct repair *repair)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							   (GDestroyNotify)g_bytes_unref, NULL);
	const struct perf_event_header *record;

	for (; (record = peek(scanner)) && record->type; scanner->offset += record->size) {
		const struct perfnet_mmap2_record *map = (const void *)record;
		const char *name = (const char *)(map + 1);

		repair->records++;
		if (record->type != PERF_RECORD_MMAP2 || record->size <= sizeof(*map) ||
		    !(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) ||
		    map->id.size > sizeof(map->id.bytes) ||
		    !memchr(name, '\0', MIN(record->size - sizeof(*map), PATH_MAX)) || *name != '/')
			continue;
		if (g_hash_table_add(seen, g_bytes_new(&map->id, sizeof(map->id))))
			append_build_id(feature(description, FEATURE_BUILD_ID), &map->id, name,
					map->pid == UINT32_MAX);
	}
	repair->dropped = scanner->end - scanner->offset;
}

static bool convert(int fd, u64 end, const GByteArray *build_ids, struct repair *repair,
		    GError **error)
{
	g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(free_described);
	g_autofree u8 *window = g_malloc(WINDOW);
	struct scanner scanner = {
		.fd = fd, .offset = PIPE_HEADER_SIZE, .end = end, .window = window
	};
	struct description description = { .events = events };
	bool ok = read_preamble(&scanner, &description);
	guint i;

	if (ok && repair) {
		scan_records(&scanner, &description, repair);
		end = scanner.offset;
	} else if (ok) {
		append(feature(&description, FEATURE_BUILD_ID), build_ids->data, build_ids->len);
	}

	if (scanner.error)
		ok = fail(error, scanner.error, "cannot read it: %s", g_strerror(scanner.error));
	else if (description.too_long)
		ok = fail(error, EFBIG, "its tracepoint formats are above the limit of 64 MiB");
	else if (!ok || end == description.data_start)
		ok = fail(error, ENODATA,
			  "it ends before its first record, or is not from perfnet");
	else
		ok = finish(fd, &description, end, error);

	for (i = 0; i < NR_FEATURES; i++) {
		if (description.features[i])
			g_byte_array_unref(description.features[i]);
	}
	return ok;
}

bool convert_to_seekable(int fd, u64 end, const GByteArray *build_ids, GError **error)
{
	return convert(fd, end, build_ids, NULL, error);
}

bool convert_repair(int fd, struct repair *repair, GError **error)
{
	struct file_header header = {};
	struct stat status;

	*repair = (struct repair) {};
	if (fstat(fd, &status) || pread(fd, &header, sizeof(header), 0) < 0)
		return fail_errno(error, "cannot read it");
	if (header.magic != PERF_MAGIC)
		return fail(error, EINVAL, "it is not a perf.data file");

	repair->needed = header.size == PIPE_HEADER_SIZE;
	if (repair->needed)
		return convert(fd, status.st_size, NULL, repair, error);
	if (!header.data.size || header.attrs.offset + header.attrs.size > (u64)status.st_size ||
	    header.data.offset + header.data.size > (u64)status.st_size)
		return fail(error, EINVAL, "it was cut after it was finished; copy it again");
	return true;
}
