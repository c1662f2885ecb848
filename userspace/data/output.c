// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "compat/perf_abi.h"
#include "data/convert.h"
#include "data/output.h"
#include "data/packer.h"
#include "data/scanner.h"
#include "data/writer.h"
#include "util/message.h"

/* Shorter runs are gathered, and longer ones are written from where they lie. */
#define SHORT_RUN	(16 << 10)
#define MOST_PENDING	(128 << 10)

static bool is_stdout(const char *path)
{
	return !strcmp(path, "-");
}

bool output_path_is_pipe(const char *path)
{
	struct stat status;

	return is_stdout(path) || (!stat(path, &status) && !S_ISREG(status.st_mode));
}

static bool cannot_write(const char *path, GError **error)
{
	return fail(error, errno, "cannot write %s: %s; choose another place with -o", path,
		    g_strerror(errno));
}

bool output_check(const char *path, GError **error)
{
	g_autofree char *probe = g_strconcat(path, ".XXXXXX", NULL);
	auto_fd fd = -1;

	if (is_stdout(path))
		return !isatty(STDOUT_FILENO) ||
		       fail(error, ERROR_USAGE,
			    "-o - writes binary data; pipe it to perf script -i -");

	errno = *path ? EISDIR : ENOENT;
	if (!*path || g_file_test(path, G_FILE_TEST_IS_DIR))
		return cannot_write(path, error);
	if (output_path_is_pipe(path))
		return !access(path, W_OK) || cannot_write(path, error);

	fd = g_mkstemp(probe);
	if (fd < 0)
		return cannot_write(path, error);
	unlink(probe);
	return true;
}

/* --serve reserves a name by making an empty, private file. */
static bool is_empty_and_private(const struct stat *status)
{
	return !status->st_size && status->st_nlink == 1 && status->st_uid == geteuid() &&
	       !(status->st_mode & 077);
}

/* Profiles hold other people's stacks, so the file is private, as perf's is. */
static int create_file(const char *path)
{
	g_autofree char *old = g_strconcat(path, ".old", NULL);
	int fd, create = O_CREAT | O_EXCL;
	struct stat status;

	/* An empty file must not replace an earlier PATH.old. */
	if (!lstat(path, &status)) {
		if (is_empty_and_private(&status))
			create = 0;
		else if (status.st_size ? rename(path, old) : unlink(path))
			return -1;
	}

	/* The lock keeps "perfnet repair" off a file that is still growing. */
	fd = open(path, O_RDWR | create | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd >= 0)
		flock(fd, LOCK_EX | LOCK_NB);
	return fd;
}

struct output *output_create(const char *path, GError **error)
{
	bool is_pipe = output_path_is_pipe(path);
	struct output *output;
	int fd;

	if (is_stdout(path))
		fd = dup(STDOUT_FILENO);
	else
		fd = is_pipe ? open(path, O_WRONLY | O_CLOEXEC) : create_file(path);
	if (fd < 0) {
		cannot_write(path, error);
		return NULL;
	}

	output = g_new0(struct output, 1);
	output->path = g_strdup(path);
	output->fd = fd;
	output->is_pipe = is_pipe;
	output->pending = g_byte_array_new();
	output->build_ids = g_byte_array_new();
	return output;
}

/* When a full disk cuts a write short, its whole records stay, and the rest are counted. */
static void keep_whole_records(struct output *output, const u8 *records, size_t len)
{
	u64 room = MAX(lseek(output->fd, 0, SEEK_CUR), 0) - output->size;
	struct perf_event_header header;
	size_t at;

	/* The first write holds the preamble, which cannot be read as records. */
	for (at = 0; output->size && at < len; at += header.size) {
		memcpy(&header, records + at, sizeof(header));
		if (!output->error && at + header.size <= room)
			output->size += header.size;
		else
			output->unwritten += header.type == PERF_RECORD_SAMPLE;
	}
	if (ftruncate(output->fd, (off_t)output->size))
		message_warn("the last record of %s is torn", output->path);
}

static void write_plain(struct output *output, const void *records, size_t len)
{
	int error = output->error;

	if (output->reader_quit)
		return;
	if (!error && write_all(output->fd, records, len)) {
		output->size += len;
		return;
	}

	error = error ?: errno;
	if (!output->is_pipe)
		keep_whole_records(output, records, len);
	if (error == EPIPE)
		output->reader_quit = true;
	else
		output->error = error;
}

static u64 count_samples(const u8 *records, size_t len)
{
	struct perf_event_header header;
	u64 count = 0;

	for (size_t at = 0; at < len; at += header.size) {
		memcpy(&header, records + at, sizeof(header));
		count += header.type == PERF_RECORD_SAMPLE;
	}
	return count;
}

