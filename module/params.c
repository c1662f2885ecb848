// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "link/dialler.h"
#include "link/key.h"
#include "link/listener.h"
#include "log.h"
#include "params.h"
#include "lib/timeout.h"

#define VALUE_SIZE	1025	/* the kernel's own limit for a string, and a NUL */

struct param {
	const char *name;
	int (*apply)(const char *value);	/* logs why it failed */
	char value[VALUE_SIZE];
};

/*
 * control_lock covers @stage and @listener, and orders changes, which can take
 * minutes. Sessions read the values meanwhile, so those have a lock of their own.
 */
static DEFINE_MUTEX(control_lock);
static DEFINE_MUTEX(value_lock);
static enum { LOADING, STARTING, LIVE, STOPPED } stage;
static struct perfnet_listener *listener;

bool perfnet_allow_exec;
module_param_named(allow_exec, perfnet_allow_exec, bool, 0444);
MODULE_PARM_DESC(allow_exec, "let a host that holds the key run a command");

/* Only ssh starts read it. Whoever steers the module by hand has a use for it beyond theirs. */
static bool transient;
module_param(transient, bool, 0444);
MODULE_PARM_DESC(transient, "the last ssh start to end unloads the module");

/* Sessions read these with no lock. */
static unsigned int patience_in_ms = PERFNET_PATIENCE_MS;
static unsigned int silence_in_ms = PERFNET_SILENCE_MS;

unsigned long perfnet_patience(void)
{
	return msecs_to_jiffies(READ_ONCE(patience_in_ms));
}

unsigned long perfnet_silence(void)
{
	return msecs_to_jiffies(READ_ONCE(silence_in_ms));
}

static int parse_address(const char *name, const char *value, union perfnet_address *address)
{
	if (perfnet_address_parse(value, address)) {
		perfnet_log("%s=%s is not an address; use 1.2.3.4[:port] or [::1][:port]", name,
			    value);
		return -EINVAL;
	}
	if (!IS_ENABLED(CONFIG_IPV6) && address->any.sa_family == AF_INET6) {
		perfnet_log("%s=%s needs a kernel with CONFIG_IPV6", name, value);
		return -EAFNOSUPPORT;
	}
	return 0;
}

static int apply_dest(const char *value)
{
	union perfnet_address address;
	int err = *value ? parse_address("dest", value, &address) : 0;

	if (err)
		return err;

	perfnet_sessions_end(true);
	perfnet_sessions_wait();
	return *value ? perfnet_dial_and_wait(&address) : 0;
}

/* Hosts that are already in keep their links. */
static int apply_listen(const char *value)
{
	struct perfnet_listener *new = NULL;
	union perfnet_address address;
	int err = *value ? parse_address("listen", value, &address) : 0;

	if (err)
		return err;
	if (*value && !perfnet_key_get(NULL)) {
		perfnet_log("listen= needs keyfile=; make a key with perfnet keygen");
		return -EINVAL;
	}

	if (*value)
		new = perfnet_listener_new(&address, NULL);
	if (IS_ERR(new)) {
		perfnet_log("listen=%s failed (%pe); choose a free port on an address of this machine",
			    value, new);
		return PTR_ERR(new);
	}
	perfnet_listener_free(listener);
	listener = new;
	return 0;
}

static int apply_keyfile(const char *value)
{
	if (*value)
		return perfnet_key_load(value);
	if (listener) {
		perfnet_log("keyfile= cannot be emptied while listen= is set");
		return -EBUSY;
	}
	perfnet_key_forget();
	return 0;
}

static int apply_freq(const char *value)
{
	u32 hz;

	if (!*value || !strcmp(value, "max") || (!kstrtou32(value, 10, &hz) && hz))
		return 0;
	perfnet_log("freq=%s is not a number of samples a second, such as 999", value);
	return -EINVAL;
}

static int apply_callgraph(const char *value)
{
	if (!*value || !strcmp(value, "fp") || !strcmp(value, "dwarf") ||
	    str_has_prefix(value, "dwarf,"))
		return 0;
	perfnet_log("callgraph=%s is neither fp nor dwarf", value);
	return -EINVAL;
}

static int perfnet_set_ms(const char *name, const char *value, unsigned int least,
			  unsigned int most, unsigned int *setting)
{
	unsigned int ms;

	if (kstrtouint(value, 10, &ms) || ms < least || ms > most) {
		perfnet_log("%s=%s is not a number of milliseconds from %u to %u", name, value,
			    least, most);
		return -EINVAL;
	}
	WRITE_ONCE(*setting, ms);
	return 0;
}

static int apply_patience(const char *value)
{
	return perfnet_set_ms("patience_ms", value, PERFNET_MIN_PATIENCE_MS,
			      PERFNET_MAX_PATIENCE_MS, &patience_in_ms);
}

static int apply_silence(const char *value)
{
	return perfnet_set_ms("silence_ms", value, PERFNET_MIN_SILENCE_MS, PERFNET_MAX_SILENCE_MS,
			      &silence_in_ms);
}

/* Only the host can judge these. */
static int apply_text(const char *value)
{
	return 0;
}

