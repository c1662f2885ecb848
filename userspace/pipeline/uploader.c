// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "lib/unwind_table.h"
#include "measure/walk.h"
#include "pipeline/uploader.h"
#include "util/message.h"

/* An ack waits behind the pieces that are on their way, and the link keeps those to 48 KiB. */
#define PIECE		(24 << 10)
#define PIECES_AT_ONCE	8

/* A file can go with its process before it is held. The next process may last longer. */
#define MOST_TRIES	3

struct upload {
	u32 number;
	struct file *file;	/* a reference, or NULL */
	GBytes *bytes;		/* NULL until the table is there */
	size_t sent;
};

struct uploader {
	struct files *files;
	struct tables *tables;
	GPtrArray *uploads;
	GHashTable *tries;	/* by number */
	u64 next_question;
	bool has_warned;
};

struct uploader *uploader_new(struct files *files, struct tables *tables)
{
	struct uploader *uploader = g_new0(struct uploader, 1);

	uploader->files = files;
	uploader->tables = tables;
	uploader->uploads = g_ptr_array_new();
	uploader->tries = g_hash_table_new(NULL, NULL);
	return uploader;
}

static void end_upload(struct uploader *uploader, struct upload *upload)
{
	g_ptr_array_remove(uploader->uploads, upload);
	file_put(uploader->files, upload->file);
	g_bytes_unref(upload->bytes);
	g_free(upload);
}

void uploader_free(struct uploader *uploader)
{
	if (!uploader)
		return;

	while (uploader->uploads->len)
		end_upload(uploader, uploader->uploads->pdata[0]);
	g_ptr_array_unref(uploader->uploads);
	g_hash_table_unref(uploader->tries);
	g_free(uploader);
}

bool uploader_is_busy(const struct uploader *uploader)
{
	return uploader->uploads->len;
}

static bool is_under_way(const struct uploader *uploader, u32 number)
{
	for (guint i = 0; i < uploader->uploads->len; i++) {
		if (((const struct upload *)uploader->uploads->pdata[i])->number == number)
			return true;
	}
	return false;
}

static bool take_wanted(struct uploader *uploader, struct perfnet_reader *in, u64 time)
{
	u32 number = perfnet_get_le64(in);
	g_autofree struct perfnet_mmap2_record *map = NULL;
	struct perf_event_header header = {};
	struct perfnet_reader ahead = *in;
	struct upload *upload;
	const void *record;

	perfnet_get(&ahead, &header, sizeof(header));
	record = perfnet_take(in, header.size);
	if (in->failed || header.type != PERF_RECORD_MMAP2 || header.size < sizeof(*map))
		return false;
	map = g_memdup2(record, header.size);
	if (!task_record_is_whole(&map->header, header.size))
		return false;
	if (is_under_way(uploader, number))
		return true;

	upload = g_new0(struct upload, 1);
	upload->number = number;
	upload->file = files_for_map(uploader->files, map, time);
	g_ptr_array_add(uploader->uploads, upload);
	return true;
}

/* The flag stays set while a table is being made, so then the question is not asked so often. */
static bool ask_what_is_wanted(struct uploader *uploader, u64 time, GError **error)
{
	struct link *link = uploader->files->target->link;
	g_autoptr(GByteArray) reply = NULL;
	struct perfnet_reader in;

	if (!(link_state(link)->flags & PERFNET_STATE_TABLES) ||
	    (uploader->uploads->len && now_ns() < uploader->next_question))
		return true;

	reply = link_call(link, PERFNET_WANTED, NULL, 0, error);
	if (!reply)
		return false;
	uploader->next_question = now_ns() + 200 * NS_PER_MS;

	for (in = reader_of(reply); in.left; ) {
		if (!take_wanted(uploader, &in, time))
			return fail(error, EPROTO,
				    "the target broke the protocol: a map is malformed");
	}
	return files_hold(uploader->files, error);
}

/* NULL while the table is pending, and empty if the module is to ask again. */
static GBytes *bytes_for(struct uploader *uploader, const struct upload *upload)
{
	static const struct perfnet_uniform_table by_frames = PERFNET_UNIFORM_TABLE(FRAME);
	static const struct perfnet_unwind_table no_rows;
	struct file *file = upload->file ? upload->file->same_as ?: upload->file : NULL;
	void *key = GUINT_TO_POINTER(upload->number);
	guint tries = GPOINTER_TO_UINT(g_hash_table_lookup(uploader->tries, key)) + 1;
	const struct table *table;

	if (file && file_is_generated(file))
		return g_bytes_new_static(&by_frames, PERFNET_TABLE_SIZE(1, 1));

	table = file ? tables_get(uploader->tables, file) : NULL;
	if (table && (table->is_pending || table->bytes))
		return table->bytes ? g_bytes_ref(table->bytes) : NULL;

	g_hash_table_insert(uploader->tries, key, GUINT_TO_POINTER(tries));
	return g_bytes_new_static(&no_rows, tries < MOST_TRIES ? 0 : sizeof(no_rows));
}

static struct call *next_piece(struct upload *upload)
{
	gsize size;
	const u8 *bytes = g_bytes_get_data(upload->bytes, &size);
	const struct perfnet_table_piece piece = {
		.number = htole32(upload->number),
		.size = htole32(size),
		.offset = htole32(upload->sent),
	};
	struct call *call = call_new(PERFNET_TABLE, &piece, sizeof(piece));
	size_t len = MIN(PIECE, size - upload->sent);

	if (len)
		append(call->request, bytes + upload->sent, len);
	upload->sent += len;
	return call;
}

static void tell_of_refusal(struct uploader *uploader, const char *name, const GError *refusal)
{
	if (!uploader->has_warned)
		message_info("the unwind table of %s stays on the host, so its samples take more bytes: %s",
			     name, refusal->message);
	uploader->has_warned = true;
}

static bool send_pieces(struct uploader *uploader, struct upload *upload, GError **error)
{
	g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(call_free);
	g_autofree char *name = escape(upload->file ? upload->file->name : "a file");
	size_t size = g_bytes_get_size(upload->bytes);

	do {
		g_ptr_array_add(calls, next_piece(upload));
	} while (upload->sent < size && calls->len < PIECES_AT_ONCE);
	if (!link_call_all(uploader->files->target->link, calls, error))
		return false;

	for (guint i = 0; i < calls->len; i++) {
		const struct call *call = calls->pdata[i];

		if (call->refusal) {
			tell_of_refusal(uploader, name, call->refusal);
			end_upload(uploader, upload);
			return true;
		}
	}
	if (upload->sent == size) {
		message_debug("sent the unwind table of %s (%zu bytes)", name, size);
		end_upload(uploader, upload);
	}
	return true;
}

bool uploader_step(struct uploader *uploader, u64 time, GError **error)
{
	struct upload *smallest = NULL;

	if (!ask_what_is_wanted(uploader, time, error))
		return false;

	for (guint i = 0; i < uploader->uploads->len; i++) {
		struct upload *upload = uploader->uploads->pdata[i];

		upload->bytes = upload->bytes ?: bytes_for(uploader, upload);
		if (upload->bytes && (!smallest || g_bytes_get_size(upload->bytes) <
						   g_bytes_get_size(smallest->bytes)))
			smallest = upload;
	}
	return !smallest || send_pieces(uploader, smallest, error);
}
