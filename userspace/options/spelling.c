// SPDX-License-Identifier: GPL-2.0
#include "options/spelling.h"

#define MAX_LENGTH	64
#define MAX_HINTS	3
#define FAR		MAX_LENGTH

/* Counts the edits that turn @a into @b. Swapping two neighbours counts as one. */
static size_t edit_distance(const char *a, size_t rows, const char *b, size_t columns)
{
	unsigned char cost[MAX_LENGTH + 1][MAX_LENGTH + 1] = { };

	for (size_t i = 0; i <= rows; i++)
		cost[i][0] = i;
	for (size_t j = 0; j <= columns; j++)
		cost[0][j] = j;

	for (size_t i = 1; i <= rows; i++) {
		for (size_t j = 1; j <= columns; j++) {
			int differ = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
			int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

			best = MIN(best, cost[i - 1][j - 1] + differ);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

static size_t spelling_distance(const char *word, const char *name)
{
	size_t length = strlen(word), tolerance = length / 4 + 1, edits;

	if (length > MAX_LENGTH || strlen(name) > MAX_LENGTH)
		return FAR;

	edits = edit_distance(word, length, name, strlen(name));
	if (edits <= tolerance)
		return edits;
	/* A part of a name also matches, such as "switch" for sched_switch. */
	return length > 3 && strstr(name, word) ? tolerance + 1 : FAR;
}

char *spelling_hint(const char *word, const GPtrArray *names, const char *otherwise)
{
	const char *found[MAX_HINTS + 1] = { };
	size_t best = FAR, count = 0;
	g_autofree char *list = NULL;

	for (unsigned int i = 0; i < names->len; i++) {
		size_t distance = spelling_distance(word, names->pdata[i]);

		if (distance < best) {
			best = distance;
			count = 0;
			memset(found, 0, sizeof(found));
		}
		if (distance == best && distance != FAR && count < MAX_HINTS &&
		    !g_strv_contains(found, names->pdata[i]))
			found[count++] = names->pdata[i];
	}
	list = g_strjoinv(" or ", (char **)found);
	return count ? g_strdup_printf("did you mean %s?", list) : g_strdup(otherwise);
}
