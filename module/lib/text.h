/* SPDX-License-Identifier: GPL-2.0 */
/* Text as people type it. */
#ifndef PERFNET_LIB_TEXT_H
#define PERFNET_LIB_TEXT_H

#include "lib/buffer.h"

#define PERFNET_KEYFILE_MAX	1024

/* Exactly @size bytes as hex digits, with any of the characters in @skipped among them. */
bool perfnet_parse_hex(const char *text, size_t len, const char *skipped, u8 *bytes, size_t size);

/* 64 hex digits in either case, with any white space and byte-order mark. */
bool perfnet_parse_key(const char *text, size_t len, u8 key[PERFNET_KEY_SIZE]);

/* Whether @text has only ASCII that is no control character. */
bool perfnet_is_printable(const char *text, size_t len);

/*
 * Copies @len bytes with control characters as \xNN, and a NUL. Stops early
 * when @size, which is not 0, is used up. Returns the length.
 */
size_t perfnet_escape(char *to, size_t size, const char *text, size_t len);

/*
 * Why the kernel last refused a probe of @group, or NULL. @log holds tracefs's
 * error_log, and is split into lines in place.
 */
const char *perfnet_probe_reason(struct perfnet_buffer *log, const char *group);

/* Looks @name up in @len bytes of a passwd file. */
bool perfnet_find_user(const char *passwd, size_t len, const char *name, u32 *uid);

#endif
