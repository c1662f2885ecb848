// SPDX-License-Identifier: GPL-2.0
/* Reads the description of a finished file, which in the seekable form is in its header. */
#include <sys/file.h>

#include "data/describe.h"

#define LONGEST_FEATURE	(64 << 20)

static bool is_cut_short(GError **error)
{
	return fail(error, EINVAL, "it is cut short; copy it again");
}

static bool is_within(struct section section, u64 size)
{
	return section.offset <= size && section.size <= size - section.offset;
}

/* Their table follows the records. The last feature ends the file, so any cut shows here. */
static bool read_features(struct description *description, int fd, u64 size, u64 present)
{
	u64 at = description->data_end;

	for (enum feature which = 0; which < NR_FEATURES; which++) {
		GByteArray *bytes = feature_of(description, which);
		struct section section;

		if (!(present & 1ULL << which))
			continue;
		if (pread(fd, &section, sizeof(section), (off_t)at) != sizeof(section) ||
		    !is_within(section, size))
			return false;
		at += sizeof(section);
		g_byte_array_set_size(bytes, MIN(section.size, LONGEST_FEATURE));
		if (pread(fd, bytes->data, bytes->len, (off_t)section.offset) != bytes->len)
			return false;
	}
	return true;
}

static bool read_events(struct description *description)
{
	struct perfnet_reader in = reader_of(feature_of(description, FEATURE_EVENT_DESC));
	u32 count = perfnet_get_le32(&in), attr_size = perfnet_get_le32(&in);

	while (count--) {
		const void *attr = perfnet_take(&in, attr_size);
		size_t ids_len = perfnet_get_le32(&in) * sizeof(u64);
		u32 name_len = perfnet_get_le32(&in);
		const char *name = perfnet_take(&in, name_len);
		const u8 *ids = perfnet_take(&in, ids_len);
		struct file_event *event;

		if (in.failed)
			return false;
		event = g_new0(struct file_event, 1);
		memcpy(&event->attr, attr, MIN(attr_size, sizeof(event->attr)));
		event->name = g_strndup(name, name_len);
		event->ids = g_byte_array_append(g_byte_array_new(), ids, ids_len);
		g_ptr_array_add(description->events, event);
	}
	return description->events->len;
}

static bool read_stream(struct description *description, int fd, u64 size, GError **error)
{
	struct repair repair = {};

	if (flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK)
		return fail(error, EBUSY, "it is still being written; end that recording first");
	return description_read(description, fd, size, &repair, error) &&
	       (!repair.dropped ||
		fail(error, EINVAL, "it is cut short; perfnet repair keeps what is whole of it"));
}

bool description_read_finished(struct description *description, int fd, u64 size, GError **error)
{
	struct file_header header = {};

	*description = (struct description) {};
	if (pread(fd, &header, sizeof(header), 0) < 0)
		return fail(error, errno, "%s", g_strerror(errno));
	if (header.magic != PERF_MAGIC)
		return fail(error, EINVAL, "it is not a perf.data file; name a recording with -i");
	if (header.size == PIPE_HEADER_SIZE)
		return read_stream(description, fd, size, error);

	description_init(description);
	description->data_start = header.data.offset;
	description->data_end = header.data.offset + header.data.size;
	if (size < sizeof(header) || !is_within(header.data, size) ||
	    !read_features(description, fd, size, header.features[0]))
		return is_cut_short(error);
	return read_events(description) ||
	       fail(error, EINVAL, "it describes no event; copy it again, or record again");
}
