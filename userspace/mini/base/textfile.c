// SPDX-License-Identifier: GPL-2.0
#include "mini/base/textfile.h"

#define CHUNK	4096

static __printf(2, 0) int open_formatted(int flags, const char *fmt, va_list args)
{
	char path[PATH_MAX];

	if (vsnprintf(path, sizeof(path), fmt, args) >= (int)sizeof(path))
		return -ENAMETOOLONG;
	return or_errno(open(path, flags | O_CLOEXEC));
}

int file_open(int flags, const char *fmt, ...)
{
	va_list args;
	int fd;

	va_start(args, fmt);
	fd = open_formatted(flags, fmt, args);
	va_end(args);
	return fd;
}

static __printf(3, 0) int read_formatted(char *text, size_t size, const char *fmt, va_list args)
{
	scoped_fd fd = open_formatted(O_RDONLY, fmt, args);
	int len = fd < 0 ? fd : or_errno(read(fd, text, size - 1));

	text[MAX(len, 0)] = '\0';
	return len;
}

int file_text(char *text, size_t size, const char *fmt, ...)
{
	va_list args;
	int len;

	va_start(args, fmt);
	len = read_formatted(text, size, fmt, args);
	va_end(args);
	return len;
}

u64 file_number(const char *fmt, ...)
{
	char text[32];
	va_list args;

	va_start(args, fmt);
	read_formatted(text, sizeof(text), fmt, args);
	va_end(args);
	return strtoull(text, NULL, 0);
}

int file_read_all(int fd, struct perfnet_buffer *out)
{
	for (;;) {
		void *room = perfnet_reserve(out, CHUNK);
		long got = room ? or_errno(read(fd, room, CHUNK)) : out->error;

		if (got <= 0)
			return got;
		out->len += got;
	}
}

const char *text_field(const char *text, const char *key)
{
	size_t len = strlen(key);

	while (*text) {
		if (!strncmp(text, key, len) && text[len] == ':')
			return text + len + 1;
		text = strchrnul(text, '\n');
		text += !!*text;
	}
	return "";
}

void lines_init(struct lines *lines, int fd)
{
	lines->fd = fd;
	lines->error = MIN(fd, 0);
	lines->start = 0;
	lines->end = 0;
}

char *lines_next(struct lines *lines)
{
	bool too_long = false;

	while (lines->fd >= 0) {
		char *line = lines->bytes + lines->start;
		char *end = memchr(line, '\n', lines->end - lines->start);
		long got;

		if (end) {
			*end = '\0';
			lines->start = end + 1 - lines->bytes;
			if (!too_long)
				return line;
			too_long = false;
			continue;
		}

		/* No part of such a line is returned: its end is a name that anyone can choose. */
		too_long |= lines->end - lines->start == sizeof(lines->bytes);
		lines->end = too_long ? 0 : lines->end - lines->start;
		lines->start = 0;
		memmove(lines->bytes, line, lines->end);
		got = read(lines->fd, lines->bytes + lines->end, sizeof(lines->bytes) - lines->end);
		if (got <= 0) {
			lines->error = or_errno(got);
			break;
		}
		lines->end += got;
	}
	return NULL;
}

char *next_word(char **line)
{
	char *word = *line + strspn(*line, " \t");
	char *end = word + strcspn(word, " \t\n");

	*line = end + !!*end;
	*end = '\0';
	return word;
}
