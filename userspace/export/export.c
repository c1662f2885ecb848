// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "data/output.h"
#include "events/generic.h"
#include "export/choice.h"
#include "export/export.h"
#include "export/formats.h"
#include "export/reader.h"
#include "options/value.h"
#include "util/message.h"

static void (*const writers[NR_EXPORT_FORMATS])(const struct profile *profile, FILE *out) = {
	[EXPORT_SVG] = write_svg,
	[EXPORT_FOLDED] = write_folded,
	[EXPORT_PPROF] = write_pprof,
};

static void describe_time(struct saved *saved, struct profile *profile)
{
	struct perfnet_reader clock =
		reader_of(feature_of(&saved->description, FEATURE_CLOCK_DATA));
	const struct contents *contents = &saved->description.contents;
	u64 wall;

	perfnet_take(&clock, 2 * sizeof(u32));
	wall = perfnet_get_le64(&clock);
	profile->began = wall + contents->first_sample - perfnet_get_le64(&clock);
	profile->duration = contents->last_sample - contents->first_sample;
	if (clock.failed || !contents->last_sample)
		profile->began = 0;
}

static void describe(struct saved *saved, const struct file_event *first, const bool *chosen,
		     struct profile *profile)
{
	g_autofree char *host = saved_text(saved, FEATURE_HOSTNAME);
	g_autofree char *events = list_events(saved, chosen, true);
	const struct perf_event_attr *attr = &first->attr;

	for (guint i = 0; i < saved_nr_events(saved); i++)
		profile->has_off_cpu |= chosen[i] &&
					file_event_is_off_cpu(event_at(&saved->description, i));
	profile->weighs_time = profile->has_off_cpu || generic_is_clock(attr);
	profile->event = *events ? g_steal_pointer(&events) : escape(first->name);
	profile->host = escape(host ?: "?");
	if (generic_is_clock(attr))
		profile->period = file_event_cpu_time(first, attr->sample_period);
	else if (!attr->freq && !profile->has_off_cpu)
		profile->period = attr->sample_period;
	describe_time(saved, profile);
}

/* The temporary name has another ending, so that no collector takes half a file. */
static bool write_file(const struct profile *profile, enum export_format format, const char *path,
		       GError **error)
{
	g_autofree char *temp = g_strconcat(path, ".XXXXXX", NULL);
	int fd = g_mkstemp_full(temp, O_WRONLY | O_CLOEXEC, 0666);
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
	bool ok = out;

	if (ok) {
		writers[format](profile, out);
		ok = !fflush(out) && !ferror(out);
		ok = !fclose(out) && ok && !rename(temp, path);
	}
	if (ok)
		return true;

	fail_errno(error, "cannot write %s", path);
	if (fd >= 0)
		unlink(temp);
	return false;
}

static void tell_of(const struct saved *saved, const bool *chosen, const struct profile *profile,
		    const char *output, bool was_asked)
{
	g_autofree char *others = list_events(saved, chosen, false);

	message_info("wrote %s: %" PRIu64 " samples of %s", output, profile->samples,
		     profile->event);
	/* Those samples are only what the waits were made of. */
	if (*others && !was_asked &&
	    !(profile->has_off_cpu && g_str_equal(others, "sched:sched_switch")))
		message_info("the recording also has %s; choose with perfnet export -e", others);
	if (saved->lost)
		message_warn("%" PRIu64 " records were lost in the recording, and are missing",
			     saved->lost);
}

static bool export_saved(struct saved *saved, const char *event, const char *output,
			 bool *blames_input, GError **error)
{
	g_autofree bool *chosen = g_new0(bool, saved_nr_events(saved));
	const struct file_event *first;
	enum export_format format;
	struct profile profile;
	struct reader *reader;
	bool ok;

	value_export_format(output, &format, NULL);
	first = choose_events(saved, event, format == EXPORT_SVG, chosen, error);
	if (!first)
		return false;

	reader = reader_new(saved);
	profile_init(&profile, format == EXPORT_PPROF);
	describe(saved, first, chosen, &profile);
	ok = reader_fill(reader, chosen, &profile, error);
	if (ok && !profile.by_location)
		profile_sort(&profile);

	*blames_input = !ok;
	ok = ok && write_file(&profile, format, output, error);
	if (ok)
		tell_of(saved, chosen, &profile, output, event);
	profile_clear(&profile);
	reader_free(reader);
	return ok;
}

static bool is_elsewhere(int fd, const char *output, GError **error)
{
	struct stat in, out;

	return fstat(fd, &in) || stat(output, &out) || in.st_dev != out.st_dev ||
	       in.st_ino != out.st_ino ||
	       fail(error, ERROR_USAGE, "the export would replace it; give -o another name");
}

bool export_file(const char *input, const char *event, const char *output, GError **error)
{
	bool blames_input = true, ok;
	struct saved saved;

	if (!output_check(output, error))
		return false;

	ok = saved_open(&saved, input, error) && is_elsewhere(saved.fd, output, error) &&
	     export_saved(&saved, event, output, &blames_input, error);
	if (!ok && blames_input)
		g_prefix_error(error, "cannot export %s: ", strcmp(input, "-") ? input : "stdin");
	saved_close(&saved);
	return ok;
}
