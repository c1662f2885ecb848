// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>

#include "fetch/meta.h"
#include "log.h"
#include "pure/policy.h"
#include "record/probe.h"

#define GROUP_FORMAT	"perfnet_%4phN"
#define REMOVE_TRIES	20

struct probe {
	struct list_head node;
	const char *file;
	char removal[96];	/* made up front, so that removing needs less memory */
};

/*
 * Nearly every mistake gives EINVAL. The reason is in the error log, on the line
 * before the one that quotes the definition.
 */
static int explain(struct perfnet_recording *rec, int err, struct perfnet_request *req)
{
	static const char lead[] = ": error: ";
	const char *line, *before = "", *reason = NULL;
	struct perfnet_buffer log = {};
	char group[32], *rest;

	snprintf(group, sizeof(group), ":" GROUP_FORMAT "/", rec->id);
	perfnet_meta_read_all("tracing/error_log", &log);
	perfnet_put_text(&log, "");
	rest = log.error ? NULL : (char *)log.data;
	for (; (line = strsep(&rest, "\n")); before = line) {
		if (strstr(line, group))
			reason = strstr(before, lead);
	}

	if (reason)
		perfnet_refuse(req, err, "%s", reason + strlen(lead));
	perfnet_buffer_free(&log);
	return err;
}

static int create(struct perfnet_recording *rec, u32 flags, const char *name, const char *place,
		  struct perfnet_request *req)
{
	struct probe *probe = kzalloc(sizeof(*probe), GFP_KERNEL);
	char *line = kasprintf(GFP_KERNEL, "%c:" GROUP_FORMAT "/%s %s\n",
			       flags & PERFNET_PROBE_RETURN ? 'r' : 'p', rec->id, name, place);
	int err = -ENOMEM;

	if (probe && line) {
		probe->file = flags & PERFNET_PROBE_USER ? "tracing/uprobe_events" :
							   "tracing/kprobe_events";
		snprintf(probe->removal, sizeof(probe->removal), "-:" GROUP_FORMAT "/%s\n", rec->id,
			 name);
		err = perfnet_meta_append(probe->file, line);
	}
	kfree(line);

	if (!err) {
		list_add(&probe->node, &rec->probes);
		return 0;
	}
	kfree(probe);
	if (err == -ENODEV)
		return perfnet_refuse(req, err, "the target's kernel lacks CONFIG_%cPROBE_EVENTS",
				      flags & PERFNET_PROBE_USER ? 'U' : 'K');
	return explain(rec, err, req);
}

int perfnet_probe_add(struct perfnet_recording *rec, struct perfnet_request *req)
{
	struct perfnet_probe probe;
	const char *name, *place;
	struct list_head *node;
	u32 index, flags, count = 0;
	int err = 0;

	perfnet_get(&req->in, &probe, sizeof(probe));
	index = le32_to_cpu(probe.index);
	flags = le32_to_cpu(probe.flags);
	name = perfnet_get_text(&req->in);
	place = perfnet_get_text(&req->in);
	list_for_each(node, &rec->probes)
		count++;

	if (perfnet_request_parsed(req) || index > count ||
	    flags & ~(PERFNET_PROBE_USER | PERFNET_PROBE_RETURN))
		return perfnet_request_malformed(req);
	if (!perfnet_probe_is_plain(name, place))
		return perfnet_refuse(req, -EPERM,
				      "a probe must fit one line, with a name of 1 to 63 letters and digits");
	if (index == PERFNET_MAX_PROBES)
		return perfnet_refuse(req, -E2BIG, "a recording's limit is %d probes",
				      PERFNET_MAX_PROBES);

	if (index == count)
		err = create(rec, flags, name, place, req);
	perfnet_printf(&req->out, GROUP_FORMAT, rec->id);
	perfnet_put_text(&req->out, "");
	return err;
}

static void remove(struct probe *probe)
{
	int tries = REMOVE_TRIES;
	int err;

	for (;;) {
		err = perfnet_meta_append(probe->file, probe->removal);
		if (!err || err == -ENOENT || !--tries)
			break;
		msleep(20);
	}
	if (!tries)
		perfnet_log("a probe is left behind (%pe); when it is free, append %s to %s",
			    ERR_PTR(err), strim(probe->removal), probe->file);
}

void perfnet_probes_free(struct perfnet_recording *rec)
{
	struct probe *probe, *next;

	list_for_each_entry_safe(probe, next, &rec->probes, node) {
		remove(probe);
		kfree(probe);
	}
}
