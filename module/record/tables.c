// SPDX-License-Identifier: GPL-2.0
/* The requests by which a host learns which unwind tables are needed, and sends them. */
#include <linux/mman.h>

#include "core/find.h"
#include "record/recording.h"
#include "record/walk_maps.h"
#include "unwind/unwinder.h"

/* The host is told what the walk would tell it of that map, and identifies the file as usual. */
static int perfnet_tables_describe(const struct perfnet_code *code, struct perfnet_buffer *out)
{
	const struct perfnet_code_place *place = &code->place;
	struct perfnet_mmap2_record record = {
		.header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER },
		.pid = place->pid,
		.tid = place->pid,
		.start = place->start,
		.len = place->len,
		.pgoff = place->pgoff,
		.prot = PROT_READ | PROT_EXEC,
	};
	struct perfnet_build_id id;
	const char *name = "[vdso]";
	char *path = NULL;

	if (place->file) {
		if (perfnet_file_build_id(place->file, &id) == -ENOEXEC)
			return -ENOEXEC;
		path = perfnet_alloc(PATH_MAX);
		if (!path)
			return -ENOMEM;
		name = perfnet_walk_file_name(place->file, path);
		perfnet_walk_identify(&record, place->file, &id, true);
	}
	perfnet_put_le64(out, code->number);
	perfnet_put_record(out, &record, sizeof(record), name);
	perfnet_free(path);
	return 0;
}

int perfnet_os_serve_wanted(struct perfnet_request *req)
{
	struct perfnet_unwinder *unwinder = req->rec->os->unwinder;

	if (!unwinder)
		return 0;
	return perfnet_codes_serve_wanted(&unwinder->codes, perfnet_tables_describe, req);
}

int perfnet_os_serve_table(struct perfnet_request *req)
{
	struct perfnet_unwinder *unwinder = req->rec->os->unwinder;

	return unwinder ? perfnet_codes_serve_table(&unwinder->codes, req) :
			  perfnet_refuse(req, -EBADF, "no such table is wanted");
}
