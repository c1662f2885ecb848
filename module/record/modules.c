// SPDX-License-Identifier: GPL-2.0
#include <linux/kobject.h>
#include <linux/siphash.h>

#include "compat/compat.h"
#include "record/modules.h"
#include "record/recording.h"
#include "unwind/kernel_steps.h"

/* How much is remembered of unloaded modules. The oldest make room. */
#define MOST_GONE	256
#define MOST_GONE_BYTES	(16 << 20)

struct perfnet_kmod {
	struct list_head node;
	struct module *mod;		/* NULL once it is unloaded */
	struct perfnet_buffer symbols;	/* filled in when it is unloaded */
	u64 serial;
	u64 start, size;
	u64 loaded, unloaded;		/* CLOCK_MONOTONIC */
	bool has_digest;
	siphash_key_t digest;
	char name[MODULE_NAME_LEN];
};

/* Covers all below. A listed module cannot be freed: its GOING notice waits here. */
static DEFINE_MUTEX(lock);
static LIST_HEAD(entries);
static unsigned int users;
static u64 epoch = 1;

/* core_kallsyms is complete before the COMING notice, and never changes. */
static const char *perfnet_kmod_text_symbol(const struct perfnet_kmod *entry, unsigned int i,
					    u64 *offset, u64 *size)
{
	const struct mod_kallsyms *table = &entry->mod->core_kallsyms;
	const char *name = table->strtab + table->symtab[i].st_name;

	*offset = (table->symtab[i].st_value & ~PERFNET_THUMB_BIT) - entry->start;
	*size = table->symtab[i].st_size;
	if (*offset >= entry->size || !*size || !*name || str_has_prefix(name, "__pfx_"))
		return NULL;
	return name;
}

static void perfnet_kmod_put_symbols(const struct perfnet_kmod *entry, struct perfnet_buffer *out)
{
	unsigned int i;

	for (i = 0; i < entry->mod->core_kallsyms.num_symtab; i++) {
		u64 offset, size;
		const char *name = perfnet_kmod_text_symbol(entry, i, &offset, &size);

		if (name)
			perfnet_printf(out, "%llx %llx %s\n", offset, size, name);
		cond_resched();
	}
}

/* Each symbol is hashed with the digest so far as the key. The result is not secure. */
static void perfnet_kmod_make_digest(struct perfnet_kmod *entry)
{
	siphash_key_t *digest = &entry->digest;
	unsigned int i;

	for (i = 0; !entry->has_digest && i < entry->mod->core_kallsyms.num_symtab; i++) {
		u64 offset, size;
		const char *name = perfnet_kmod_text_symbol(entry, i, &offset, &size);

		if (!name)
			continue;
		digest->key[0] = siphash(name, strlen(name), digest);
		digest->key[1] = siphash_2u64(offset, size, digest);
		cond_resched();
	}
	entry->has_digest = true;
}

static struct perfnet_kmod *perfnet_kmod_find(const struct module *mod)
{
	struct perfnet_kmod *entry;

	list_for_each_entry(entry, &entries, node) {
		if (entry->mod == mod)
			return entry;
	}
	return NULL;
}

static void perfnet_kmod_add(struct perfnet_kmod *entry, struct module *mod, u64 loaded)
{
	entry->mod = mod;
	entry->loaded = loaded;
	perfnet_module_text(mod, &entry->start, &entry->size);
	perfnet_kernel_steps_add_text(entry->start, entry->size);
	strscpy(entry->name, mod->name, sizeof(entry->name));
	list_add_tail(&entry->node, &entries);
	WRITE_ONCE(epoch, epoch + 1);
	entry->serial = epoch;
}

static void perfnet_kmod_free(struct perfnet_kmod *entry)
{
	list_del(&entry->node);
	perfnet_buffer_free(&entry->symbols);
	kfree(entry);
}

static void perfnet_kmods_trim(unsigned int count, size_t bytes)
{
	struct perfnet_kmod *entry, *previous;

	list_for_each_entry_safe_reverse(entry, previous, &entries, node) {
		if (entry->mod)
			continue;
		if (!count || entry->symbols.size > bytes) {
			perfnet_kmod_free(entry);
			continue;
		}
		count--;
		bytes -= entry->symbols.size;
	}
}

static void perfnet_kmod_loaded(struct module *mod)
{
	struct perfnet_kmod *entry = kzalloc(sizeof(*entry), GFP_KERNEL);

	if (entry)
		perfnet_kmod_add(entry, mod, ktime_get_ns());
}

static void perfnet_kmod_unloaded(struct perfnet_kmod *entry)
{
	if (users) {
		perfnet_kmod_make_digest(entry);
		perfnet_kmod_put_symbols(entry, &entry->symbols);
	}
	perfnet_kernel_steps_remove_text(entry->start, entry->size);
	entry->mod = NULL;
	entry->unloaded = ktime_get_ns();
	list_move_tail(&entry->node, &entries);
	WRITE_ONCE(epoch, epoch + 1);
	perfnet_kmods_trim(users ? MOST_GONE : 0, MOST_GONE_BYTES);
}

