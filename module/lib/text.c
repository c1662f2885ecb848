// SPDX-License-Identifier: GPL-2.0
#include "lib/text.h"

static int perfnet_hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	if ((c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F'))
		return (c | 0x20) - 'a' + 10;
	return -1;
}

bool perfnet_parse_hex(const char *text, size_t len, const char *skipped, u8 *bytes, size_t size)
{
	size_t i, digits = 0;

	for (i = 0; i < len; i++) {
		int value = perfnet_hex_digit(text[i]);

		if (text[i] && strchr(skipped, text[i]))
			continue;
		if (value < 0 || digits / 2 == size)
			return false;
		bytes[digits / 2] = digits % 2 ? bytes[digits / 2] | value : value << 4;
		digits++;
	}
	return digits / 2 == size;
}

bool perfnet_parse_key(const char *text, size_t len, u8 key[PERFNET_KEY_SIZE])
{
	size_t mark = len >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;

	return perfnet_parse_hex(text + mark, len - mark, " \t\r\n", key, PERFNET_KEY_SIZE);
}

/* UTF-8 spells the C1 controls, which terminals obey too, 0xc2 0x80..0x9f. */
static bool perfnet_is_c1_control(const u8 *text, size_t len, size_t i)
{
	return i + 1 < len && text[i] == 0xc2 && (text[i + 1] & 0xe0) == 0x80;
}

static bool perfnet_word_is_printable(const char *text)
{
	const u64 ones = ~0ULL / 0xff;
	u64 word;

	/* A byte below ' ' or above '~' leaves a top bit in one of the three. */
	memcpy(&word, text, sizeof(word));
	return !(((word - ones * ' ') | (word + ones) | word) & ones * 0x80);
}

bool perfnet_is_printable(const char *text, size_t len)
{
	size_t i = 0;

	if (len < sizeof(u64)) {
		while (i < len && text[i] >= ' ' && text[i] <= '~')
			i++;
		return i == len;
	}

	for (; i < len - sizeof(u64); i += sizeof(u64)) {
		if (!perfnet_word_is_printable(text + i))
			return false;
	}
	return perfnet_word_is_printable(text + len - sizeof(u64));
}

size_t perfnet_escape(char *to, size_t size, const char *text, size_t len)
{
	const u8 *bytes = (const u8 *)text;
	size_t i, used = 0;

	for (i = 0; i < len; i++) {
		bool control = bytes[i] < ' ' || bytes[i] == 0x7f ||
			       perfnet_is_c1_control(bytes, len, i) ||
			       (i && perfnet_is_c1_control(bytes, len, i - 1));

		if (used + (control ? 4 : 1) >= size)
			break;
		if (control)
			used += snprintf(to + used, 5, "\\x%02x", bytes[i]);
		else
			to[used++] = text[i];
	}
	to[used] = '\0';
	return used;
}

/* The reason is on the line before the one that quotes the definition. */
const char *perfnet_probe_reason(struct perfnet_buffer *log, const char *group)
{
	static const char lead[] = ": error: ";
	const char *line, *before = "", *reason = NULL;
	char *rest;

	perfnet_put_text(log, "");
	rest = log->error ? NULL : (char *)log->data;
	for (; (line = strsep(&rest, "\n")); before = line) {
		if (strstr(line, group))
			reason = strstr(before, lead);
	}
	return reason ? reason + strlen(lead) : NULL;
}

/* @line is "NAME:PASSWORD:UID:...", and ends at @end. */
static bool perfnet_user_line(const char *line, const char *end, const char *name, u32 *uid)
{
	const char *colon = memchr(line, ':', end - line), *at;
	u64 number = 0;

	if (!colon || (size_t)(colon - line) != strlen(name) ||
	    memcmp(line, name, colon - line) != 0)
		return false;
	colon = memchr(colon + 1, ':', end - colon - 1);
	if (!colon)
		return false;

	for (at = colon + 1; at < end && *at >= '0' && *at <= '9' && number < ~0U; at++)
		number = 10 * number + (*at - '0');
	*uid = number;
	return at > colon + 1 && at < end && *at == ':' && number < ~0U;
}

bool perfnet_find_user(const char *passwd, size_t len, const char *name, u32 *uid)
{
	size_t start = 0;

	while (start < len) {
		const char *end = memchr(passwd + start, '\n', len - start) ?: passwd + len;

		if (perfnet_user_line(passwd + start, end, name, uid))
			return true;
		start = end - passwd + 1;
	}
	return false;
}