static void write_packed(struct output *output, const u8 *records, size_t len)
{
	for (size_t taken; len; records += taken, len -= taken) {
		const struct perf_event_header *packed = packer_pack(output->packer, records, len,
								     &taken);

		write_plain(output, packed ?: (const void *)records, packed ? packed->size : taken);
		if (packed && output->error && !output->is_pipe)
			output->unwritten += count_samples(records, taken);
	}
}

static void write_now(void *data, const void *records, size_t len)
{
	struct output *output = data;

	if (output->packer)
		write_packed(output, records, len);
	else
		write_plain(output, records, len);
}

void output_wait(struct output *output)
{
	writer_wait(output->writer);
}

static void write_pending(struct output *output)
{
	output_wait(output);
	write_now(output, output->pending->data, output->pending->len);
	g_byte_array_set_size(output->pending, 0);
}

void output_write(struct output *output, const void *records, size_t len)
{
	/* zstd does better with more. */
	bool is_long = len >= (output->packer ? LARGEST_BLOCK : SHORT_RUN);

	if (is_long || output->pending->len >= (output->packer ? LARGEST_BLOCK : MOST_PENDING))
		write_pending(output);
	if (is_long)
		write_now(output, records, len);
	else
		append(output->pending, records, len);
}

void output_write_description(struct output *output, const GByteArray *description)
{
	write_pending(output);
	write_plain(output, description->data, description->len);
}

void output_compress(struct output *output, int level)
{
	write_pending(output);
	output->packer = packer_new(level);
}

void output_write_behind(struct output *output, const void *records, size_t len)
{
	/* A reader can stall a write for good, and signals reach this thread alone. */
	if (output->is_pipe || output->packer) {
		output_write(output, records, len);
		return;
	}
	if (output->pending->len)
		write_pending(output);
	if (!output->writer)
		output->writer = writer_new(write_now, output);
	writer_add(output->writer, records, len);
}

bool output_sync(struct output *output, GError **error)
{
	write_pending(output);
	return !output->error ||
	       fail(error, output->error, "cannot write %s: %s", output->path,
		    g_strerror(output->error));
}

bool reader_has_quit(int fd)
{
	struct pollfd poller = { .fd = fd };

	return poll(&poller, 1, 0) > 0;
}

/* Copies all up to the first map, which is the first of the recording's own records. */
static bool copy_preamble(struct scanner *scanner, struct output *to)
{
	const struct perf_event_header *record;
	g_autofree u8 *bytes = NULL;
	size_t len;

	while ((record = scanner_peek(scanner)) && record->type >= RECORD_ATTR &&
	       record->type != RECORD_COMPRESSED)
		scanner_next(scanner);

	len = MIN(scanner->offset, scanner->end);
	bytes = g_malloc(len);
	if (pread(scanner->fd, bytes, len, 0) != (ssize_t)len)
		return false;
	output_write(to, bytes, len);
	return output_sync(to, NULL);
}

bool output_rewrite(struct output *output, rewrite_fn *rewrite, void *data, GError **error)
{
	auto_scanner scanner = scanner_open(output->fd, PIPE_HEADER_SIZE, output->size);
	g_autofree char *path = g_strconcat(output->path, ".XXXXXX", NULL);
	g_autoptr(GByteArray) pending = g_byte_array_new();
	struct output copy = { .path = path, .pending = pending };
	bool ok;

	copy.fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
	if (copy.fd < 0)
		return fail_errno(error, "cannot write %s", path);

	flock(copy.fd, LOCK_EX | LOCK_NB);
	ok = copy_preamble(&scanner, &copy);
	copy.packer = output->packer;
	ok = ok && rewrite(data, &scanner, &copy);
	ok = output_sync(&copy, error) &&
	     (ok || fail(error, EIO, "cannot read %s again", output->path)) &&
	     (!rename(path, output->path) || fail_errno(error, "cannot rename %s", path));
	if (!ok) {
		unlink(path);
		close(copy.fd);
		return false;
	}

	close(output->fd);
	output->fd = copy.fd;
	output->size = copy.size;
	return true;
}

bool output_finish(struct output *output, const struct contents *contents, GError **error)
{
	struct contents all = *contents;

	write_pending(output);
	if (output->packer)
		all.compression_ratio = packer_ratio(output->packer);
	if (output->is_pipe ||
	    convert_to_seekable(output->fd, output->size, output->build_ids, &all, error))
		return true;

	g_prefix_error(error, "cannot finish %s: ", output->path);
	return false;
}

void output_free(struct output *output)
{
	if (!output)
		return;

	writer_free(output->writer);
	packer_free(output->packer);
	close(output->fd);
	g_byte_array_unref(output->pending);
	g_byte_array_unref(output->build_ids);
	g_free(output->path);
	g_free(output);
}