static struct param events = { "events", apply_text };
static struct param freq = { "freq", apply_freq };
static struct param callgraph = { "callgraph", apply_callgraph };
static struct param record = { "record", apply_text };
static struct param patience = { "patience_ms", apply_patience, __stringify(PERFNET_PATIENCE_MS) };
static struct param silence = { "silence_ms", apply_silence, __stringify(PERFNET_SILENCE_MS) };
static struct param keyfile = { "keyfile", apply_keyfile };
static struct param listen = { "listen", apply_listen };
static struct param dest = { "dest", apply_dest };

static void store(struct param *param, const char *value)
{
	mutex_lock(&value_lock);
	strscpy(param->value, value, sizeof(param->value));
	mutex_unlock(&value_lock);
}

static int change(struct param *param, const char *value)
{
	int err;

	/* Checked later, so that the kernel adds no vaguer line of its own. */
	if (stage == LOADING)
		err = 0;
	else if (stage != LIVE)
		err = -EBUSY;
	else if (param == &listen && !strcmp(value, listen.value))
		err = 0;
	else
		err = param->apply(value);

	if (!err)
		store(param, value);
	if (!err && stage == LIVE)
		transient = false;
	return err;
}

static int set(const char *text, const struct kernel_param *kp)
{
	char *copy = kstrdup(text ?: "", GFP_KERNEL);
	const char *value;
	int err;

	if (!copy)
		return -ENOMEM;

	value = strim(copy);
	err = strlen(value) < VALUE_SIZE ? mutex_lock_killable(&control_lock) : -ENOSPC;
	if (err == -ENOSPC)
		perfnet_log("%s= is above the limit of %d characters", kp->name, VALUE_SIZE - 1);
	if (!err) {
		err = change(kp->arg, value);
		mutex_unlock(&control_lock);
	}
	kfree_sensitive(copy);
	return err;
}

static int get(char *buffer, const struct kernel_param *kp)
{
	const struct param *param = kp->arg;
	int len;

	mutex_lock(&value_lock);
	len = scnprintf(buffer, PAGE_SIZE, "%s\n", param->value);
	mutex_unlock(&value_lock);
	return len;
}

static const struct kernel_param_ops ops = { .set = set, .get = get };

module_param_cb(dest, &ops, &dest, 0600);
MODULE_PARM_DESC(dest, "call a receiver at 1.2.3.4[:port] or [::1][:port]");
module_param_cb(listen, &ops, &listen, 0600);
MODULE_PARM_DESC(listen, "answer hosts at this address; needs keyfile");
module_param_cb(keyfile, &ops, &keyfile, 0600);
MODULE_PARM_DESC(keyfile, "the file that holds the shared key");
module_param_cb(events, &ops, &events, 0600);
MODULE_PARM_DESC(events, "as perf's -e");
module_param_cb(freq, &ops, &freq, 0600);
MODULE_PARM_DESC(freq, "as perf's -F");
module_param_cb(callgraph, &ops, &callgraph, 0600);
MODULE_PARM_DESC(callgraph, "fp or dwarf");
module_param_cb(record, &ops, &record, 0600);
MODULE_PARM_DESC(record, "any other recording options, in double quotes");
module_param_cb(patience_ms, &ops, &patience, 0600);
MODULE_PARM_DESC(patience_ms, "how long a greeting, insmod and rmmod wait for the host");
module_param_cb(silence_ms, &ops, &silence, 0600);
MODULE_PARM_DESC(silence_ms, "how long a host may be silent before its link counts as cut");

int perfnet_params_start(void)
{
	struct param *const order[] = {
		&freq, &callgraph, &patience, &silence, &keyfile, &listen, &dest
	};
	int i, err = 0;

	mutex_lock(&control_lock);
	stage = STARTING;
	for (i = 0; !err && i < ARRAY_SIZE(order); i++)
		err = order[i]->apply(order[i]->value);
	if (!err)
		stage = LIVE;
	mutex_unlock(&control_lock);

	if (err)
		perfnet_params_stop();
	return err;
}

void perfnet_params_stop(void)
{
	mutex_lock(&control_lock);
	stage = STOPPED;

	/* The listener stays until the recordings have ended, for a host that resumes. */
	perfnet_sessions_exit();
	perfnet_listener_free(listener);
	listener = NULL;
	perfnet_sessions_exit();
	perfnet_key_forget();
	mutex_unlock(&control_lock);
}

void perfnet_params_put_options(struct perfnet_buffer *out)
{
	mutex_lock(&value_lock);
	perfnet_put_text(out, events.value);
	perfnet_put_text(out, freq.value);
	perfnet_put_text(out, callgraph.value);
	perfnet_put_text(out, record.value);
	mutex_unlock(&value_lock);
}

void perfnet_params_show(struct perfnet_buffer *out)
{
	mutex_lock(&value_lock);
	perfnet_printf(out, "listen: %s\n", *listen.value ? listen.value : "off");
	mutex_unlock(&value_lock);
	perfnet_printf(out, "key: %s\nallow_exec: %d\n", perfnet_key_get(NULL) ? "set" : "none",
		       perfnet_allow_exec);
}
