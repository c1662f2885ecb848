// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "core/advice.h"
#include "core/listener.h"
#include "core/log.h"
#include "core/settings.h"
#include "link/keyfile.h"
#include "link/wait.h"
#include "load_error.h"
#include "origin.h"
#include "params.h"

#define VALUE_SIZE	1025	/* the kernel's own limit for a string, and a NUL */

struct perfnet_param {
	const char *name;
	int (*apply)(const char *value);	/* logs why it failed */
	char value[VALUE_SIZE];
	struct perfnet_origin origin;		/* value_lock covers both */
};

/*
 * control_lock covers @stage and @listener, and orders changes, which can take
 * minutes. Sessions read the values meanwhile, so those have a lock of their own.
 */
static DEFINE_MUTEX(control_lock);
static DEFINE_MUTEX(value_lock);
static enum { LOADING, STARTING, LIVE, STOPPED } stage;
static struct perfnet_listener *listener;

module_param_named(allow_exec, perfnet_allow_exec, bool, 0444);
MODULE_PARM_DESC(allow_exec, "let a host that holds the key run a command");

/* Only an ssh start reads this. A write to any parameter clears it, as the module is in use. */
static bool transient;
module_param(transient, bool, 0444);
MODULE_PARM_DESC(transient, "the last ssh start to end unloads the module");

static int perfnet_param_parse_address(const char *name, const char *value,
				       struct perfnet_address *address)
{
	if (perfnet_address_parse(value, false, address)) {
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

static int perfnet_apply_dest(const char *value)
{
	struct perfnet_address address;
	int err = *value ? perfnet_param_parse_address("dest", value, &address) : 0;

	if (err)
		return err;

	perfnet_sessions_end_and_wait(NULL, true);
	return *value ? perfnet_dial_and_wait(&address) : 0;
}

/* Hosts that are already in keep their links. */
static int perfnet_apply_listen(const char *value)
{
	struct perfnet_listener *new = NULL;
	struct perfnet_address address;
	int err = *value ? perfnet_param_parse_address("listen", value, &address) : 0;

	if (err)
		return err;
	if (*value && !perfnet_get_key(NULL)) {
		perfnet_log("listen= needs keyfile=; make a key with perfnet keygen");
		return -EINVAL;
	}

	if (*value)
		new = perfnet_listener_new(&address, NULL);
	if (IS_ERR(new)) {
		perfnet_log("listen=%s failed (%pe)%s", value, new,
			    perfnet_listen_advice(PTR_ERR(new)));
		return PTR_ERR(new);
	}
	perfnet_listener_free(listener);
	listener = new;
	return 0;
}

static int perfnet_apply_keyfile(const char *value)
{
	if (*value)
		return perfnet_keyfile_load(value);
	if (listener) {
		perfnet_log("keyfile= cannot be emptied while listen= is set");
		return -EBUSY;
	}
	perfnet_set_key(NULL);
	return 0;
}

static int perfnet_apply_freq(const char *value)
{
	u32 hz;

	if (!*value || !strcmp(value, "max") || (!kstrtou32(value, 10, &hz) && hz))
		return 0;
	perfnet_log("freq=%s is not a number of samples a second, such as 999", value);
	return -EINVAL;
}

static int perfnet_apply_callgraph(const char *value)
{
	if (!*value || !strcmp(value, "fp") || !strcmp(value, "dwarf") ||
	    str_has_prefix(value, "dwarf,") || !strcmp(value, "unwind") ||
	    str_has_prefix(value, "unwind,"))
		return 0;
	perfnet_log("callgraph=%s is none of fp, dwarf and unwind", value);
	return -EINVAL;
}

/* Only the host can judge these. */
static int perfnet_apply_text(const char *value)
{
	return 0;
}

static struct perfnet_param events = { "events", perfnet_apply_text };
static struct perfnet_param freq = { "freq", perfnet_apply_freq };
static struct perfnet_param callgraph = { "callgraph", perfnet_apply_callgraph };
static struct perfnet_param record = { "record", perfnet_apply_text };
static struct perfnet_param patience = { "patience_ms", perfnet_set_patience,
				 __stringify(PERFNET_PATIENCE_MS) };
static struct perfnet_param silence = { "silence_ms", perfnet_set_silence,
				__stringify(PERFNET_SILENCE_MS) };
static struct perfnet_param keyfile = { "keyfile", perfnet_apply_keyfile };
static struct perfnet_param listen = { "listen", perfnet_apply_listen };
static struct perfnet_param dest = { "dest", perfnet_apply_dest };

static void perfnet_param_store(struct perfnet_param *param, const char *value)
{
	mutex_lock(&value_lock);
	strscpy(param->value, value, sizeof(param->value));
	perfnet_origin_set(&param->origin);
	mutex_unlock(&value_lock);
}

static int perfnet_param_change(struct perfnet_param *param, const char *value)
{
	int err;

	/* At insmod the check comes later, so that the kernel logs no vaguer line of its own. */
	if (stage == LOADING)
		err = 0;
	else if (stage != LIVE)
		err = -EBUSY;
	else if (param == &listen && !strcmp(value, listen.value))
		err = 0;
	else
		err = param->apply(value);

	if (!err)
		perfnet_param_store(param, value);
	if (!err && stage == LIVE)
		transient = false;
	return err;
}

static int perfnet_param_set(const char *text, const struct kernel_param *kp)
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
		err = perfnet_param_change(kp->arg, value);
		mutex_unlock(&control_lock);
	}
	kfree_sensitive(copy);
	return err;
}

