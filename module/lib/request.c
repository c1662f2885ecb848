// SPDX-License-Identifier: GPL-2.0
#include "lib/request.h"

#define WHEN_RECORDING	(1 << PERFNET_RECORDING)
#define WHEN_CUT	(1 << PERFNET_CUT)
#define ALWAYS		((1 << PERFNET_IDLE) | WHEN_RECORDING | WHEN_CUT)

static const struct {
	u8 phases;
	u8 grant;
} rules[PERFNET_REPLY] = {
	[PERFNET_INFO]		 = { ALWAYS, 0 },
	[PERFNET_OPTIONS]	 = { ALWAYS, 0 },
	[PERFNET_STATUS]	 = { ALWAYS, 0 },
	[PERFNET_META]		 = { ALWAYS, 0 },
	[PERFNET_META_LIST]	 = { ALWAYS, 0 },
	[PERFNET_KALLSYMS]	 = { ALWAYS, 0 },
	[PERFNET_BEGIN]		 = { ALWAYS, 0 },
	[PERFNET_END]		 = { ALWAYS, 0 },
	[PERFNET_RESUME]	 = { WHEN_CUT, 0 },
	[PERFNET_CLOCK]		 = { WHEN_RECORDING, 0 },
	[PERFNET_MODULES]	 = { WHEN_RECORDING, 0 },
	[PERFNET_MODULE_SYMBOLS] = { WHEN_RECORDING, 0 },
	[PERFNET_FOLLOW]	 = { WHEN_RECORDING, 0 },
	[PERFNET_OPEN]		 = { WHEN_RECORDING, 0 },
	[PERFNET_ENABLE]	 = { WHEN_RECORDING, 0 },
	[PERFNET_RUNNING]	 = { WHEN_RECORDING, 0 },
	[PERFNET_WALK]		 = { WHEN_RECORDING, 0 },
	[PERFNET_FLUSH]		 = { WHEN_RECORDING, 0 },
	[PERFNET_STOP]		 = { WHEN_RECORDING, 0 },
	[PERFNET_COUNTS]	 = { WHEN_RECORDING, 0 },
	[PERFNET_HOLD]		 = { WHEN_RECORDING, 0 },
	[PERFNET_READ]		 = { WHEN_RECORDING, 0 },
	[PERFNET_RELEASE]	 = { WHEN_RECORDING, 0 },
	[PERFNET_SNAPSHOT]	 = { WHEN_RECORDING, 0 },
	[PERFNET_KSYMBOL]	 = { WHEN_RECORDING, 0 },
	[PERFNET_SPAWN]		 = { WHEN_RECORDING, PERFNET_GRANT_EXEC },
	[PERFNET_EXEC]		 = { WHEN_RECORDING, PERFNET_GRANT_EXEC },
	[PERFNET_SIGNAL]	 = { WHEN_RECORDING, PERFNET_GRANT_EXEC },
	[PERFNET_OUTPUT]	 = { WHEN_RECORDING, PERFNET_GRANT_EXEC },
	[PERFNET_PROBE]		 = { WHEN_RECORDING, PERFNET_GRANT_PROBES },
	[PERFNET_IDENTIFY]	 = { WHEN_RECORDING, PERFNET_GRANT_PROBES },
};

int perfnet_refuse(struct perfnet_request *req, int err, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(req->why, sizeof(req->why), fmt, args);
	va_end(args);
	return err;
}

void perfnet_refuse_host(struct perfnet_request *req, int err)
{
	if (err == -EUSERS)
		perfnet_refuse(req, err, "the target serves %d hosts already, which is its limit",
			       PERFNET_MAX_SESSIONS);
	else if (err == -EKEYEXPIRED)
		perfnet_refuse(req, err, "the one-time key has been used");
	else
		perfnet_refuse(req, err, "the target cannot start a thread (error %d); try again",
			       -err);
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

bool perfnet_request_known(u16 type)
{
	return type < PERFNET_REPLY && rules[type].phases;
}

u32 perfnet_request_needs(u16 type)
{
	return perfnet_request_known(type) ? rules[type].grant : 0;
}

int perfnet_request_require(struct perfnet_request *req, u32 grant)
{
	u32 missing = grant & ~req->grant;

	if (missing & PERFNET_GRANT_EXEC)
		return perfnet_refuse(req, -EPERM,
				      "running a command needs the key and allow_exec=1 at insmod");
	if (missing)
		return perfnet_refuse(req, -EPERM,
				      "probes need a key: use keyfile= on the target, and --keyfile");
	return 0;
}

int perfnet_request_admit(struct perfnet_request *req, enum perfnet_phase phase, u32 grant)
{
	if (!perfnet_request_known(req->type))
		return perfnet_refuse(req, -EOPNOTSUPP,
				      "the target does not know request %u; update its perfnet",
				      req->type);

	req->grant = grant;
	if (perfnet_request_require(req, perfnet_request_needs(req->type)))
		return -EPERM;

	if (!(rules[req->type].phases & (1 << phase)))
		return perfnet_refuse(req, -ESTALE, "the target has no such recording");
	return 0;
}

void perfnet_request_set_error(struct perfnet_request *req, int err)
{
	perfnet_buffer_free(&req->out);
	perfnet_put_le64(&req->out, -err);
	perfnet_put_text(&req->out, req->why);
}
