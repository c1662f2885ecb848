// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <jansson.h>

#include "stat/place.h"
#include "stat/results.h"
#include "util/io.h"
#include "util/message.h"

#define VALUE_KEY	"counter-value"

struct reader {
	struct results *results;
	const char *path;
	unsigned int line;
	bool saw_intervals, saw_text;
	GError **error;
};

static void result_free(void *data)
{
	struct result *result = data;

	g_free(result->name);
	g_free(result->unit);
	g_free(result);
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static char *name_of(const json_t *object)
{
	g_autoptr(GString) name = g_string_new(text_of(object, "event"));
	const char *cgroup = text_of(object, "cgroup");

	if (cgroup && *cgroup)
		g_string_append_printf(name, " in %s", cgroup);
	for (enum aggregation kind = BY_CPU; kind <= BY_THREAD; kind++) {
		const char *place = text_of(object, place_kinds[kind].name);

		if (place)
			g_string_append_printf(name, " on %s %s", place_kinds[kind].name, place);
	}
	return escape(name->str);
}

static struct result *result_of(struct results *results, const json_t *object)
{
	g_autofree char *name = name_of(object);
	struct result *result = g_hash_table_lookup(results->by_name, name);

	if (!result) {
		result = g_new0(struct result, 1);
		result->name = g_steal_pointer(&name);
		result->unit = escape(text_of(object, "unit") ?: "");
		g_ptr_array_add(results->all, result);
		g_hash_table_insert(results->by_name, result->name, result);
	}
	return result;
}

static bool is_damaged(const struct reader *reader)
{
	return fail(reader->error, EINVAL,
		    "%s:%u has a count that cannot be read; have stat write the file itself, with -o, and perf with LC_ALL=C",
		    reader->path, reader->line);
}

static bool take_object(struct reader *reader, const json_t *object)
{
	const json_t *variance = json_object_get(object, "variance");
	const char *text = text_of(object, VALUE_KEY);
	struct result *result;
	double value;
	char *end;

	if (!text || !text_of(object, "event"))
		return is_damaged(reader);
	if (json_object_get(object, "interval")) {
		reader->saw_intervals = true;
		return true;
	}

	result = result_of(reader->results, object);
	result->error = json_is_number(variance) ? json_number_value(variance) : NAN;
	if (*text == '<')
		return true;

	value = g_ascii_strtod(text, &end);
	if (end == text || *end || !isfinite(value) || value < 0)
		return is_damaged(reader);
	series_add(&result->values, value);
	return true;
}

/* A command's output may be on lines of its own, or before the object if it lacks a newline. */
static bool take_line(struct reader *reader, const char *line, size_t len)
{
	const char *key = memmem(line, len, "\"" VALUE_KEY "\"", strlen(VALUE_KEY) + 2);
	const char *start = key;
	json_t *object = NULL;
	bool ok;

	reader->saw_text |= !!memmem(line, len, "counter stats for", strlen("counter stats for"));
	if (!key)
		return true;

	/* A thread's name comes before the key, and may be all braces. */
	for (int tries = PERFNET_NAME_SIZE; !object && start && tries; tries--) {
		start = memrchr(line, '{', start - line);
		object = start ? json_loadb(start, line + len - start, JSON_DISABLE_EOF_CHECK, NULL) :
				 NULL;
	}
	ok = object ? take_object(reader, object) : is_damaged(reader);
	json_decref(object);
	return ok;
}

/* It may be a pipe, as from a shell's <(...). */
static GByteArray *read_file(const char *path, GError **error)
{
	auto_fd fd = open(path, O_RDONLY | O_CLOEXEC);
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	u8 piece[1 << 16];
	ssize_t got = -1;

	while (fd >= 0 && bytes->len <= LARGEST_RESULTS && (got = read(fd, piece, sizeof(piece))) > 0)
		append(bytes, piece, got);
	if (got < 0)
		fail_errno(error, "cannot read %s", path);
	else if (got)
		fail(error, EFBIG, "%s is above the limit of 64 MiB; have stat write it alone, with -o",
		     path);
	return got ? NULL : g_steal_pointer(&bytes);
}

static bool explain_absence(const struct reader *reader, const GByteArray *bytes)
{
	const char *cause = "write it with stat -j -o FILE";

	if (!bytes->len)
		cause = "it is empty; stat prints to stderr, so write it with stat -j -o FILE";
	else if (bytes->len >= 2 && (!memcmp(bytes->data, "\xff\xfe", 2) ||
				     !memcmp(bytes->data, "\xfe\xff", 2)))
		cause = "it is in UTF-16; save it as UTF-8";
	else if (reader->saw_intervals)
		cause = "it has only intervals; run stat without -I, or add --summary";
	else if (reader->saw_text)
		cause = "it has stat's text; run stat with -j";
	return fail(reader->error, EINVAL, "%s has no totals of stat -j: %s", reader->path, cause);
}

bool results_read(struct results *results, const char *path, GError **error)
{
	struct reader reader = { .results = results, .path = path, .error = error };
	g_autoptr(GByteArray) bytes = read_file(path, error);
	size_t start = 0;

	results->all = g_ptr_array_new_with_free_func(result_free);
	results->by_name = g_hash_table_new(g_str_hash, g_str_equal);
	if (!bytes)
		return false;

	for (reader.line = 1; start < bytes->len;) {
		size_t end = start;

		while (end < bytes->len && bytes->data[end] != '\n' && bytes->data[end] != '\r')
			end++;
		if (!take_line(&reader, (const char *)bytes->data + start, end - start))
			return false;
		reader.line += end < bytes->len && bytes->data[end] == '\n';
		start = end + 1;
	}
	return results->all->len || explain_absence(&reader, bytes);
}

void results_clear(struct results *results)
{
	g_clear_pointer(&results->by_name, g_hash_table_unref);
	g_clear_pointer(&results->all, g_ptr_array_unref);
}

double result_spread(const struct result *result)
{
	return result->values.length > 1 ? series_error_percent(&result->values) : result->error;
}
