// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <perfnet/wire.h>
#include <time.h>

#include "compat/perf_abi.h"
#include "options/value.h"

#define BRANCH_PRIVILEGES	PERF_SAMPLE_BRANCH_PLM_ALL
/* Older headers lack this bit, and newer ones have it in an enum, which #ifdef cannot see. */
#define BRANCH_PRIV_SAVE	(1U << 18)

struct keyword {
	const char *name;
	uint64_t value;
};

static const struct keyword size_units[] = {
	{ "B", 1 }, { "K", 1 << 10 }, { "M", 1 << 20 }, { "G", 1 << 30 }, { }
};

static const struct keyword time_units[] = {
	{ "s", 1 }, { "m", 60 }, { "h", 3600 }, { "d", 86400 }, { }
};

static const struct keyword branch_filters[] = {
	{ "u",		PERF_SAMPLE_BRANCH_USER },
	{ "k",		PERF_SAMPLE_BRANCH_KERNEL },
	{ "hv",		PERF_SAMPLE_BRANCH_HV },
	{ "any",	PERF_SAMPLE_BRANCH_ANY },
	{ "any_call",	PERF_SAMPLE_BRANCH_ANY_CALL },
	{ "any_ret",	PERF_SAMPLE_BRANCH_ANY_RETURN },
	{ "call",	PERF_SAMPLE_BRANCH_CALL },
	{ "cond",	PERF_SAMPLE_BRANCH_COND },
	{ "ind_call",	PERF_SAMPLE_BRANCH_IND_CALL },
	{ "ind_jmp",	PERF_SAMPLE_BRANCH_IND_JUMP },
	{ "abort_tx",	PERF_SAMPLE_BRANCH_ABORT_TX },
	{ "in_tx",	PERF_SAMPLE_BRANCH_IN_TX },
	{ "no_tx",	PERF_SAMPLE_BRANCH_NO_TX },
	{ "stack",	PERF_SAMPLE_BRANCH_CALL_STACK },
	{ "no_flags",	PERF_SAMPLE_BRANCH_NO_FLAGS },
	{ "no_cycles",	PERF_SAMPLE_BRANCH_NO_CYCLES },
	{ "save_type",	PERF_SAMPLE_BRANCH_TYPE_SAVE },
	{ "hw_index",	PERF_SAMPLE_BRANCH_HW_INDEX },
	{ "priv",	BRANCH_PRIV_SAVE },
	{ }
};

static const struct keyword clocks[] = {
	{ "monotonic", CLOCK_MONOTONIC },		{ "mono", CLOCK_MONOTONIC },
	{ "monotonic_raw", CLOCK_MONOTONIC_RAW },	{ "raw", CLOCK_MONOTONIC_RAW },
	{ "realtime", CLOCK_REALTIME },			{ "real", CLOCK_REALTIME },
	{ "boottime", CLOCK_BOOTTIME },			{ "boot", CLOCK_BOOTTIME },
	{ "tai", CLOCK_TAI },
	{ }
};

static const struct keyword *find_keyword(const struct keyword *table, const char *name)
{
	for (; table->name; table++)
		if (!g_ascii_strcasecmp(table->name, name))
			return table;
	return NULL;
}

static bool fail_keyword(const struct keyword *table, GError **error)
{
	g_autoptr(GString) names = g_string_new(table->name);

	while ((++table)->name)
		g_string_append_printf(names, ", %s", table->name);
	return fail(error, ERROR_USAGE, "choose from %s", names->str);
}

bool value_number(const char *text, uint64_t *number)
{
	bool hex = !g_ascii_strncasecmp(text, "0x", 2);

	return g_ascii_string_to_unsigned(hex ? text + 2 : text, hex ? 16 : 10, 0, UINT64_MAX,
					  number, NULL);
}

bool value_range(const char *text, uint64_t min, uint64_t max, uint64_t *number, GError **error)
{
	if (value_number(text, number) && *number >= min && *number <= max)
		return true;
	return fail(error, ERROR_USAGE, "give a number from %" PRIu64 " to %" PRIu64, min, max);
}

/* Case matters here: 1m is a minute, and 1M a megabyte. */
static bool parse_with_unit(const char *text, const struct keyword *units, uint64_t *result)
{
	size_t len = strspn(text, "0123456789");
	g_autofree char *digits = g_strndup(text, len);
	const struct keyword *unit = find_keyword(units, text + len);
	uint64_t number;

	return unit && g_str_equal(unit->name, text + len) && value_number(digits, &number) &&
	       number && g_uint64_checked_mul(result, number, unit->value);
}

bool value_size(const char *text, uint64_t *bytes)
{
	return parse_with_unit(text, size_units, bytes);
}

