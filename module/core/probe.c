// SPDX-License-Identifier: GPL-2.0
#include "core/log.h"
#include "core/policy.h"
#include "core/probe.h"
#include "core/recording.h"
#include "lib/text.h"

#define PROBE_FLAGS	(PERFNET_PROBE_USER | PERFNET_PROBE_RETURN)
#define REMOVE_TRIES	20
#define REMOVE_PAUSE_MS	20

struct perfnet_tracefs_probe {
	const char *path;
	char removal[96];	/* made up front, so that removing needs less memory */
};

/* Nearly every mistake gives EINVAL, and the kernel's reason is in a file. */
static int perfnet_probe_explain(const char *group, int err, struct perfnet_request *req)
{
	struct perfnet_buffer log = {};
	const char *reason;

	perfnet_os_meta_read("tracing/error_log", &log, req);
	reason = perfnet_probe_reason(&log, group);
	if (reason)
		perfnet_refuse(req, err, "%s", reason);
	perfnet_buffer_free(&log);
	return err;
}

static int perfnet_probe_create(u32 flags, const char *group, const char *name, const char *place,
				struct perfnet_request *req)
{
	struct perfnet_tracefs_probe *probe = perfnet_alloc(sizeof(*probe));
	struct perfnet_array *probes = &req->rec->probes;
	bool user = flags & PERFNET_PROBE_USER;
	struct perfnet_buffer line = {};
	int err;

	/* The probe is listed first, since it must not exist without being listed. */
	if (!probe || perfnet_array_add(probes, probe)) {
		perfnet_free(probe);
		return -ENOMEM;
	}
	probe->path = user ? "tracing/uprobe_events" : "tracing/kprobe_events";
	snprintf(probe->removal, sizeof(probe->removal), "-:%s/%s\n", group, name);

	perfnet_printf(&line, "%c:%s/%s %s\n", flags & PERFNET_PROBE_RETURN ? 'r' : 'p', group,
		       name, place);
	err = line.error ?: perfnet_os_meta_append(probe->path, (char *)line.data, req);
	perfnet_buffer_free(&line);
	if (!err)
		return 0;

	probes->len--;
	perfnet_free(probe);
	if (err == -ENODEV)
		return perfnet_refuse(req, err, "the target's kernel lacks CONFIG_%cPROBE_EVENTS",
				      user ? 'U' : 'K');
	return perfnet_probe_explain(group, err, req);
}

int perfnet_serve_probe(struct perfnet_request *req)
{
	u32 index = perfnet_get_le32(&req->in);
	u32 flags = perfnet_get_le32(&req->in);
	const char *name = perfnet_get_text(&req->in);
	const char *place = perfnet_get_text(&req->in);
	u32 count = req->rec->probes.len;
	const u8 *id = req->rec->id;
	char group[20];

	if (perfnet_request_parsed(req) || index > count || flags & ~PROBE_FLAGS)
		return perfnet_request_malformed(req);
	if (!perfnet_probe_is_plain(name, place))
		return perfnet_refuse(req, -EPERM,
				      "a probe must fit one line, with a name of 1 to 63 letters and digits");
	if (index == PERFNET_MAX_PROBES)
		return perfnet_refuse(req, -E2BIG, "a recording's limit is %d probes",
				      PERFNET_MAX_PROBES);

	snprintf(group, sizeof(group), "perfnet_%02x%02x%02x%02x", id[0], id[1], id[2], id[3]);
	perfnet_put_text(&req->out, group);

	/* After a resume, the host may ask again for one that exists. */
	if (req->out.error || index < count)
		return req->out.error;
	return perfnet_probe_create(flags, group, name, place, req);
}

/* A probe stays busy for a moment after its event is closed, or for as long as others use it. */
static void perfnet_probe_remove(const struct perfnet_tracefs_probe *probe,
				 struct perfnet_waker *waker)
{
	struct perfnet_request unanswered = {};
	int i, err = 0;

	for (i = 0; i < REMOVE_TRIES; i++) {
		err = perfnet_os_meta_append(probe->path, probe->removal, &unanswered);
		if (!err || err == -ENOENT)
			return;
		perfnet_os_sleep(waker, 0, perfnet_os_now_ms() + REMOVE_PAUSE_MS);
	}
	perfnet_log("a probe is left behind (" PERFNET_PE "); when it is free, append %.*s to %s",
		    perfnet_pe(err), (int)strlen(probe->removal) - 1, probe->removal, probe->path);
}

void perfnet_probes_free(struct perfnet_array *probes, struct perfnet_waker *waker)
{
	struct perfnet_tracefs_probe *probe;
	u32 i;

	perfnet_array_for_each(probes, i, probe) {
		perfnet_probe_remove(probe, waker);
		perfnet_free(probe);
	}
	perfnet_array_free(probes);
}
