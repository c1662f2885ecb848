// SPDX-License-Identifier: GPL-2.0
#include "events/generic.h"

#define HARDWARE(config, ...)	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config, __VA_ARGS__ }
#define SOFTWARE(config, ...)	{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config, __VA_ARGS__ }

const struct generic_event generic_events[] = {
	HARDWARE(BRANCH_INSTRUCTIONS, "branch-instructions", "branches"),
	HARDWARE(BRANCH_MISSES, "branch-misses", NULL),
	HARDWARE(BUS_CYCLES, "bus-cycles", NULL),
	HARDWARE(CACHE_MISSES, "cache-misses", NULL),
	HARDWARE(CACHE_REFERENCES, "cache-references", NULL),
	HARDWARE(CPU_CYCLES, "cpu-cycles", "cycles"),
	HARDWARE(INSTRUCTIONS, "instructions", NULL),
	HARDWARE(REF_CPU_CYCLES, "ref-cycles", NULL),
	HARDWARE(STALLED_CYCLES_BACKEND, "stalled-cycles-backend", "idle-cycles-backend"),
	HARDWARE(STALLED_CYCLES_FRONTEND, "stalled-cycles-frontend", "idle-cycles-frontend"),
	SOFTWARE(ALIGNMENT_FAULTS, "alignment-faults", NULL),
	SOFTWARE(BPF_OUTPUT, "bpf-output", NULL),
	SOFTWARE(CGROUP_SWITCHES, "cgroup-switches", NULL),
	SOFTWARE(CONTEXT_SWITCHES, "context-switches", "cs"),
	SOFTWARE(CPU_CLOCK, "cpu-clock", NULL),
	SOFTWARE(CPU_MIGRATIONS, "cpu-migrations", "migrations"),
	SOFTWARE(DUMMY, "dummy", NULL),
	SOFTWARE(EMULATION_FAULTS, "emulation-faults", NULL),
	SOFTWARE(PAGE_FAULTS_MAJ, "major-faults", NULL),
	SOFTWARE(PAGE_FAULTS_MIN, "minor-faults", NULL),
	SOFTWARE(PAGE_FAULTS, "page-faults", "faults"),
	SOFTWARE(TASK_CLOCK, "task-clock", NULL),
	{ }
};

const char *const generic_tools[NR_TOOLS] = { "duration_time", "user_time", "system_time" };

/* A cache event's name is CACHE[-OPERATION][-RESULT]. The usual spellings come first. */
#define SPELLINGS	5

static const char *const caches[PERF_COUNT_HW_CACHE_MAX][SPELLINGS] = {
	[PERF_COUNT_HW_CACHE_L1D]	= { "L1-dcache", "L1-data", "l1-d", "l1d" },
	[PERF_COUNT_HW_CACHE_L1I]	= { "L1-icache", "L1-instruction", "l1-i", "l1i" },
	[PERF_COUNT_HW_CACHE_LL]	= { "LLC", "L2" },
	[PERF_COUNT_HW_CACHE_DTLB]	= { "dTLB", "Data-TLB", "d-tlb" },
	[PERF_COUNT_HW_CACHE_ITLB]	= { "iTLB", "Instruction-TLB", "i-tlb" },
	[PERF_COUNT_HW_CACHE_BPU]	= { "branch", "branches", "bpc", "bpu", "btb" },
	[PERF_COUNT_HW_CACHE_NODE]	= { "node" },
};

static const char *const operations[PERF_COUNT_HW_CACHE_OP_MAX][SPELLINGS] = {
	[PERF_COUNT_HW_CACHE_OP_READ]		= { "loads", "load", "read" },
	[PERF_COUNT_HW_CACHE_OP_WRITE]		= { "stores", "store", "write" },
	[PERF_COUNT_HW_CACHE_OP_PREFETCH]	= { "prefetches", "prefetch", "speculative-load",
						    "speculative-read" },
};

