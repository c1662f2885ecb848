/* SPDX-License-Identifier: GPL-2.0 */
/* Suggestions for a misspelt name. */
#ifndef PERFNET_OPTIONS_SPELLING_H
#define PERFNET_OPTIONS_SPELLING_H

#include <glib.h>

/* Returns "did you mean A or B?" from the strings in @names, or else a copy of @otherwise. */
char *spelling_hint(const char *word, const GPtrArray *names, const char *otherwise);

#endif
