/* SPDX-License-Identifier: GPL-2.0 */
/* Reading what the kernel offers as text. */
#ifndef PERFNET_MINI_BASE_TEXTFILE_H
#define PERFNET_MINI_BASE_TEXTFILE_H

#include "mini/base/base.h"

/* Returns a descriptor. */
__printf(2, 3) int file_open(int flags, const char *fmt, ...);

/* Reads the start of a file, adds a NUL, and returns the length. */
__printf(3, 4) int file_text(char *text, size_t size, const char *fmt, ...);

/* The number that a file starts with, or 0. */
__printf(1, 2) u64 file_number(const char *fmt, ...);

/* Appends all that is left of the file. */
int file_read_all(int fd, struct perfnet_buffer *out);

/* What follows "@key:" at the start of a line, or "". */
const char *text_field(const char *text, const char *key);

struct lines {
	int fd;		/* or a negative errno, which gives no lines */
	int error;
	size_t start, end;
	char bytes[4 * PATH_MAX + 256];
};

void lines_init(struct lines *lines, int fd);

/* Without its newline, and valid until the next call. NULL at the end, or with ->error set. */
char *lines_next(struct lines *lines);

/* Cuts the next word off @line. */
char *next_word(char **line);

#endif