static const char *const results[PERF_COUNT_HW_CACHE_RESULT_MAX][SPELLINGS] = {
	[PERF_COUNT_HW_CACHE_RESULT_ACCESS]	= { "refs", "access", "ops", "Reference" },
	[PERF_COUNT_HW_CACHE_RESULT_MISS]	= { "misses", "miss" },
};

static bool cache_has_operation(int cache, int operation)
{
	if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
		return operation == PERF_COUNT_HW_CACHE_OP_READ;
	return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

/* Returns the row whose spelling starts *@text, and moves *@text past it. Returns -1 for none. */
static int take_cache_word(const char **text, const char *const table[][SPELLINGS], int rows)
{
	for (int row = 0; row < rows; row++) {
		for (int i = 0; i < SPELLINGS && table[row][i]; i++) {
			size_t length = strlen(table[row][i]);
			const char *end;

			if (g_ascii_strncasecmp(*text, table[row][i], length))
				continue;
			end = *text + length;
			if (*end && (*end != '-' || !end[1]))
				continue;
			*text = *end ? end + 1 : end;
			return row;
		}
	}
	return -1;
}

static bool find_cache(const char *name, uint64_t *config)
{
	int cache = take_cache_word(&name, caches, PERF_COUNT_HW_CACHE_MAX);
	int operation = take_cache_word(&name, operations, PERF_COUNT_HW_CACHE_OP_MAX);
	int result = take_cache_word(&name, results, PERF_COUNT_HW_CACHE_RESULT_MAX);

	if (operation < 0)
		operation = take_cache_word(&name, operations, PERF_COUNT_HW_CACHE_OP_MAX);

	operation = MAX(operation, PERF_COUNT_HW_CACHE_OP_READ);
	result = MAX(result, PERF_COUNT_HW_CACHE_RESULT_ACCESS);
	if (cache < 0 || *name || !cache_has_operation(cache, operation))
		return false;
	*config = cache | operation << 8 | result << 16;
	return true;
}

static bool find_raw(const char *name, uint64_t *config)
{
	if (*name++ != 'r')
		return false;
	if (g_str_has_prefix(name, "0x"))
		name += 2;
	return g_ascii_string_to_unsigned(name, 16, 0, UINT64_MAX, config, NULL);
}

bool generic_find(const char *name, uint32_t *type, uint64_t *config)
{
	for (const struct generic_event *event = generic_events; event->name; event++) {
		if (g_str_equal(name, event->name) || !g_strcmp0(name, event->alias)) {
			*type = event->type;
			*config = event->config;
			return true;
		}
	}

	*type = PERF_TYPE_HW_CACHE;
	if (find_cache(name, config))
		return true;
	*type = PERF_TYPE_RAW;
	return find_raw(name, config);
}

void generic_cache_names(GPtrArray *names)
{
	for (int cache = 0; cache < PERF_COUNT_HW_CACHE_MAX; cache++) {
		for (int operation = 0; operation < PERF_COUNT_HW_CACHE_OP_MAX; operation++) {
			const char *const *verb = operations[operation];
			const char *noun = caches[cache][0];

			if (!cache_has_operation(cache, operation))
				continue;
			g_ptr_array_add(names, g_strdup_printf("%s-%s", noun, verb[0]));
			g_ptr_array_add(names, g_strdup_printf("%s-%s-misses", noun, verb[1]));
		}
	}
}

void generic_all_names(GPtrArray *names)
{
	for (const struct generic_event *event = generic_events; event->name; event++) {
		g_ptr_array_add(names, g_strdup(event->name));
		if (event->alias)
			g_ptr_array_add(names, g_strdup(event->alias));
	}
	generic_cache_names(names);
}

bool generic_needs_pmu(uint32_t type)
{
	return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
}

bool generic_names_pmu(const struct perf_event_attr *attr)
{
	return (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE) &&
	       attr->config >> PERF_PMU_TYPE_SHIFT;
}

bool generic_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}
