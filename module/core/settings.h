/* SPDX-License-Identifier: GPL-2.0 */
/* The parameters that the core acts on. The module's can change while sessions run. */
#ifndef PERFNET_CORE_SETTINGS_H
#define PERFNET_CORE_SETTINGS_H

#include "core/env.h"

/* How long a target waits for a greeting, and for any progress while it starts or ends. */
#define PERFNET_PATIENCE_MS		5000

/* The limit for one such wait as a whole, whatever progress the host makes. */
#define PERFNET_MAX_PATIENCE_MS		120000

/* At the end, the time that a slow link takes comes on top of that, up to this total. */
#define PERFNET_LONGEST_END_MS		3600000

extern bool perfnet_allow_exec;

/* The target is on its way out, so no recording may begin. Hosts may still resume. */
extern bool perfnet_shutting_down;

u32 perfnet_patience_ms(void);
u32 perfnet_silence_ms(void);

/* These take the text of patience_ms= and silence_ms=, and log why they refuse it. */
int perfnet_set_patience(const char *value);
int perfnet_set_silence(const char *value);

/* The shared key. NULL removes it. */
void perfnet_set_key(const u8 *key);

/* False if there is none. The caller wipes its copy. @key may be NULL. */
bool perfnet_get_key(u8 *key);

#endif
