// SPDX-License-Identifier: GPL-2.0
#include "symbols/cache.h"
#include "symbols/fingerprint_db.h"

/* Change this name whenever struct entry or the recipe for a fingerprint changes. */
#define DB_NAME	".perfnet-memo-1"
#define MOST_ENTRIES	8192

struct entry {
	struct perfnet_build_id key;
	struct fingerprint fingerprint;
};

static GHashTable *by_key;
static GQueue by_age;
static bool changed;

static void add_entry(const struct entry *entry)
{
	struct entry *copy;

	if (g_hash_table_contains(by_key, &entry->key))
		return;

	copy = g_memdup2(entry, sizeof(*entry));
	g_hash_table_add(by_key, copy);
	g_queue_push_tail(&by_age, copy);
	if (by_age.length > MOST_ENTRIES)
		g_hash_table_remove(by_key, g_queue_pop_head(&by_age));
}

static void merge_file(void)
{
	g_autofree char *path = cache_path(DB_NAME);
	g_autofree char *bytes = NULL;
	gsize i, len = 0;

	by_key = by_key ?: g_hash_table_new_full(id_hash, id_equal, g_free, NULL);
	g_file_get_contents(path, &bytes, &len, NULL);
	for (i = 0; i < len / sizeof(struct entry); i++)
		add_entry((const struct entry *)bytes + i);
}

struct fingerprint fingerprint_db_find(const struct perfnet_build_id *stamp)
{
	const struct entry *entry;

	if (!by_key)
		merge_file();
	entry = g_hash_table_lookup(by_key, stamp);
	return entry ? entry->fingerprint : (struct fingerprint) {};
}

void fingerprint_db_add(const struct perfnet_build_id *stamp, const struct fingerprint *print)
{
	if (print->is_known && !fingerprint_db_find(stamp).is_known) {
		add_entry(&(struct entry){ *stamp, *print });
		changed = true;
	}
}

static struct perfnet_build_id key_of_shared(const struct perfnet_build_id *id)
{
	return id_derive("shared", id->bytes, id->size, 0);
}

bool id_is_shared(const struct perfnet_build_id *id)
{
	const struct perfnet_build_id key = key_of_shared(id);

	return fingerprint_db_find(&key).is_known;
}

void id_set_shared(const struct perfnet_build_id *id)
{
	const struct perfnet_build_id key = key_of_shared(id);

	fingerprint_db_add(&key, &(struct fingerprint){ .is_known = true });
}

void fingerprint_db_save(void)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_autofree char *path = cache_path(DB_NAME);

	if (!changed)
		return;

	/* Other recordings may have added to the file meanwhile. */
	merge_file();
	for (const GList *link = by_age.head; link; link = link->next)
		append(bytes, link->data, sizeof(struct entry));
	g_file_set_contents_full(path, (char *)bytes->data, bytes->len,
				 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
				 0644, NULL);
	changed = false;
}