bool value_time(const char *text, uint64_t *seconds)
{
	return parse_with_unit(text, time_units, seconds) && *seconds <= UINT32_MAX;
}

bool value_callgraph(const char *text, struct callgraph_choice *choice, GError **error)
{
	const char *comma = strchr(text, ',');
	g_autofree char *mode = g_strndup(text, strcspn(text, ","));
	uint64_t number = 0;

	*choice = (struct callgraph_choice){ };
	if (g_str_equal(mode, "fp")) {
		if (comma && !value_range(comma + 1, 1, UINT16_MAX, &number, error))
			return false;
		choice->mode = CALLGRAPH_FP;
		choice->max_stack = number;
	} else if (g_str_equal(mode, "dwarf")) {
		if (comma && !value_range(comma + 1, 1, MAX_STACK_SIZE, &number, error))
			return false;
		choice->mode = CALLGRAPH_DWARF;
		choice->stack_size = comma ? (number + 7) & ~7U : DEFAULT_STACK_SIZE;
	} else if (g_str_equal(mode, "unwind")) {
		if (comma && !value_range(comma + 1, 1, PERFNET_UNWIND_MAX_DEPTH, &number, error))
			return false;
		choice->mode = CALLGRAPH_UNWIND;
		choice->max_stack = comma ? number : DEFAULT_UNWIND_DEPTH;
		choice->stack_size = UNWIND_STACK_SIZE;
	} else if (g_str_equal(text, "lbr")) {
		choice->mode = CALLGRAPH_LBR;
	} else {
		return fail(error, ERROR_USAGE,
			    "choose from fp[,DEPTH], unwind[,DEPTH], dwarf[,BYTES] and lbr");
	}
	return true;
}

bool value_branches(const char *text, uint64_t *type, GError **error)
{
	g_auto(GStrv) names = g_strsplit(text, ",", -1);

	if (!*names)
		return fail_keyword(branch_filters, error);

	for (char **name = names; *name; name++) {
		const struct keyword *filter = find_keyword(branch_filters, g_strstrip(*name));

		if (!filter)
			return fail_keyword(branch_filters, error);
		*type |= filter->value;
	}
	if (!(*type & ~(uint64_t)BRANCH_PRIVILEGES))
		*type |= PERF_SAMPLE_BRANCH_ANY;
	return true;
}

bool value_clock(const char *text, int *clockid, GError **error)
{
	uint64_t number;
	bool numeric = value_number(text, &number);

	if (!g_ascii_strncasecmp(text, "CLOCK_", strlen("CLOCK_")))
		text += strlen("CLOCK_");

	for (const struct keyword *clock = clocks; clock->name; clock++) {
		if (numeric ? clock->value == number : !g_ascii_strcasecmp(clock->name, text)) {
			*clockid = (int)clock->value;
			return true;
		}
	}
	return fail_keyword(clocks, error);
}

static int compare_ids(const void *a, const void *b)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

	return (left > right) - (left < right);
}

static void sort_unique(GArray *array)
{
	unsigned int kept = 0;

	g_array_sort(array, compare_ids);
	for (unsigned int i = 0; i < array->len; i++) {
		uint32_t id = g_array_index(array, uint32_t, i);

		if (!kept || id != g_array_index(array, uint32_t, kept - 1))
			g_array_index(array, uint32_t, kept++) = id;
	}
	g_array_set_size(array, kept);
}

static bool mark_cpus(char *range, bool *chosen, GError **error)
{
	char *dash = strchr(range, '-');
	uint64_t first, last;

	if (dash)
		*dash = '\0';
	if (!value_number(range, &first) || !value_number(dash ? dash + 1 : range, &last) ||
	    first > last)
		return fail(error, ERROR_USAGE, "give a list of CPUs such as 0,2-3");
	if (last >= PERFNET_MAX_CPUS)
		return fail(error, ERROR_USAGE, "the limit is %d CPUs, numbered from 0",
			    PERFNET_MAX_CPUS);

	memset(chosen + first, true, last - first + 1);
	return true;
}

bool value_cpus(const char *text, GArray *cpus, GError **error)
{
	g_auto(GStrv) ranges = g_strsplit(text, ",", PERFNET_MAX_CPUS + 1);
	bool chosen[PERFNET_MAX_CPUS] = { };

	if (!*ranges)
		return fail(error, ERROR_USAGE, "give a list of CPUs such as 0,2-3");

	for (char **range = ranges; *range; range++)
		if (!mark_cpus(g_strstrip(*range), chosen, error))
			return false;

	for (uint32_t cpu = 0; cpu < PERFNET_MAX_CPUS; cpu++)
		if (chosen[cpu])
			g_array_append_val(cpus, cpu);
	sort_unique(cpus);
	return true;
}

