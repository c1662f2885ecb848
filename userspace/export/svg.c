// SPDX-License-Identifier: GPL-2.0
/*
 * Each frame is an <svg> of its own, which clips its text, and its place is in percent. So the
 * picture fits any window and needs no script, except to zoom and to search.
 */
#include <inttypes.h>

#include "export/formats.h"
#include "util/embed.h"

/* A browser gets slow with more, so then the narrowest are left out. */
#define MOST_BOXES	30000

#define ROW_HEIGHT	17
#define TOP_MARGIN	10
#define FOOT_HEIGHT	78

#define ROOT		UINT32_MAX

EMBED_TEXT(flame_style, "userspace/export/flame.css");
EMBED_TEXT(flame_script, "userspace/export/flame.js");

static const struct {
	const char *class, *legend;
	u8 red, green, blue;
} kinds[NR_FRAME_KINDS] = {
	[FRAME_TASK] = { "task", "task", 190, 190, 190 },
	[FRAME_USER] = { "user", "user", 240, 160, 70 },
	[FRAME_KERNEL] = { "kernel", "kernel", 115, 195, 105 },
	[FRAME_USER_OFF_CPU] = { "off-cpu", "user, off CPU", 115, 175, 235 },
	[FRAME_KERNEL_OFF_CPU] = { "off-cpu-kernel", "kernel, off CPU", 165, 150, 230 },
};

struct box {
	u64 start, width;
	u32 label, depth;
};

struct layout {
	const struct profile *profile;
	GArray *boxes;
	u64 total, least;	/* widths */
	u32 rows;
};

static const struct stack *stack_at(const struct layout *layout, guint index)
{
	return layout->profile->stacks->pdata[index];
}

static u64 width_of(const struct layout *layout, const struct stack *stack)
{
	return layout->profile->has_off_cpu ? stack->weight : stack->samples;
}

/* Stacks @first up to @end agree in their first @depth frames. False if there is no room. */
static bool add_boxes(struct layout *layout, guint first, guint end, u32 depth, u64 start)
{
	if (first < end && stack_at(layout, first)->len == depth)
		start += width_of(layout, stack_at(layout, first++));

	while (first < end) {
		struct box box = { start, 0, stack_at(layout, first)->frames[depth], depth + 1 };
		guint next = first;

		for (; next < end && stack_at(layout, next)->frames[depth] == box.label; next++)
			box.width += width_of(layout, stack_at(layout, next));
		if (box.width >= layout->least) {
			g_array_append_val(layout->boxes, box);
			layout->rows = MAX(layout->rows, box.depth + 1);
			if (layout->boxes->len > MOST_BOXES ||
			    !add_boxes(layout, first, next, depth + 1, start))
				return false;
		}
		start += box.width;
		first = next;
	}
	return true;
}

static void lay_out(struct layout *layout)
{
	const struct box root = { 0, layout->total, ROOT, 0 };

	for (layout->least = 1; ; layout->least = MAX(2 * layout->least, layout->total >> 16)) {
		layout->rows = 1;
		g_array_append_vals(g_array_set_size(layout->boxes, 0), &root, 1);
		if (add_boxes(layout, 0, layout->profile->stacks->len, 0, 0) ||
		    layout->least > UINT64_MAX / 2)
			return;
	}
}

static double percent(const struct layout *layout, u64 width)
{
	return layout->total ? 100.0 * (double)width / (double)layout->total : 0;
}

static char *describe_width(const struct layout *layout, u64 width)
{
	if (layout->profile->has_off_cpu)
		return g_strdup_printf("%.3f ms", (double)width / NS_PER_MS);
	return g_strdup_printf("%" PRIu64 " sample%s", width, width == 1 ? "" : "s");
}

/* Neighbours of one kind differ a little, by their names. */
static void write_box(const struct layout *layout, const struct box *box, FILE *out)
{
	const struct label all = { .name = (char *)"all", .kind = FRAME_TASK };
	const struct label *label = box->label == ROOT ? &all :
							 profile_label(layout->profile, box->label);
	g_autofree char *name = g_markup_escape_text(label->name, -1);
	g_autofree char *amount = describe_width(layout, box->width);
	guint shade = g_str_hash(label->name) % 16;
	typeof(*kinds) kind = kinds[label->kind];

	fprintf(out, "<svg class=\"%s\" x=\"%.7f%%\" y=\"%u\" width=\"%.7f%%\" height=\"%u\">",
		kind.class, percent(layout, box->start),
		TOP_MARGIN + (layout->rows - 1 - box->depth) * ROW_HEIGHT,
		percent(layout, box->width), ROW_HEIGHT - 1);
	fprintf(out, "<title>%s (%s, %.2f%%)</title>", name, amount, percent(layout, box->width));
	fprintf(out, "<rect width=\"100%%\" height=\"100%%\" fill=\"#%02x%02x%02x\"/>",
		kind.red + shade, kind.green + 2 * shade, kind.blue + shade);
	fprintf(out, "<text x=\"3\" y=\"12\">%s</text></svg>\n", name);
}

static void write_legend(const struct layout *layout, FILE *out)
{
	int count = layout->profile->has_off_cpu ? NR_FRAME_KINDS : FRAME_USER_OFF_CPU, x = 8;

	for (int i = FRAME_USER; i < count; i++) {
		fprintf(out,
			"<rect x=\"%d\" y=\"55\" width=\"12\" height=\"12\" fill=\"#%02x%02x%02x\"/>",
			x, kinds[i].red, kinds[i].green, kinds[i].blue);
		fprintf(out, "<text x=\"%d\" y=\"65\">%s</text>\n", x + 16, kinds[i].legend);
		x += 32 + 7 * (int)strlen(kinds[i].legend);
	}
	if (layout->least > 1)
		fprintf(out, "<text x=\"%d\" y=\"65\">Frames below %.2g%% are left out.</text>\n",
			x, percent(layout, layout->least));
}

static void write_foot(const struct layout *layout, const char *title, FILE *out)
{
	fprintf(out, "<svg id=\"foot\" y=\"%u\">\n", TOP_MARGIN + layout->rows * ROW_HEIGHT);
	fputs("<text id=\"details\" x=\"8\" y=\"16\"></text>\n", out);
	fprintf(out, "<text id=\"heading\" x=\"8\" y=\"43\">%s</text>\n", title);
	write_legend(layout, out);
	fputs("</svg>\n", out);
}

void write_svg(const struct profile *profile, FILE *out)
{
	g_autoptr(GArray) boxes = g_array_new(false, false, sizeof(struct box));
	struct layout layout = {
		profile, boxes, .total = profile->has_off_cpu ? profile->weight : profile->samples,
	};
	g_autofree char *amount = describe_width(&layout, layout.total);
	g_autofree char *title = g_markup_printf_escaped("%s on %s: %s in %.1f s", profile->event,
							 profile->host, amount,
							 (double)profile->duration / NS_PER_S);

	lay_out(&layout);
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
	fprintf(out, "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n",
		TOP_MARGIN + layout.rows * ROW_HEIGHT + FOOT_HEIGHT);
	fprintf(out, "<title>%s</title>\n<style>%s</style>\n", title, flame_style);
	fputs("<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n<g id=\"frames\">\n", out);
	for (guint i = 0; i < boxes->len; i++)
		write_box(&layout, &g_array_index(boxes, struct box, i), out);
	fputs("</g>\n", out);
	write_foot(&layout, title, out);
	fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_script);
}
