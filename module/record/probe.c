// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>

#include "fetch/meta.h"
#include "log.h"
#include "lib/payload.h"
#include "lib/text.h"
#include "record/probe.h"

#define REMOVE_TRIES	20

struct probe {
	struct list_head node;
	const char *file;
	char removal[96];	/* made up front, so that removing needs less memory */
};

/* Nearly every mistake gives EINVAL. */
static int explain(const char *group, int err, struct perfnet_request *req)
{
	struct perfnet_buffer log = {};
	const char *reason;

	perfnet_meta_read_all("tracing/error_log", &log);
	reason = perfnet_probe_reason(&log, group);
	if (reason)
		perfnet_refuse(req, err, "%s", reason);
	perfnet_buffer_free(&log);
	return err;
}

static int create(struct perfnet_recording *rec, u32 flags, const char *group, const char *name,
		  const char *place, struct perfnet_request *req)
{
	struct probe *probe = kzalloc(sizeof(*probe), GFP_KERNEL);
	char *line = kasprintf(GFP_KERNEL, "%c:%s/%s %s\n",
			       flags & PERFNET_PROBE_RETURN ? 'r' : 'p', group, name, place);
	int err = -ENOMEM;

	if (probe && line) {
		probe->file = flags & PERFNET_PROBE_USER ? "tracing/uprobe_events" :
							   "tracing/kprobe_events";
		snprintf(probe->removal, sizeof(probe->removal), "-:%s/%s\n", group, name);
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
	return explain(group, err, req);
}

int perfnet_probe_add(struct perfnet_recording *rec, struct perfnet_request *req)
{
	char group[PERFNET_GROUP_SIZE];
	struct perfnet_probe probe;
	const char *name, *place;
	struct list_head *node;
	u32 count = 0;
	int err;

	list_for_each(node, &rec->probes)
		count++;

	perfnet_probe_group(rec->id, group);
	perfnet_put_text(&req->out, group);
	err = perfnet_get_probe(req, count, &probe, &name, &place) ?: req->out.error;
	if (err || le32_to_cpu(probe.index) < count)
		return err;
	return create(rec, le32_to_cpu(probe.flags), group, name, place, req);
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
