// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "data/describe.h"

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
		const u8 *attr = (const u8 *)&event_at(description, i)->attr;

		for (byte = 0; byte < PIPE_ATTR_SIZE; byte++) {
			while (attr[byte] && byte >= *size)
				size++;
		}
	}
	for (i = 0; i < description->events->len; i++)
		event_at(description, i)->attr.size = *size;
	return *size;
}

static void describe_events(struct description *description, u32 attr_size)
{
	GByteArray *out = feature_of(description, FEATURE_EVENT_DESC);
	guint i;

	append_u32(out, description->events->len);
	append_u32(out, attr_size);
	for (i = 0; i < description->events->len; i++) {
		const struct file_event *event = event_at(description, i);

		append(out, &event->attr, attr_size);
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

	for (i = 0; i < description->events->len; i++)
		append(out, event_at(description, i)->ids->data,
		       event_at(description, i)->ids->len);

	header->attr_size = attr_size + sizeof(struct section);
	header->attrs = (struct section){ base + out->len,
					  description->events->len * header->attr_size };
	for (i = 0; i < description->events->len; i++) {
		const struct file_event *event = event_at(description, i);

		append(out, &event->attr, attr_size);
		append_u64(out, ids);
		append_u64(out, event->ids->len);
		ids += event->ids->len;
	}
}

static void describe_samples(struct description *description)
{
	const struct contents *contents = &description->contents;
	GByteArray *times = g_byte_array_set_size(feature_of(description, FEATURE_SAMPLE_TIME), 0);
	GByteArray *branches = g_byte_array_set_size(feature_of(description, FEATURE_BRANCH_STACK),
						     0);
	GByteArray *compressed = feature_of(description, FEATURE_COMPRESSED);
	guint i;

	if (compressed->len >= sizeof(struct compressed_feature))
		memcpy(compressed->data + offsetof(struct compressed_feature, ratio),
		       &contents->compression_ratio, sizeof(u32));
	if (contents->last_sample) {
		append_u64(times, contents->first_sample);
		append_u64(times, contents->last_sample);
	}

	/* Only the presence of BRANCH_STACK counts, but some readers refuse an empty feature. */
	for (i = 0; i < description->events->len && !branches->len; i++) {
		u64 kinds = event_at(description, i)->attr.branch_sample_type;

		if (kinds && !(kinds & PERF_SAMPLE_BRANCH_CALL_STACK))
			append_u64(branches, 0);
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
	describe_samples(description);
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

static bool hide_section(int fd, struct section section)
{
	const struct perf_event_header header = { RECORD_OBSOLETE, 0, section.size };

	return !section.size || section.size > UINT16_MAX ||
	       pwrite_all(fd, &header, sizeof(header), section.offset);
}

static bool write_seekable(int fd, struct description *description, GError **error)
{
	u64 end = description->data_end;
	struct file_header header = {
		.magic = PERF_MAGIC,
		.size = sizeof(header),
		.data = { description->data_start, end - description->data_start },
	};
	g_autoptr(GByteArray) trailer = NULL;

	description_drop_unused(description);
	trailer = build_trailer(description, end, &header);
	if (!ftruncate(fd, (off_t)end) && pwrite_all(fd, trailer->data, trailer->len, end) &&
	    hide_section(fd, description->late) && pwrite_all(fd, &header, sizeof(header), 0))
		return true;

	fail_errno(error, "it stays in pipe format, which perf reads and perfnet repair completes");
	if (ftruncate(fd, (off_t)end))
		g_prefix_error(error, "its end is torn, and ");
	return false;
}

bool convert_to_seekable(int fd, u64 end, const GByteArray *build_ids,
			 const struct contents *contents, GError **error)
{
	struct description description;
	bool ok = description_read(&description, fd, end, NULL, error);

	description.contents = *contents;
	append(feature_of(&description, FEATURE_BUILD_ID), build_ids->data, build_ids->len);
	ok = ok && write_seekable(fd, &description, error);
	description_clear(&description);
	return ok;
}

static bool repair_stream(int fd, u64 size, struct repair *repair, GError **error)
{
	struct description description;
	bool ok = description_read(&description, fd, size, repair, error) &&
		  write_seekable(fd, &description, error);

	description_clear(&description);
	return ok;
}

bool find_records(int fd, struct section *data)
{
	struct file_header header = {};
	struct stat status;

	if (fstat(fd, &status) || pread(fd, &header, sizeof(header), 0) < PIPE_HEADER_SIZE ||
	    header.magic != PERF_MAGIC)
		return false;

	*data = header.data;
	if (header.size == PIPE_HEADER_SIZE)
		*data = (struct section){ header.size, status.st_size - header.size };
	return true;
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
		return repair_stream(fd, status.st_size, repair, error);
	if (!header.data.size || header.attrs.offset + header.attrs.size > (u64)status.st_size ||
	    header.data.offset + header.data.size > (u64)status.st_size)
		return fail(error, EINVAL, "it was cut after it was finished; copy it again");
	return true;
}
