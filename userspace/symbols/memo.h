/* SPDX-License-Identifier: GPL-2.0 */
/* What recordings have learnt of targets' files. It is one file in the cache, and may be lost. */
#ifndef PERFNET_SYMBOLS_MEMO_H
#define PERFNET_SYMBOLS_MEMO_H

#include "symbols/fingerprint.h"

/* A stamp stands for one file of one boot, for as long as it is not changed. */
struct fingerprint memo_fingerprint(const struct perfnet_build_id *stamp);
void memo_add_fingerprint(const struct perfnet_build_id *stamp, const struct fingerprint *print);

/* Whether different programs have been seen with this build-id. */
bool memo_is_shared(const struct perfnet_build_id *id);
void memo_set_shared(const struct perfnet_build_id *id);

void memo_save(void);

#endif
