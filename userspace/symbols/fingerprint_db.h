/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the fingerprints of targets' files, and which build-ids are shared, from one recording to
 * the next. It is one file in the cache, and may be lost.
 */
#ifndef PERFNET_SYMBOLS_FINGERPRINT_DB_H
#define PERFNET_SYMBOLS_FINGERPRINT_DB_H

#include "symbols/fingerprint.h"

/* A stamp is an id for one file in one boot of a target. It changes when the file does. */
struct fingerprint fingerprint_db_find(const struct perfnet_build_id *stamp);
void fingerprint_db_add(const struct perfnet_build_id *stamp, const struct fingerprint *print);

/* Whether different programs have been seen with this build-id. */
bool id_is_shared(const struct perfnet_build_id *id);
void id_set_shared(const struct perfnet_build_id *id);

void fingerprint_db_save(void);

#endif
