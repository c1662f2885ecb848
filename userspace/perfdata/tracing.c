// SPDX-License-Identifier: GPL-2.0
#include <perfnet/marker.h>

#include "perfdata/tracing.h"

/* Describes struct perfnet_marker_sample. */
static const char marker_format[] =
	"name: marker\n"
	"ID: " G_STRINGIFY(PERFNET_MARKER_EVENT_ID) "\n"
	"format:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n"
	"\n"
	"\tfield:u32 type;\toffset:8;\tsize:4;\tsigned:0;\n"
	"\tfield:__data_loc char[] text;\toffset:12;\tsize:4;\tsigned:1;\n"
	"\tfield:__data_loc u8[] data;\toffset:16;\tsize:4;\tsigned:0;\n"
	"\n"
	"print fmt: \"type=%u %s%s\", REC->type, __get_str(text), __print_hex(__get_dynamic_array(data), __get_dynamic_array_len(data))\n";

/* Readers insist on the headers of ftrace's pages, even where markers are all there is. */
static const char stand_in_header[] =
	"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
	"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
	"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n";

/* An event's tracepoint, with markers as one. False if it is not a tracepoint. */
static bool event_tracepoint(const struct event *event, const char **system, const char **format)
{
	bool marker = event->role == EVENT_MARKER;

	*system = marker ? "perfnet" : event->system;
	*format = marker ? marker_format : event->format;
	return *system && *format;
}

static void put_file(GByteArray *out, const char *text)
{
	append_u64(out, strlen(text));
	append(out, text, strlen(text));
}

static void put_header(GByteArray *out, struct target *target, const char *name)
{
	g_autofree char *path = g_strconcat("tracing/events/", name, NULL);
	g_autofree char *text = target_read(target, path, NULL);

	append_text(out, name);
	put_file(out, text && *text ? text : stand_in_header);
}

static gboolean put_system(void *name, void *formats, void *out)
{
	GPtrArray *list = formats;
	guint i;

	append_text(out, name);
	append_u32(out, list->len);
	for (i = 0; i < list->len; i++)
		put_file(out, list->pdata[i]);
	return false;
}

/* A tree of arrays of formats, by system; each format once. */
static GTree *formats_by_system(const struct counters *counters)
{
	GTree *systems = g_tree_new_full((GCompareDataFunc)(void (*)(void))strcmp, NULL, NULL,
					 (GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	const char *system, *format;
	u32 i;

	for (i = 0; i < counters->len; i++) {
		GPtrArray *formats;

		if (!counters->all[i].open ||
		    !event_tracepoint(counters->all[i].event, &system, &format) ||
		    !g_hash_table_add(seen, (void *)format))
			continue;

		formats = g_tree_lookup(systems, system);
		if (!formats) {
			formats = g_ptr_array_new();
			g_tree_insert(systems, (void *)system, formats);
		}
		g_ptr_array_add(formats, (void *)format);
	}
	return systems;
}

GByteArray *tracing_data_build(const struct counters *counters)
{
	const u8 sizes[] = { G_BYTE_ORDER == G_BIG_ENDIAN, counters->target->word };
	g_autoptr(GTree) systems = formats_by_system(counters);
	struct target *target = counters->target;
	GByteArray *out = g_byte_array_new();
	g_autofree char *strings = NULL;

	if (!g_tree_nnodes(systems))
		return out;
	if (g_tree_nnodes(systems) > !!g_tree_lookup(systems, "perfnet"))
		strings = target_read(target, "tracing/printk_formats", NULL);

	append_text(out, "\027\010Dtracing0.6");
	append(out, sizes, sizeof(sizes));
	append_u32(out, target->page_size);
	put_header(out, target, "header_page");
	put_header(out, target, "header_event");
	append_u32(out, 0);		/* ftrace's own events */
	append_u32(out, g_tree_nnodes(systems));
	g_tree_foreach(systems, put_system, out);
	append_u32(out, 0);		/* kallsyms, which are in the cache */
	append_u32(out, strlen(strings ?: ""));
	append(out, strings, strlen(strings ?: ""));
	append_u64(out, 0);		/* saved command lines */
	return out;
}
