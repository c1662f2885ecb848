/* SPDX-License-Identifier: GPL-2.0 */
/* Build-ids, real and derived. */
#ifndef PERFNET_SYMBOLS_BUILD_ID_H
#define PERFNET_SYMBOLS_BUILD_ID_H

#include "lib/buildid.h"
#include "util/io.h"

#define ID_TEXT_SIZE	(2 * PERFNET_BUILD_ID_SIZE + 1)

/* Returns an empty id if @size is too large. */
struct perfnet_build_id id_from(const void *bytes, size_t size);

/* Makes an id for something that has no build-id, or whose symbols depend on more than that. */
struct perfnet_build_id id_derive(const char *kind, const void *facts, size_t len, u64 more);

/* perf rounds the size of a build-id up to whole words, and ignores one that is all zeros. */
bool id_suits_perf(const struct perfnet_build_id *id);

char *id_text(const struct perfnet_build_id *id, char text[ID_TEXT_SIZE]);
guint id_hash(const void *id);
gboolean id_equal(const void *a, const void *b);

#endif
