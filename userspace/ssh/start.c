// SPDX-License-Identifier: GPL-2.0
#include "ssh/password.h"
#include "ssh/payload.h"
#include "ssh/scripts.h"
#include "ssh/start.h"
#include "util/message.h"
#include "util/signals.h"

/* After this long, what ssh has printed may be something that the user must act on. */
#define TIME_TO_SHOW	(2 * NS_PER_S)
#define TIME_TO_CLEAN	(30 * NS_PER_S)

static bool parse_target(struct ssh_start *ssh, const char **port, GError **error)
{
	const char *remote = ssh->options->remote;
	const char *user, *host;
	char *at;

	ssh->remote = g_strdup(remote);
	user = ssh->remote;
	at = strrchr(ssh->remote, '@');
	*at = '\0';

	/* ssh would take a leading dash for an option. */
	if (!net_split(at + 1, &host, port) || !*host || *host == '-' || *user == '-')
		return fail(error, ERROR_USAGE, "'%s' is not a login; use USER@HOST[:PORT]",
			    remote);

	ssh->login = *user ? g_strconcat(user, "@", host, NULL) : g_strdup(host);
	route_init(&ssh->route, host, &ssh->job);
	return true;
}

static bool check_readable(const char *option, const char *path, GError **error)
{
	return !path || !access(path, R_OK) || fail_errno(error, "cannot read %s %s", option, path);
}

static bool run_ssh(struct ssh_start *ssh, const char *port, GError **error)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *forward = NULL;
	g_auto(GStrv) argv = NULL;

	if (ssh->options->ssh)
		g_strv_builder_addv(builder, (const char **)ssh->options->ssh);
	else
		g_strv_builder_add_many(builder, "ssh", "-T", NULL);
	if (port)
		g_strv_builder_add_many(builder, "-p", port, NULL);
	if (ssh->options->tunnel) {
		forward = route_use_tunnel(&ssh->route, error);
		if (!forward)
			return false;
		g_strv_builder_add_many(builder, "-L", forward, NULL);
	}
	g_strv_builder_add(builder, ssh->login);
	argv = g_strv_builder_end(builder);
	ssh->job.shell = shell_open(argv, error);
	return ssh->job.shell;
}

static void show_ssh_stderr(struct ssh_start *ssh)
{
	g_autofree char *text = shell_take_text(ssh->job.shell);
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	for (char **line = lines; *line; line++) {
		if (*g_strchomp(*line))
			message_info("ssh: %s", *line);
	}
}

static void send_to_root(struct ssh_start *ssh, char *text)
{
	shell_send(ssh->job.shell, "root", text, strlen(text));
	explicit_bzero(text, strlen(text));
	g_free(text);
}

/* user.sh and root.sh are each started by a shell that says "hello" and then reads the script. */
static void on_hello(struct ssh_start *ssh)
{
	if (ssh->stage == SSH_LOGGING_IN) {
		g_autofree char *script = scripts_user();

		show_ssh_stderr(ssh);
		shell_printf(ssh->job.shell, "%s", script);
		ssh->stage = SSH_GETTING_ROOT;
	} else if (ssh->stage == SSH_GETTING_ROOT) {
		g_autofree char *script = scripts_root();
		g_autofree char *grant = route_grant(&ssh->route);

		g_free(shell_take_reason(ssh->job.shell));
		send_to_root(ssh, g_strconcat(script, grant, NULL));
		ssh->stage = SSH_LOADING;
	}
}

/* @address is the third word of $SSH_CONNECTION. An IPv6 scope is the target's, so it is cut. */
static void on_connection(struct ssh_start *ssh, char *address)
{
	g_strdelimit(address, "%", '\0');
	if (g_str_has_prefix(address, "::ffff:") && strchr(address, '.'))
		address += strlen("::ffff:");
	if (!ssh->route.address && g_hostname_is_ip_address(address))
		ssh->route.address = g_strdup(address);
}

static bool upload_file(struct ssh_start *ssh, const char *name, GBytes *file)
{
	if (!file)
		return false;

	message_debug("uploading %s (%zu bytes)", name, g_bytes_get_size(file));
	send_to_root(ssh, g_strdup_printf("%zu\n", g_bytes_get_size(file)));
	shell_send(ssh->job.shell, "root", g_bytes_get_data(file, NULL), g_bytes_get_size(file));
	g_bytes_unref(file);
	return true;
}

static bool send_mini(struct ssh_start *ssh, const char *machine, const char *also, GError **error)
{
	const char *path = ssh->options->mini;
	g_autofree char *reason = shell_take_reason(ssh->job.shell);
	GBytes *mini = payload_mini(path, machine, NULL);
	char key[KEY_TEXT_SIZE];

	if (!mini && g_str_equal(machine, "aarch64") && g_str_equal(also, "arm"))
		mini = payload_mini(path, also, NULL);
	g_free(ssh->why_mini);
	ssh->why_mini = g_strdup_printf("%s cannot use the module (%s)", ssh->route.name,
					*reason ? reason : "it has none");
	if (!upload_file(ssh, "the mini recorder", mini ?: payload_mini(path, machine, error))) {
		g_prefix_error(error, "%s, and ", ssh->why_mini);
		return false;
	}
	key_format(ssh->route.key.bytes, key);
	send_to_root(ssh, g_strdup(key));
	return true;
}

