// SPDX-License-Identifier: GPL-2.0
#include "mini/fetch/meta.h"
#include "mini/files.h"
#include "mini/log.h"
#include "mini/record/probe.h"
#include "lib/text.h"

#define LONGEST_LINE	4096
#define REMOVE_TRIES	20

/* Without O_APPEND, opening could clear everybody's probes. */
static int append_line(const char *file, char verb, const char *group, const char *name,
		       const char *place)
{
	scoped_fd fd = meta_open(file, O_WRONLY | O_APPEND);
	char line[LONGEST_LINE];

	if (fd < 0)
		return fd == -ENOENT ? -ENODEV : fd;
	snprintf(line, sizeof(line), "%c:%s/%s %s\n", verb, group, name, place);
	return write(fd, line, strlen(line)) < 0 ? -errno : 0;
}

/* Nearly every mistake gives EINVAL. */
static int explain(const char *group, int err, struct perfnet_request *req)
{
	scoped_fd fd = meta_open("tracing/error_log", O_RDONLY);
	struct perfnet_buffer log = {};
	const char *reason;

	file_slurp(fd, &log);
	reason = perfnet_probe_reason(&log, group);
	if (reason)
		perfnet_refuse(req, err, "%s", reason);
	perfnet_buffer_free(&log);
	return meta_explain(err, req);
}

static int create(struct probes *probes, u32 flags, const char *name, const char *place,
		  struct perfnet_request *req)
{
	bool user = flags & PERFNET_PROBE_USER;
	const char *file = user ? "tracing/uprobe_events" : "tracing/kprobe_events";
	int err = append_line(file, flags & PERFNET_PROBE_RETURN ? 'r' : 'p', probes->group, name,
			      place);

	if (err == -ENODEV)
		return perfnet_refuse(req, err, "the target's kernel lacks CONFIG_%cPROBE_EVENTS",
				      user ? 'U' : 'K');
	if (err)
		return explain(probes->group, err, req);

	probes->all[probes->count].file = file;
	snprintf(probes->all[probes->count++].name, sizeof(probes->all->name), "%s", name);
	return 0;
}

int probes_add(struct probes *probes, const u8 *id, struct perfnet_request *req)
{
	struct perfnet_probe probe;
	const char *name, *place;
	int err = perfnet_get_probe(req, probes->count, &probe, &name, &place);

	perfnet_probe_group(id, probes->group);
	perfnet_put_text(&req->out, probes->group);
	if (err || le32toh(probe.index) < probes->count)
		return err;
	return create(probes, le32toh(probe.flags), name, place, req);
}

static void remove_probe(const char *file, const char *group, const char *name)
{
	int err = 0;

	for (int i = 0; i < REMOVE_TRIES; i++) {
		err = append_line(file, '-', group, name, "");
		if (!err || err == -ENOENT)
			return;
		usleep(20000);
	}
	log_error("a probe is left behind (%s); when it is free, append -:%s/%s to %s",
		  strerror(-err), group, name, file);
}

void probes_free(struct probes *probes)
{
	for (u32 i = 0; i < probes->count; i++)
		remove_probe(probes->all[i].file, probes->group, probes->all[i].name);
}
