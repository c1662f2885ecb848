// SPDX-License-Identifier: GPL-2.0
#include <linux/kobject.h>
#include <linux/siphash.h>

#include "compat/compat.h"
#include "fetch/modules.h"

/* Of modules that are gone; the oldest make room. */
#define MOST_GONE	256
#define MOST_GONE_BYTES	(16 << 20)

struct entry {
	struct list_head node;
	struct module *mod;		/* NULL once it is unloaded */
	struct perfnet_buffer symbols;	/* from then on */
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
static const char *text_symbol(const struct entry *entry, unsigned int i, u64 *offset, u64 *size)
{
	const struct mod_kallsyms *table = &entry->mod->core_kallsyms;
	const char *name = table->strtab + table->symtab[i].st_name;

	*offset = table->symtab[i].st_value - entry->start;
	*size = table->symtab[i].st_size;
	if (*offset >= entry->size || !*size || !*name || str_has_prefix(name, "__pfx_"))
		return NULL;
	return name;
}

static void put_symbols(const struct entry *entry, struct perfnet_buffer *out)
{
	unsigned int i;

	for (i = 0; i < entry->mod->core_kallsyms.num_symtab; i++) {
		u64 offset, size;
		const char *name = text_symbol(entry, i, &offset, &size);

		if (name)
			perfnet_printf(out, "%llx %llx %s\n", offset, size, name);
		cond_resched();
	}
}

/* Each symbol is hashed with the digest so far as the key. This is a name, not a proof. */
static void make_digest(struct entry *entry)
{
	siphash_key_t *digest = &entry->digest;
	unsigned int i;

	for (i = 0; !entry->has_digest && i < entry->mod->core_kallsyms.num_symtab; i++) {
		u64 offset, size;
		const char *name = text_symbol(entry, i, &offset, &size);

		if (!name)
			continue;
		digest->key[0] = siphash(name, strlen(name), digest);
		digest->key[1] = siphash_2u64(offset, size, digest);
		cond_resched();
	}
	entry->has_digest = true;
}

static struct entry *find(const struct module *mod)
{
	struct entry *entry;

	list_for_each_entry(entry, &entries, node) {
		if (entry->mod == mod)
			return entry;
	}
	return NULL;
}

static void fill(struct entry *entry, struct module *mod, u64 loaded)
{
	entry->mod = mod;
	entry->loaded = loaded;
	perfnet_module_text(mod, &entry->start, &entry->size);
	strscpy(entry->name, mod->name, sizeof(entry->name));
	list_add_tail(&entry->node, &entries);
	WRITE_ONCE(epoch, epoch + 1);
	entry->serial = epoch;
}

static void drop(struct entry *entry)
{
	list_del(&entry->node);
	perfnet_buffer_free(&entry->symbols);
	kfree(entry);
}

static void trim(unsigned int count, size_t bytes)
{
	struct entry *entry, *previous;

	list_for_each_entry_safe_reverse(entry, previous, &entries, node) {
		if (entry->mod)
			continue;
		if (!count || entry->symbols.size > bytes) {
			drop(entry);
			continue;
		}
		count--;
		bytes -= entry->symbols.size;
	}
}

static void came(struct module *mod)
{
	struct entry *entry = kzalloc(sizeof(*entry), GFP_KERNEL);

	if (entry)
		fill(entry, mod, ktime_get_ns());
}

static void went(struct entry *entry)
{
	if (users) {
		make_digest(entry);
		put_symbols(entry, &entry->symbols);
	}
	entry->mod = NULL;
	entry->unloaded = ktime_get_ns();
	list_move_tail(&entry->node, &entries);
	WRITE_ONCE(epoch, epoch + 1);
	trim(users ? MOST_GONE : 0, MOST_GONE_BYTES);
}

/* LIVE is for a module whose COMING notice was before our time. */
static int notice(struct notifier_block *block, unsigned long state, void *mod)
{
	struct entry *entry;

	mutex_lock(&lock);
	entry = find(mod);
	if (entry && state == MODULE_STATE_GOING)
		went(entry);
	else if (!entry && state != MODULE_STATE_GOING)
		came(mod);
	mutex_unlock(&lock);

	perfnet_recordings_wake(PERFNET_NEWS_STATE);
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = notice };

/* The list of modules is not exported, but sysfs has them all beside ours. */
static bool take_unlisted(struct entry *entry)
{
	struct kset *kset = THIS_MODULE->mkobj.kobj.kset;
	struct kobject *kobj;

	spin_lock(&kset->list_lock);
	list_for_each_entry(kobj, &kset->list, entry) {
		struct module *mod = container_of(kobj, struct module_kobject, kobj)->mod;
		enum module_state state = mod ? READ_ONCE(mod->state) : MODULE_STATE_GOING;

		if ((state == MODULE_STATE_LIVE || state == MODULE_STATE_COMING) && !find(mod)) {
			fill(entry, mod, 0);
			break;
		}
	}
	spin_unlock(&kset->list_lock);
	return entry->mod;
}

int perfnet_modules_init(void)
{
	int err = register_module_notifier(&notifier);
	struct entry *entry;

	if (err)
		return err;

	mutex_lock(&lock);
	do {
		entry = kzalloc(sizeof(*entry), GFP_KERNEL);
	} while (entry && take_unlisted(entry));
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
		drop(list_first_entry(&entries, struct entry, node));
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
		trim(0, 0);
	mutex_unlock(&lock);
}

u64 perfnet_modules_epoch(void)
{
	return READ_ONCE(epoch);
}

static __le64 on_clock_of(struct perfnet_recording *rec, u64 monotonic, u64 shift)
{
	return cpu_to_le64(monotonic > rec->began ? monotonic + shift : 0);
}

int perfnet_modules_list(struct perfnet_recording *rec, struct perfnet_request *req)
{
	u64 shift = rec->clock() - ktime_get_ns();
	struct entry *entry;

	mutex_lock(&lock);
	list_for_each_entry(entry, &entries, node) {
		struct perfnet_module module = {
			.serial = cpu_to_le64(entry->serial),
			.start = cpu_to_le64(entry->start),
			.size = cpu_to_le64(entry->size),
			.loaded = on_clock_of(rec, entry->loaded, shift),
			.unloaded = on_clock_of(rec, entry->unloaded, shift),
		};

		if (!entry->mod && !module.unloaded)
			continue;
		make_digest(entry);
		memcpy(module.digest, &entry->digest, sizeof(module.digest));
		strscpy(module.name, entry->name, sizeof(module.name));
		perfnet_put(&req->out, &module, sizeof(module));
	}
	mutex_unlock(&lock);
	return perfnet_request_parsed(req);
}

int perfnet_modules_symbols(struct perfnet_request *req)
{
	u64 serial = perfnet_get_le64(&req->in);
	struct entry *entry;
	int err = -ENOENT;

	mutex_lock(&lock);
	list_for_each_entry(entry, &entries, node) {
		if (entry->serial != serial)
			continue;
		if (entry->mod)
			put_symbols(entry, &req->out);
		else
			perfnet_put(&req->out, entry->symbols.data, entry->symbols.len);
		err = entry->symbols.error;
	}
	mutex_unlock(&lock);
	return perfnet_request_parsed(req) ?: err;
}