/*
 * Answers "want NAME MACHINE RELEASE ALSO" with an upload, or with a size of 0 for none. ALSO is
 * another machine whose programs the target has.
 */
static bool on_want(struct ssh_start *ssh, char **words, GError **error)
{
	const char *module = ssh->options->module;

	if (!g_str_equal(words[1], "perfnet.ko"))
		return send_mini(ssh, words[2], words[4], error);
	if (module)
		return upload_file(ssh, "the module",
				   payload_module(module, words[2], words[3], error));
	send_to_root(ssh, g_strdup("0\n"));
	return true;
}

static bool on_port(struct ssh_start *ssh, const char *text, GError **error)
{
	guint64 port;

	if (!g_ascii_string_to_unsigned(text, 10, 1, UINT16_MAX, &port, NULL))
		return fail(error, EPROTO, "the target broke the protocol: '%s' is no port", text);
	if (ssh->why_mini)
		message_info("%s; using the mini recorder", ssh->why_mini);
	ssh->route.port = port;
	ssh->stage = SSH_LISTENING;
	return true;
}

static bool on_password(struct ssh_start *ssh, GError **error)
{
	bool again = ssh->asked_password;

	ssh->asked_password = true;
	return password_relay(ssh->job.shell, ssh->login, again, error);
}

static bool handle_line(struct ssh_start *ssh, char **words, GError **error)
{
	const char *verb = words[0];

	if (g_str_equal(verb, "password") && ssh->stage == SSH_GETTING_ROOT)
		return on_password(ssh, error);
	if (g_str_equal(verb, "want"))
		return on_want(ssh, words, error);
	if (g_str_equal(verb, "port"))
		return on_port(ssh, words[1], error);
	if (g_str_equal(verb, "full"))
		return fail(error, ENOSPC, "%s has no room for an upload; free some in its /tmp",
			    ssh->route.name);

	if (g_str_equal(verb, "hello"))
		on_hello(ssh);
	else if (g_str_equal(verb, "connection"))
		on_connection(ssh, words[3]);
	return true;
}

static bool explain_end(struct ssh_start *ssh, GError **error)
{
	g_autofree char *said = shell_take_reason(ssh->job.shell);
	const char *reason = *said ? said : "ssh ended without a word";
	const char *login = ssh->login;

	if (ssh->stage == SSH_LOGGING_IN)
		return fail(error, EACCES,
			    "cannot log in to %s (%s); make 'ssh %s true' work, or give --ssh",
			    login, reason, login);
	if (ssh->stage == SSH_GETTING_ROOT)
		return fail(error, EPERM,
			    "%s cannot become root (%s); let that user run sudo, or log in as root",
			    login, reason);
	if (ssh->why_mini)
		return fail(error, ENOEXEC,
			    "%s, and the mini recorder failed (%s); check --module or --mini",
			    ssh->why_mini, reason);
	return fail(error, ECONNRESET, "the start on %s broke off (%s); try again", login, reason);
}

/* There is no time limit, since a login may wait for the user. */
static bool run_until_listening(struct ssh_start *ssh, GError **error)
{
	while (ssh->stage != SSH_LISTENING) {
		g_auto(GStrv) words = shell_next(ssh->job.shell, now_ns() + TIME_TO_SHOW);

		if (signals_count())
			return fail(error, ECANCELED, "interrupted");
		if (shell_has_ended(ssh->job.shell))
			return explain_end(ssh, error);
		if (words && !handle_line(ssh, words, error))
			return false;
		if (!words && ssh->stage == SSH_LOGGING_IN && isatty(STDERR_FILENO))
			show_ssh_stderr(ssh);
	}
	return true;
}

bool ssh_start(struct ssh_start *ssh, const struct options *options, GError **error)
{
	const char *port = NULL;

	*ssh = (struct ssh_start) { .options = options };
	return parse_target(ssh, &port, error) &&
	       check_readable("--module", options->module, error) &&
	       check_readable("--mini", options->mini, error) && run_ssh(ssh, port, error) &&
	       run_until_listening(ssh, error);
}

/* The target cleans up when its stdin ends, so it also does if the host dies. */
static void await_clean_up(struct ssh_start *ssh)
{
	struct shell *shell = ssh->job.shell;
	u64 deadline = now_ns() + (signals_insist() ? NS_PER_S : TIME_TO_CLEAN);

	shell_pass_output(shell, -1);
	shell_send_eof(shell);
	while (!shell_has_ended(shell)) {
		g_auto(GStrv) words = shell_next(shell, deadline);

		if (!words)
			break;
		if (g_str_equal(words[0], "stays"))
			message_info("the module stays loaded on %s, since it is in use",
				     ssh->route.name);
	}
	if (!shell_has_ended(shell))
		message_warn("%s has not confirmed its clean-up, and is left to finish it",
			     ssh->route.name);
}

void ssh_end(struct ssh_start *ssh)
{
	if (ssh->stage != SSH_LOGGING_IN)
		await_clean_up(ssh);
	shell_free(ssh->job.shell);
	route_clear(&ssh->route);
	g_free(ssh->why_mini);
	g_free(ssh->login);
	g_free(ssh->remote);
}
