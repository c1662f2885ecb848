// SPDX-License-Identifier: GPL-2.0
#include <sys/random.h>

#include "core/log.h"
#include "core/settings.h"
#include "lib/text.h"
#include "mini/base/system.h"
#include "mini/params.h"

struct params params = {
	.dest = "", .listen = "", .once = "", .keyfile = "",
	.events = "", .freq = "", .callgraph = "", .record = "",
};

static const struct {
	const char *prefix;
	const char **value;
} names[] = {
	{ "dest=", &params.dest },
	{ "listen=", &params.listen },
	{ "once=", &params.once },
	{ "keyfile=", &params.keyfile },
	{ "events=", &params.events },
	{ "freq=", &params.freq },
	{ "callgraph=", &params.callgraph },
	{ "record=", &params.record },
	{ "patience_ms=", &params.patience },
	{ "silence_ms=", &params.silence },
	{}
};

/* insmod needs quotes within the argument, so its command line may be pasted. */
static char *unquote(char *value)
{
	size_t len = strlen(value);

	if (len < 2 || *value != '"' || value[len - 1] != '"')
		return value;
	value[len - 1] = '\0';
	return value + 1;
}

static bool set_param(char *arg)
{
	for (int i = 0; names[i].prefix; i++) {
		size_t len = strlen(names[i].prefix);

		if (!strncmp(arg, names[i].prefix, len)) {
			*names[i].value = unquote(arg + len);
			return true;
		}
	}
	if (!strcmp(arg, "allow_exec=1"))
		log_notice("only the module runs commands; to measure one, start through ssh");
	if (!strcmp(arg, "allow_exec=0") || !strcmp(arg, "allow_exec=1"))
		return true;

	/* Only its start is logged, since it may be a key. */
	perfnet_log("there is no parameter %.*s; see --help", (int)MIN(strcspn(arg, "="), 12), arg);
	return false;
}

static bool parse_address(const char *name, const char *value, struct perfnet_address *address)
{
	if (!*value || !perfnet_address_parse(value, value == params.once, address))
		return true;
	perfnet_log("%s=%s is not an address; use 1.2.3.4[:port] or [::1][:port]", name, value);
	return false;
}

static const char *find_conflict(void)
{
	u8 key[PERFNET_KEY_SIZE];

	if (!*params.dest && !*params.listen && !*params.once)
		return "give dest= or listen=; see --help";
	if (*params.once && (*params.dest || *params.listen || *params.keyfile))
		return "once= goes with none of dest=, listen= and keyfile=";
	if (*params.listen && !*params.keyfile)
		return "listen= needs keyfile=; make a key with perfnet keygen";
	if (perfnet_parse_key(params.keyfile, strlen(params.keyfile), key))
		return "keyfile= takes the path of a key file, not the key";
	return NULL;
}

/* The recording options are the host's to judge. */
bool params_parse(char **args)
{
	const char *why;

	for (; *args; args++) {
		if (!set_param(*args))
			return false;
	}

	why = find_conflict();
	if (why) {
		perfnet_log("%s", why);
		return false;
	}
	return !(params.patience && perfnet_set_patience(params.patience)) &&
	       !(params.silence && perfnet_set_silence(params.silence)) &&
	       parse_address("dest", params.dest, &params.dest_address) &&
	       parse_address("listen", params.listen, &params.listen_address) &&
	       parse_address("once", params.once, &params.listen_address);
}

/* Returns -EINVAL if the text is no key. */
static int read_key(int fd, bool one_line, u8 key[PERFNET_KEY_SIZE])
{
	char text[PERFNET_KEYFILE_MAX];
	size_t len = 0;
	bool valid;
	long got;

	do {
		got = or_errno(read(fd, text + len, 1));
	} while (got > 0 && !(one_line && text[len] == '\n') && ++len < sizeof(text));

	valid = got >= 0 && len < sizeof(text) && perfnet_parse_key(text, len, key);
	explicit_bzero(text, sizeof(text));

	/* Early in a boot this waits for entropy, which a greeting has no time for. */
	if (valid && getrandom(text, 1, 0) < 0)
		perfnet_log("there are no random numbers (%m), so no host can prove the key");
	return valid ? 0 : MIN(got, 0) ?: -EINVAL;
}

static bool load_keyfile(void)
{
	scoped_fd fd = or_errno(open(params.keyfile, O_RDONLY | O_CLOEXEC));
	u8 key[PERFNET_KEY_SIZE];
	int err = fd < 0 ? fd : read_key(fd, false, key);

	if (err == -EINVAL)
		perfnet_log("keyfile=%s does not hold 64 hex digits; make one with perfnet keygen",
			    params.keyfile);
	else if (err)
		perfnet_log("keyfile=%s cannot be read: %s", params.keyfile, strerror(-err));
	else
		perfnet_set_key(key);
	explicit_bzero(key, sizeof(key));
	return !err;
}

bool params_load_key(u8 onetime_key[PERFNET_KEY_SIZE])
{
	if (*params.once && read_key(STDIN_FILENO, true, onetime_key)) {
		perfnet_log("once= wants the key on stdin, as a line of 64 hex digits");
		return false;
	}
	return !*params.keyfile || load_keyfile();
}

int perfnet_os_serve_options(struct perfnet_request *req)
{
	perfnet_put_text(&req->out, params.events);
	perfnet_put_text(&req->out, params.freq);
	perfnet_put_text(&req->out, params.callgraph);
	perfnet_put_text(&req->out, params.record);
	return 0;
}
