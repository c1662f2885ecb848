// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <jansson.h>

#include "stat/place.h"
#include "stat/results.h"
#include "util/io.h"
#include "util/message.h"

#define VALUE_KEY	"counter-value"
#define QUOTED_KEY	"\"" VALUE_KEY "\""
#define TEXT_HEADING	"counter stats for"

struct reader {
	struct results *results;
	const char *path;
	const char *text, *key;	/* the file, and the key of the count that is being read */
	bool saw_intervals;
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

/* Two filters, or two places of a probe, give different counts under one name. */
static bool may_share_name(const json_t *object)
{
	return g_regex_match_simple(":(?![ukhGHIpPSDeW]*$)", text_of(object, "event"), 0, 0);
}

/* Any other name that comes again is another run of the same event. */
static struct result *result_of(struct results *results, const json_t *object)
{
	g_autofree char *name = name_of(object);
	struct result *result = g_hash_table_lookup(results->by_name, name);

	if (result && may_share_name(object)) {
		g_free(name);
		name = g_strdup_printf("%s #%u", result->name, ++result->namesakes + 1);
		result = NULL;
	}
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
	unsigned int line = 1;

	for (const char *at = reader->text; at < reader->key; at++)
		line += *at == '\n';
	return fail(reader->error, EINVAL,
		    "%s:%u has a count that cannot be read; have stat write the file itself, with -o, and perf with LC_ALL=C",
		    reader->path, line);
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

/*
 * Takes the object that has @key, and returns its end. All around it may be a command's output.
 * A thread's name comes before the key, and may be all braces.
 */
static const char *take_around(struct reader *reader, const char *from, const char *key,
			       const char *end)
{
	const char *start = key;

	reader->key = key;
	for (int tries = PERFNET_NAME_SIZE; tries; tries--) {
		json_error_t parsed;
		json_t *object;
		bool ok;

		start = memrchr(from, '{', start - from);
		if (!start)
			break;
		object = json_loadb(start, end - start, JSON_DISABLE_EOF_CHECK, &parsed);
		if (object && start + parsed.position > key) {
			ok = take_object(reader, object);
			json_decref(object);
			return ok ? start + parsed.position : NULL;
		}
		json_decref(object);
	}
	is_damaged(reader);
	return NULL;
}

/* It may be a pipe, as from a shell's <(...). */
static GByteArray *read_file(const char *path, GError **error)
{
	auto_fd fd = open(path, O_RDONLY | O_CLOEXEC);
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	u8 piece[1 << 16];
	ssize_t got = -1;

	while (fd >= 0 && bytes->len <= LARGEST_RESULTS &&
	       (got = read(fd, piece, sizeof(piece))) > 0)
		append(bytes, piece, got);
	if (got < 0)
		fail_errno(error, "cannot read %s", path);
	else if (got)
		fail(error, EFBIG,
		     "%s is above the limit of 64 MiB; have stat write it alone, with -o", path);
	return got ? NULL : g_steal_pointer(&bytes);
}

static bool explain_absence(const struct reader *reader, size_t len)
{
	const char *cause = "write it with stat -j -o FILE";

	if (!len)
		cause = "it is empty; stat prints to stderr, so write it with stat -j -o FILE";
	else if (len >= 2 && (!memcmp(reader->text, "\xff\xfe", 2) ||
			      !memcmp(reader->text, "\xfe\xff", 2)))
		cause = "it is in UTF-16; save it as UTF-8";
	else if (reader->saw_intervals)
		cause = "it has only intervals; run stat without -I, or add --summary";
	else if (memmem(reader->text, len, TEXT_HEADING, strlen(TEXT_HEADING)))
		cause = "it has stat's text; run stat with -j";
	return fail(reader->error, EINVAL, "%s has no totals of stat -j: %s", reader->path, cause);
}

bool results_read(struct results *results, const char *path, GError **error)
{
	struct reader reader = { .results = results, .path = path, .error = error };
	g_autoptr(GByteArray) bytes = read_file(path, error);
	const char *next, *key, *end;

	results->all = g_ptr_array_new_with_free_func(result_free);
	results->by_name = g_hash_table_new(g_str_hash, g_str_equal);
	if (!bytes)
		return false;

	reader.text = (const char *)bytes->data ?: "";
	end = reader.text + bytes->len;
	next = reader.text;
	while ((key = memmem(next, end - next, QUOTED_KEY, strlen(QUOTED_KEY)))) {
		next = take_around(&reader, next, key, end);
		if (!next)
			return false;
	}
	return results->all->len || explain_absence(&reader, bytes->len);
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
