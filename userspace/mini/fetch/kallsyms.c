// SPDX-License-Identifier: GPL-2.0
#include "core/session.h"
#include "mini/fetch/kallsyms.h"

#define PIECE		(500 << 10)
#define YIELD_EVERY	4096	/* lines */
#define LONGEST_NAME	512

int kallsyms_open(struct kallsyms *kallsyms)
{
	kallsyms_close(kallsyms);
	kallsyms->lines = malloc(sizeof(*kallsyms->lines));
	if (!kallsyms->lines)
		return -ENOMEM;
	lines_init(kallsyms->lines, file_open(O_RDONLY, "/proc/kallsyms"));
	return kallsyms->lines->error;
}

void kallsyms_close(struct kallsyms *kallsyms)
{
	if (kallsyms->lines)
		drop_fd(&kallsyms->lines->fd);
	free(kallsyms->lines);
	*kallsyms = (struct kallsyms) {};
}

/* "ADDRESS TYPE NAME\t[MODULE]". Padding and the assembler's labels are no functions. */
static bool kallsyms_parse_line(char *line, struct ksym *symbol)
{
	char *type = strchrnul(line, ' '), *name, *module;

	if (!*type || !type[1] || !strchr("tTwW", type[1]) || !type[2])
		return false;

	name = type + 3;
	if (*name == '$' || *name == '.' || !strncmp(name, "__pfx_", strlen("__pfx_")))
		return false;

	module = strchrnul(name, '\t');
	if (*module) {
		*module = '\0';
		module += 1 + (module[1] == '[');
		*strchrnul(module, ']') = '\0';
	}
	*symbol = (struct ksym) { strtoull(line, NULL, 16), name, module };
	return true;
}

bool kallsyms_next(struct kallsyms *kallsyms, struct perfnet_session *session)
{
	while (!kallsyms->error) {
		char *line = lines_next(kallsyms->lines);

		if (!line) {
			kallsyms->error = kallsyms->lines->error;
			break;
		}
		if (session && !(++kallsyms->count % YIELD_EVERY))
			kallsyms->error = perfnet_session_yield(session);
		if (kallsyms_parse_line(line, &kallsyms->last))
			return true;
	}
	return false;
}

u64 kallsyms_text(void)
{
	struct kallsyms kallsyms = {};
	u64 text = 0;

	if (!kallsyms_open(&kallsyms)) {
		while (kallsyms_next(&kallsyms, NULL) && kallsyms.last.address) {
			if (!strcmp(kallsyms.last.name, "_stext")) {
				text = kallsyms.last.address;
				break;
			}
		}
	}
	kallsyms_close(&kallsyms);
	return text;
}

/* Moves on to the kernel's own first function at @address or above. They come in order. */
static bool kallsyms_skip_to(struct kallsyms *kallsyms, struct perfnet_session *session,
			     u64 address)
{
	while (kallsyms->last.address < address) {
		if (!kallsyms_next(kallsyms, session) || *kallsyms->last.module)
			return false;
	}
	return true;
}

static int explain_absence(struct perfnet_request *req)
{
	if (access("/proc/kallsyms", F_OK))
		return perfnet_refuse(req, -ENOENT, "the target's kernel lacks CONFIG_KALLSYMS");
	if (geteuid())
		return perfnet_refuse(req, -EACCES,
				      "its addresses are hidden from the mini recorder; run it as root");
	return perfnet_refuse(req, -EACCES,
			      "its addresses are hidden from the mini recorder; set kernel.kptr_restrict to 1 on the target");
}

/* Returns where the next piece starts, or 0. Of the names for one address, the first is sent. */
static u64 put_symbols(struct kallsyms *kallsyms, struct perfnet_session *session,
		     struct perfnet_buffer *out)
{
	while (out->len < PIECE && !out->error) {
		u64 start = kallsyms->last.address;
		char name[LONGEST_NAME];
		bool more;

		snprintf(name, sizeof(name), "%s", kallsyms->last.name);
		more = kallsyms_skip_to(kallsyms, session, start + 1);
		perfnet_printf(out, "%" PRIx64 " %" PRIx64 " %s\n", start,
			       more ? kallsyms->last.address - start : 1, name);
		if (!more || !strcmp(name, "_etext"))
			return 0;
	}
	return kallsyms->last.address;
}

/* The file stays open from one piece to the next. */
static __thread struct kallsyms piecewise;

void kallsyms_thread_exit(void)
{
	kallsyms_close(&piecewise);
}

int perfnet_os_serve_kallsyms(struct perfnet_request *req)
{
	struct perfnet_session *session = req->session;
	struct kallsyms *kallsyms = &piecewise;
	u64 address = perfnet_get_le64(&req->in);
	int err = address ? 0 : explain_absence(req);
	__le64 next = 0;

	if (!err && kallsyms->last.address != address)
		err = kallsyms_open(kallsyms);

	perfnet_put_le64(&req->out, 0);
	if (!err && kallsyms_skip_to(kallsyms, session, address))
		next = htole64(put_symbols(kallsyms, session, &req->out));
	if (!req->out.error)
		memcpy(req->out.data, &next, sizeof(next));

	err = err ?: kallsyms->error;
	if (err || !next)
		kallsyms_close(kallsyms);
	return err;
}
