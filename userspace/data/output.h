/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where records go. A file is in pipe format while it grows, since perf reads
 * that wherever it is cut, and becomes seekable at the end.
 */
#ifndef PERFNET_DATA_OUTPUT_H
#define PERFNET_DATA_OUTPUT_H

#include "data/convert.h"

struct output {
	char *path;
	int fd;
	unsigned int number;	/* counts the files of a recording */
	bool is_pipe;
	bool reader_quit;
	int error;		/* sticky; output_sync() reports it */
	u64 unwritten;		/* samples that came after a failed write */
	u64 size;		/* of the whole records that are written */
	GByteArray *pending;
	struct packer *packer;	/* NULL unless records are compressed */
	struct writer *writer;	/* made when first needed */
	GByteArray *build_ids;	/* for the seekable file's header */
};

bool output_path_is_pipe(const char *path);

/* Fails as output_create() would, without touching anything. */
bool output_check(const char *path, GError **error);

/* An existing file becomes PATH.old. */
struct output *output_create(const char *path, GError **error);

/* Takes whole records only. */
void output_write(struct output *output, const void *records, size_t len);

/* For perf's own records, some of which have bytes after them. */
void output_write_description(struct output *output, const GByteArray *description);

/* All records that are written from now on get compressed. */
void output_compress(struct output *output, int level);
bool output_sync(struct output *output, GError **error);

/*
 * May return early. Until output_wait(), another thread reads @records, and
 * owns ->size, ->error, ->unwritten and ->reader_quit.
 */
void output_write_behind(struct output *output, const void *records, size_t len);
void output_wait(struct output *output);

/* Notices a reader that has gone while there is nothing to write. */
bool reader_has_quit(int fd);

/*
 * Replaces a file's records, which must be synced, by those that @rewrite writes
 * to @to. It takes room for both; after a failure the file is as it was.
 */
struct scanner;
typedef bool rewrite_fn(void *data, struct scanner *from, struct output *to);
bool output_rewrite(struct output *output, rewrite_fn *rewrite, void *data, GError **error);

bool output_finish(struct output *output, const struct contents *contents, GError **error);
void output_free(struct output *output);

#endif