static int perfnet_param_get(char *buffer, const struct kernel_param *kp)
{
	const struct perfnet_param *param = kp->arg;
	int len;

	mutex_lock(&value_lock);
	len = scnprintf(buffer, PAGE_SIZE, "%s\n", param->value);
	mutex_unlock(&value_lock);
	return len;
}

/* The kernel calls this at rmmod, and also when a load fails before the module's init. */
static void perfnet_param_free(void *arg)
{
	struct perfnet_param *param = arg;

	perfnet_origin_clear(&param->origin);
}

static const struct kernel_param_ops ops = {
	.set = perfnet_param_set,
	.get = perfnet_param_get,
	.free = perfnet_param_free,
};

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
MODULE_PARM_DESC(callgraph, "fp, dwarf or unwind");
module_param_cb(record, &ops, &record, 0600);
MODULE_PARM_DESC(record, "any other recording options, in double quotes");
module_param_cb(patience_ms, &ops, &patience, 0600);
MODULE_PARM_DESC(patience_ms, "how long a greeting, insmod and rmmod wait for the host");
module_param_cb(silence_ms, &ops, &silence, 0600);
MODULE_PARM_DESC(silence_ms, "how long a host may be silent before its link counts as cut");

int perfnet_params_start(void)
{
	struct perfnet_param *const order[] = {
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
	return perfnet_load_error(err, -EINVAL);
}

void perfnet_params_stop(void)
{
	mutex_lock(&control_lock);
	stage = STOPPED;
	WRITE_ONCE(perfnet_shutting_down, true);

	/* The listener stays until the recordings have ended, for a host that resumes. */
	perfnet_sessions_exit();
	perfnet_listener_free(listener);
	listener = NULL;
	perfnet_sessions_exit();
	perfnet_set_key(NULL);
	mutex_unlock(&control_lock);
}

int perfnet_os_serve_options(struct perfnet_request *req)
{
	u64 origin;

	mutex_lock(&value_lock);
	perfnet_put_text(&req->out, events.value);
	perfnet_put_text(&req->out, freq.value);
	perfnet_put_text(&req->out, callgraph.value);
	perfnet_put_text(&req->out, record.value);
	origin = record.origin.flags | (events.origin.flags & PERFNET_ORIGIN_ROOT);
	if (origin) {
		perfnet_put_le64(&req->out, origin);
		perfnet_origin_put_ids(&record.origin, record.value, &req->out);
	}
	mutex_unlock(&value_lock);
	return 0;
}

void perfnet_params_show(struct perfnet_buffer *out)
{
	mutex_lock(&value_lock);
	perfnet_printf(out, "listen: %s\n", *listen.value ? listen.value : "off");
	mutex_unlock(&value_lock);
	perfnet_printf(out, "key: %s\nallow_exec: %d\n", perfnet_get_key(NULL) ? "set" : "none",
		       perfnet_allow_exec);
}