/* LIVE adds a module too, since its COMING notice may have come before we listened. */
static int perfnet_module_notify(struct notifier_block *block, unsigned long state, void *mod)
{
	struct perfnet_kmod *entry;

	mutex_lock(&lock);
	entry = perfnet_kmod_find(mod);
	if (entry && state == MODULE_STATE_GOING)
		perfnet_kmod_unloaded(entry);
	else if (!entry && state != MODULE_STATE_GOING)
		perfnet_kmod_loaded(mod);
	mutex_unlock(&lock);

	perfnet_recordings_wake(PERFNET_WAKEUP_STATE);
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = perfnet_module_notify };

/* The list of modules is not exported, but sysfs has them all beside ours. */
static bool perfnet_kmod_add_unlisted(struct perfnet_kmod *entry)
{
	struct kset *kset = THIS_MODULE->mkobj.kobj.kset;
	struct kobject *kobj;

	spin_lock(&kset->list_lock);
	list_for_each_entry(kobj, &kset->list, entry) {
		struct module *mod = container_of(kobj, struct module_kobject, kobj)->mod;
		enum module_state state = mod ? READ_ONCE(mod->state) : MODULE_STATE_GOING;

		if ((state == MODULE_STATE_LIVE || state == MODULE_STATE_COMING) &&
		    !perfnet_kmod_find(mod)) {
			perfnet_kmod_add(entry, mod, 0);
			break;
		}
	}
	spin_unlock(&kset->list_lock);
	return entry->mod;
}

int perfnet_modules_init(void)
{
	int err = register_module_notifier(&notifier);
	struct perfnet_kmod *entry;

	if (err)
		return err;

	perfnet_kernel_steps_init();
	mutex_lock(&lock);
	do {
		entry = kzalloc(sizeof(*entry), GFP_KERNEL);
	} while (entry && perfnet_kmod_add_unlisted(entry));
	mutex_unlock(&lock);

	if (!entry) {
		perfnet_modules_exit();
		return -ENOMEM;
	}
	kfree(entry);
	return 0;
}

void perfnet_modules_exit(void)
{
	unregister_module_notifier(&notifier);
	while (!list_empty(&entries))
		perfnet_kmod_free(list_first_entry(&entries, struct perfnet_kmod, node));
}

void perfnet_modules_get(void)
{
	mutex_lock(&lock);
	users++;
	mutex_unlock(&lock);
}

void perfnet_modules_put(void)
{
	mutex_lock(&lock);
	if (!--users)
		perfnet_kmods_trim(0, 0);
	mutex_unlock(&lock);
}

u64 perfnet_modules_epoch(void)
{
	return READ_ONCE(epoch);
}

static __le64 perfnet_to_recording_time(struct perfnet_recording *rec, u64 monotonic, u64 shift)
{
	return cpu_to_le64(monotonic > rec->began ? monotonic + shift : 0);
}

int perfnet_os_serve_modules(struct perfnet_request *req)
{
	struct perfnet_recording *rec = req->rec;
	u64 shift = perfnet_os_recording_time(rec, false) - ktime_get_ns();
	struct perfnet_kmod *entry;

	mutex_lock(&lock);
	list_for_each_entry(entry, &entries, node) {
		struct perfnet_module module = {
			.serial = cpu_to_le64(entry->serial),
			.start = cpu_to_le64(entry->start),
			.size = cpu_to_le64(entry->size),
			.loaded = perfnet_to_recording_time(rec, entry->loaded, shift),
			.unloaded = perfnet_to_recording_time(rec, entry->unloaded, shift),
		};

		if (!entry->mod && !module.unloaded)
			continue;
		perfnet_kmod_make_digest(entry);
		memcpy(module.digest, &entry->digest, sizeof(module.digest));
		strscpy(module.name, entry->name, sizeof(module.name));
		perfnet_put(&req->out, &module, sizeof(module));
	}
	mutex_unlock(&lock);
	return 0;
}

int perfnet_os_serve_module_symbols(struct perfnet_request *req)
{
	u64 serial = perfnet_get_le64(&req->in);
	struct perfnet_kmod *entry;
	int err = -ENOENT;

	mutex_lock(&lock);
	list_for_each_entry(entry, &entries, node) {
		if (entry->serial != serial)
			continue;
		if (entry->mod)
			perfnet_kmod_put_symbols(entry, &req->out);
		else
			perfnet_put(&req->out, entry->symbols.data, entry->symbols.len);
		err = entry->symbols.error;
	}
	mutex_unlock(&lock);
	return err;
}
