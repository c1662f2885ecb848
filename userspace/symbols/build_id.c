// SPDX-License-Identifier: GPL-2.0
#include "symbols/build_id.h"

struct perfnet_build_id id_from(const void *bytes, size_t size)
{
	struct perfnet_build_id id = {};

	if (size && size <= sizeof(id.bytes)) {
		id.size = size;
		memcpy(id.bytes, bytes, size);
	}
	return id;
}

/* Caches keep these ids, so the recipe must never change. */
struct perfnet_build_id id_derive(const char *kind, const void *facts, size_t len, u64 more)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	u8 digest[32];
	gsize size = sizeof(digest);

	more = htole64(more);
	g_checksum_update(sum, (const u8 *)kind, (gssize)strlen(kind) + 1);
	g_checksum_update(sum, facts, (gssize)len);
	g_checksum_update(sum, (const u8 *)&more, sizeof(more));
	g_checksum_get_digest(sum, digest, &size);
	return id_from(digest, PERFNET_BUILD_ID_SIZE);
}

bool id_suits_perf(const struct perfnet_build_id *id)
{
	static const u8 zeros[sizeof(id->bytes)];

	return !(id->size % sizeof(u32)) && memcmp(id->bytes, zeros, sizeof(zeros)) != 0;
}

char *id_text(const struct perfnet_build_id *id, char text[ID_TEXT_SIZE])
{
	*text = '\0';
	for (size_t i = 0; i < id->size; i++)
		snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
	return text;
}

guint id_hash(const void *id)
{
	guint hash;

	memcpy(&hash, ((const struct perfnet_build_id *)id)->bytes, sizeof(hash));
	return hash;
}

gboolean id_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct perfnet_build_id));
}
