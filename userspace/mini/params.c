// SPDX-License-Identifier: GPL-2.0
#include <sys/random.h>

#include "mini/log.h"
#include "mini/params.h"
#include "lib/text.h"

#define DIGITS(number)	#number
#define TEXT_OF(macro)	DIGITS(macro)

struct params params = {
	.dest = "", .listen = "", .once = "", .keyfile = "",
	.events = "", .freq = "", .callgraph = "", .record = "",
	.patience = TEXT_OF(PERFNET_PATIENCE_MS), .silence = TEXT_OF(PERFNET_SILENCE_MS),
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

static bool take(char *arg)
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

	/* Not all of it, which may be a key. */
	log_error("there is no parameter %.*s; see --help", (int)MIN(strcspn(arg, "="), 12), arg);
	return false;
}

static bool parse_address(const char *name, const char *value, struct address *address)
{
	if (!*value || (address_parse(value, address) &&
			(address_port(address) || value == params.once)))
		return true;
	log_error("%s=%s is not an address; use 1.2.3.4[:port] or [::1][:port]", name, value);
	return false;
}

static bool parse_ms(const char *name, const char *value, unsigned int least, unsigned int most,
		     unsigned int *setting)
{
	char *end;
	long ms = strtol(value, &end, 10);

	if (*end || ms < (long)least || ms > (long)most) {
		log_error("%s=%s is not a number of milliseconds from %u to %u", name, value, least,
			  most);
		return false;
	}
	*setting = ms;
	return true;
}

static const char *conflict(void)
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
		if (!take(*args))
			return false;
	}

	why = conflict();
	if (why) {
		log_error("%s", why);
		return false;
	}
	return parse_ms("patience_ms", params.patience, PERFNET_MIN_PATIENCE_MS,
			PERFNET_MAX_PATIENCE_MS, &params.patience_ms) &&
	       parse_ms("silence_ms", params.silence, PERFNET_MIN_SILENCE_MS,
			PERFNET_MAX_SILENCE_MS, &params.silence_ms) &&
	       parse_address("dest", params.dest, &params.dest_address) &&
	       parse_address("listen", params.listen, &params.listen_address) &&
	       parse_address("once", params.once, &params.listen_address);
}

static int read_key(int fd, bool one_line)
{
	char text[PERFNET_KEYFILE_MAX];
	size_t len = 0;
	long got;

	do {
		got = or_errno(read(fd, text + len, 1));
	} while (got > 0 && !(one_line && text[len] == '\n') && ++len < sizeof(text));

	params.keyed = got >= 0 && len < sizeof(text) && perfnet_parse_key(text, len, params.key);
	explicit_bzero(text, sizeof(text));

	/* Early in a boot this waits, which would take a greeting past its deadline. */
	if (params.keyed && getrandom(text, 1, 0) < 0)
		log_error("there are no random numbers (%m), so no host can prove the key");
	return MIN(got, 0);
}

bool params_load_key(void)
{
	scoped_fd fd = -1;
	int err;

	if (*params.once) {
		read_key(STDIN_FILENO, true);
		if (!params.keyed)
			log_error("once= wants the key on stdin, as a line of 64 hex digits");
		return params.keyed;
	}
	if (!*params.keyfile)
		return true;

	fd = or_errno(open(params.keyfile, O_RDONLY | O_CLOEXEC));
	err = fd < 0 ? fd : read_key(fd, false);
	if (err)
		log_error("keyfile=%s cannot be read: %s", params.keyfile, strerror(-err));
	else if (!params.keyed)
		log_error("keyfile=%s does not hold 64 hex digits; make one with perfnet keygen",
			  params.keyfile);
	return params.keyed;
}

void params_put_options(struct perfnet_buffer *out)
{
	const char *const options[] = {
		params.events, params.freq, params.callgraph, params.record, NULL
	};

	for (const char *const *option = options; *option; option++)
		perfnet_put_text(out, *option);
}
