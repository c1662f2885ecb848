// SPDX-License-Identifier: GPL-2.0
/* perfnet compare. As diff(1) does, it exits with 1 for a finding and with 2 for trouble. */
#include "cli/commands.h"
#include "stat/results.h"
#include "util/message.h"

/* The counts have six decimals, and a change of exactly the threshold must pass. */
#define ROUNDING	1e-9

struct comparison {
	const struct options *options;
	struct results old, new;
	int name_width;
	unsigned int compared, grown, unmatched;
};

static char *format_count(const struct result *result)
{
	double mean = result->values.mean;

	return g_strdup_printf("%.*f", mean == floor(mean) && !*result->unit ? 0 : 2, mean);
}

static char *format_spread(const struct result *result)
{
	double spread = result_spread(result);

	return isnan(spread) ? g_strdup("one run") : g_strdup_printf("+-%.2f%%", spread);
}

static void print_change(struct comparison *comparison, const struct result *old,
			 const struct result *new)
{
	double before = old->values.mean, after = new->values.mean;
	double change = before == after ? 0 : 100 * (after - before) / before;
	bool has_grown = change > comparison->options->threshold + ROUNDING;
	g_autofree char *old_spread = format_spread(old);
	g_autofree char *new_spread = format_spread(new);
	g_autofree char *from = format_count(old);
	g_autofree char *to = format_count(new);

	if (!comparison->compared++)
		printf("%-*s %-4s %12s %8s %12s %8s %8s\n", comparison->name_width, "event", "unit",
		       "old", "spread", "new", "spread", "change");
	printf("%-*s %-4s %12s %8s %12s %8s %+7.2f%%%s\n", comparison->name_width, old->name,
	       old->unit, from, old_spread, to, new_spread, change,
	       has_grown ? "  regression" : "");
	comparison->grown += has_grown;
}

static void report_unmatched(struct comparison *comparison, const char *name, bool is_in_old,
			     const char *fate)
{
	fflush(stdout);
	message_warn("%s is counted in %s, but %s %s; run both with the same events", name,
		     comparison->options->args[!is_in_old], fate,
		     comparison->options->args[is_in_old]);
	comparison->unmatched++;
}

/* An event that neither run could count, such as cycles with no PMU, is no difference. */
static void compare_pair(struct comparison *comparison, const struct result *old,
			 const struct result *new)
{
	bool in_old = old && old->values.length, in_new = new && new->values.length;

	if (in_old && in_new && strcmp(old->unit, new->unit) != 0)
		report_unmatched(comparison, old->name, true, "has another unit in");
	else if (in_old && in_new)
		print_change(comparison, old, new);
	else if (in_old || in_new)
		report_unmatched(comparison, (in_old ? old : new)->name, in_old,
				 old && new ? "was not counted in" : "is missing from");
}

static int compare_all(struct comparison *comparison)
{
	const GPtrArray *old = comparison->old.all, *new = comparison->new.all;

	comparison->name_width = (int)strlen("event");
	for (unsigned int i = 0; i < old->len; i++)
		comparison->name_width = MAX(comparison->name_width,
					     (int)strlen(((struct result *)old->pdata[i])->name));

	for (unsigned int i = 0; i < old->len; i++) {
		const struct result *result = old->pdata[i];

		compare_pair(comparison, result,
			     g_hash_table_lookup(comparison->new.by_name, result->name));
	}
	for (unsigned int i = 0; i < new->len; i++) {
		const struct result *result = new->pdata[i];

		if (!g_hash_table_contains(comparison->old.by_name, result->name))
			compare_pair(comparison, NULL, result);
	}
	fflush(stdout);

	if (comparison->grown) {
		message_warn("%u of %u counts grew by more than %g%%", comparison->grown,
			     comparison->compared, comparison->options->threshold);
		return EXIT_FAILURE;
	}
	if (!comparison->compared)
		message_warn("no event is counted in both files; with no PMU, use -e task-clock");
	return comparison->compared && !comparison->unmatched ? EXIT_SUCCESS : EXIT_USAGE;
}

int cmd_compare(const struct options *options)
{
	struct comparison comparison = { .options = options };
	g_autoptr(GError) error = NULL;
	int status = EXIT_USAGE;

	if (results_read(&comparison.old, options->args[0], &error) &&
	    results_read(&comparison.new, options->args[1], &error))
		status = compare_all(&comparison);
	else
		error_report(error);
	results_clear(&comparison.old);
	results_clear(&comparison.new);
	return status;
}