bool value_ids(const char *text, GArray *ids, GError **error)
{
	g_auto(GStrv) words = g_strsplit(text, ",", -1);
	char **word;

	for (word = words; *word; word++) {
		uint64_t number;
		uint32_t id;

		if (!value_range(g_strstrip(*word), 1, INT32_MAX, &number, NULL))
			break;
		id = number;
		g_array_append_val(ids, id);
	}
	if (*word || word == words)
		return fail(error, ERROR_USAGE, "give ids from the target, such as 42 or 42,43");
	sort_unique(ids);
	return true;
}

bool value_has_id(const GArray *ids, uint32_t id)
{
	for (unsigned int i = 0; i < ids->len; i++)
		if (g_array_index(ids, uint32_t, i) == id)
			return true;
	return false;
}

char *value_format_ids(const GArray *ids)
{
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < ids->len; i++)
		g_string_append_printf(text, "%s%u", i ? "," : "", g_array_index(ids, uint32_t, i));
	return g_string_free(text, false);
}

static bool add_delay_time(struct delay *delay, const char *text)
{
	uint64_t ms;

	if (delay->count == MAX_DELAY_TIMES || !value_range(text, 0, INT32_MAX, &ms, NULL) ||
	    (delay->count && ms <= delay->ms[delay->count - 1]))
		return false;
	delay->ms[delay->count++] = ms;
	return true;
}

bool value_delay(const char *text, struct delay *delay, GError **error)
{
	g_auto(GStrv) ranges = g_strsplit(text, ",", -1);
	bool ok = *ranges;

	memset(delay, 0, sizeof(*delay));
	if (add_delay_time(delay, text) || g_str_equal(text, "-1")) {
		delay->is_set = !delay->count || delay->ms[0];
		delay->count *= delay->is_set;
		return true;
	}

	delay->is_set = true;
	for (char **range = ranges; ok && *range; range++) {
		g_auto(GStrv) ends = g_strsplit(*range, "-", -1);

		ok = g_strv_length(ends) == 2 && add_delay_time(delay, ends[0]) &&
		     add_delay_time(delay, ends[1]);
	}
	return ok || fail(error, ERROR_USAGE,
			  "give milliseconds, -1, or up to %d rising ranges such as 10-20,30-40",
			  MAX_DELAY_TIMES / 2);
}

bool value_synth(const char *text, unsigned int *left_out, GError **error)
{
	static const struct {
		const char *name;
		unsigned int kinds;
	} choices[] = {
		{ "no", 0 }, { "none", 0 }, { "task", SYNTH_TASK }, { "cgroup", SYNTH_CGROUP },
		{ "mmap", SYNTH_TASK | SYNTH_MMAP }, { "all", ~0U },
	};
	g_auto(GStrv) words = g_strsplit(text, ",", -1);

	*left_out = SYNTH_TASK | SYNTH_MMAP | SYNTH_CGROUP;
	for (char **word = words; *word; word++) {
		size_t i = 0;

		while (i < G_N_ELEMENTS(choices) && g_ascii_strcasecmp(*word, choices[i].name))
			i++;
		if (i == G_N_ELEMENTS(choices))
			return fail(error, ERROR_USAGE,
				    "choose from no, task, mmap, cgroup and all");
		*left_out &= ~choices[i].kinds;
	}
	return true;
}

bool value_sort_keys(const char *text, struct sort_keys *sort, GError **error)
{
	static const char *const names[NR_SORT_KEYS] = {
		"comm", "pid", "tid", "cpu", "dso", "symbol",
	};
	g_auto(GStrv) words = g_strsplit_set(text, ", ", -1);

	*sort = (struct sort_keys) {};
	for (char **word = words; *word; word++) {
		unsigned char key = 0;

		/* As in perf, the start of a name will do. */
		while (key < NR_SORT_KEYS && g_ascii_strncasecmp(*word, names[key], strlen(*word)))
			key++;
		if (key == NR_SORT_KEYS) {
			sort->count = 0;
			break;
		}
		if (**word && !memchr(sort->keys, key, sort->count))
			sort->keys[sort->count++] = key;
	}
	return sort->count ||
	       fail(error, ERROR_USAGE, "give some of comm, pid, tid, cpu, dso and symbol");
}

const char *const export_endings[NR_EXPORT_FORMATS] = { ".svg", ".folded", ".pb.gz" };

bool value_export_format(const char *path, enum export_format *format, GError **error)
{
	g_autofree char *lower = g_ascii_strdown(path, -1);

	for (*format = 0; *format < NR_EXPORT_FORMATS; ++*format) {
		if (g_str_has_suffix(lower, export_endings[*format]))
			return true;
	}
	return fail(error, ERROR_USAGE, "give a name that ends in .svg, .folded or .pb.gz");
}
