// SPDX-License-Identifier: GPL-2.0
#include "core/request.h"

int perfnet_refuse(struct perfnet_request *req, int err, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(req->why, sizeof(req->why), fmt, args);
	va_end(args);
	return err;
}

int perfnet_request_malformed(struct perfnet_request *req)
{
	return perfnet_refuse(req, -EBADMSG, "request %u is malformed, or too new for this target",
			      req->type);
}

int perfnet_request_parsed(struct perfnet_request *req)
{
	return req->in.failed || req->in.left ? perfnet_request_malformed(req) : 0;
}

int perfnet_request_may_probe(struct perfnet_request *req)
{
	if (req->grant & PERFNET_GRANT_PROBES)
		return 0;
	return perfnet_refuse(req, -EPERM,
			      "probes need a key: use keyfile= on the target, and --keyfile");
}
