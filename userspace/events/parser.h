/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the parts of the event parser share. syntax.c reads the grammar. pmu.c, tracepoint.c,
 * breakpoint.c and probe.c turn a name into one or more parsed_events. terms.c, modifiers.c and
 * group.c refine those. The planner then applies the options, which completes each attr.
 */
#ifndef PERFNET_EVENTS_PARSER_H
#define PERFNET_EVENTS_PARSER_H

#include "events/events.h"
#include "options/value.h"

#define LETTERS		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define WORD_CHARS	LETTERS G_CSET_DIGITS "_-.*?[]!"
#define BLANKS		" \t"
#define MAX_PRECISION	3

struct pmu {
	char *name;

	/* Each part is read when first needed, since a read is a round trip. */
	bool is_loaded;		/* type, cpus and is_uncore are set */
	uint32_t type;
	GArray *cpus;		/* NULL for all */
	bool is_uncore;
	GPtrArray *formats;	/* names */
	GHashTable *layouts;	/* the text of each format that was used, by name */
	GPtrArray *events;	/* names */
};

/* An event, with those of its terms and modifiers that must win over the options. */
struct parsed_event {
	struct event event;	/* first, so that a plan can free the whole by it */
	struct pmu *pmu;	/* the parser's, or NULL */

	uint64_t period;	/* these two: 0 if not given */
	uint64_t freq;
	bool rate_is_weak;	/* from the PMU's definition, so -F and -c win */
	bool has_callgraph;
	struct callgraph_choice callgraph;
	uint32_t stack_size;
	uint16_t max_stack;
	bool has_branches;
	uint64_t branches;
	bool has_inherit;
	bool inherit;
	bool sample_read;
	bool is_uprobe;
};

/* KEY[=VALUE], between slashes. */
struct term {
	const char *at;		/* where to mark an error */
	char *key;
	char *value;		/* or NULL */
};

struct parser {
	struct event_source *source;
	GError **error;
	bool counting;		/* for stat */
	bool tracing;		/* for the live log, where a word may name system calls */
	char *pmu_filter;	/* the one PMU that names of events may lead to, or NULL */

	const char *text;
	const char *at;

	unsigned int nr_events;	/* made so far */
	GPtrArray *pmus;	/* NULL until listed */
	GPtrArray *cores;	/* the PMUs of a hybrid processor; NULL until looked for */
	GHashTable *probes;	/* the names taken */
	struct syscalls *syscalls;	/* NULL until needed */
	bool excludes_syscalls;	/* the present text has had a '!' */
};

static inline char *parser_take(struct parser *parser, size_t length)
{
	parser->at += length;
	return g_strndup(parser->at - length, length);
}

/* parser.c */
void parser_clear(struct parser *parser);
bool parser_begin(struct parser *parser, const char *text);
bool parser_fail(struct parser *parser, const char *at, const char *fmt, ...) G_GNUC_PRINTF(3, 4);
bool parser_unknown(struct parser *parser, const char *at, const char *kind, const char *word,
		    const GPtrArray *names);

/* parsed_event.c */
bool parser_has_room(struct parser *parser, unsigned int more);
GPtrArray *event_list_new(void);
struct parsed_event *parser_add_event(struct parser *parser, GPtrArray *events, uint32_t type,
				      uint64_t config);
struct parsed_event *parser_add_copy(struct parser *parser, GPtrArray *events,
				     const struct parsed_event *old);
void parsed_event_set_cpus(struct parsed_event *parsed, GArray *cpus);

/* syntax.c: adds the events of one -e. */
bool syntax_parse(struct parser *parser, const char *text, GPtrArray *events);

/* terms.c */
bool term_is_common(const struct term *term);
bool term_apply(struct parser *parser, struct parsed_event *parsed, const struct term *term);
bool term_number(struct parser *parser, const struct term *term, uint64_t min, uint64_t max,
		 uint64_t *number);
bool term_unknown(struct parser *parser, const struct parsed_event *parsed,
		  const struct term *term);

/* modifiers.c */
bool modifiers_valid(const char *text, size_t length);
bool modifiers_apply(struct parser *parser, struct parsed_event *parsed, const char *text,
		     size_t length, bool of_group);

/* group.c: adds copies of @members, as one group for each PMU that ties some to its CPUs. */
bool groups_add(struct parser *parser, GPtrArray *events, const GPtrArray *members,
		const char *name);

/* pmu.c: pmu_add_matching() and pmu_add_named() add nothing if nothing fits. */
bool pmu_add_generic(struct parser *parser, GPtrArray *events, uint32_t type, uint64_t config);
bool pmu_make_generic(struct parser *parser, struct parsed_event *parsed, uint32_t type,
		      uint64_t config);
bool pmu_add_matching(struct parser *parser, GPtrArray *events, const char *pattern);
bool pmu_add_named(struct parser *parser, GPtrArray *events, const char *name);
bool pmu_set_filter(struct parser *parser, const char *name);
bool pmu_is_core(const struct pmu *pmu);
bool pmu_load_events(struct parser *parser, struct pmu *pmu);
const char *pmu_find_event(const struct pmu *pmu, const char *name);
void pmu_known_names(const struct parser *parser, GPtrArray *names);

/* pmu_terms.c: applies those of @terms that are the PMU's own, after event @name if not NULL. */
bool pmu_apply_terms(struct parser *parser, struct parsed_event *parsed, const struct term *name,
		     const GArray *terms);

/* tracepoint.c: @at is where SYSTEM:NAME starts in the text. */
bool tracepoint_add(struct parser *parser, GPtrArray *events, const char *at, const char *system,
		    const char *name);
bool tracepoint_add_exact(struct parser *parser, GPtrArray *events, const char *system,
			  const char *name);
bool tracepoint_add_if_there(struct parser *parser, GPtrArray *events, const char *system,
			     const char *name);
bool tracepoint_is(const struct event *event, const char *system, const char *name);
struct parsed_event *marker_add(struct parser *parser, GPtrArray *events);

/* breakpoint.c: reads what follows "mem:". */
bool breakpoint_parse(struct parser *parser, GPtrArray *events);

/* probe.c */
bool probe_is_next(const struct parser *parser);
bool probe_parse(struct parser *parser, GPtrArray *events);
bool probe_parse_definitions(struct parser *parser, const char *text, GPtrArray *events);

/* Makes @probe, with a name like @wanted and @suffix, and adds its event as @label. */
bool probe_add(struct parser *parser, GPtrArray *events, struct probe *probe, const char *wanted,
	       const char *suffix, const char *label);
void probe_clear(struct probe *probe);

/* sdt.c: @system is "sdt_PROVIDER", and the parser is at what follows @name. */
bool sdt_add(struct parser *parser, GPtrArray *events, const char *system, const char *name);

/* syscalls.c: takes the next word if it names system calls. */
bool syscalls_take(struct parser *parser);

#endif
