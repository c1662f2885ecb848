// SPDX-License-Identifier: GPL-2.0
#include "core/log.h"
#include "core/settings.h"

#define MIN_PATIENCE_MS	100

/* An idle host speaks only at each heartbeat, and the target may be busy when it does. */
#define MIN_SILENCE_MS	(2 * PERFNET_HEARTBEAT_MS)
#define MAX_SILENCE_MS	3600000

bool perfnet_allow_exec;
bool perfnet_shutting_down;

static u32 patience_ms = PERFNET_PATIENCE_MS;
static u32 silence_ms = PERFNET_SILENCE_MS;

static DEFINE_MUTEX(key_lock);	/* covers the next two */
static u8 shared_key[PERFNET_KEY_SIZE];
static bool have_key;

u32 perfnet_patience_ms(void)
{
	return READ_ONCE(patience_ms);
}

u32 perfnet_silence_ms(void)
{
	return READ_ONCE(silence_ms);
}

static int perfnet_set_ms(const char *name, const char *value, u32 least, u32 most, u32 *setting)
{
	u32 ms;

	if (kstrtou32(value, 10, &ms) || ms < least || ms > most) {
		perfnet_log("%s=%s is not a number of milliseconds from %u to %u", name, value,
			    least, most);
		return -EINVAL;
	}
	WRITE_ONCE(*setting, ms);
	return 0;
}

int perfnet_set_patience(const char *value)
{
	return perfnet_set_ms("patience_ms", value, MIN_PATIENCE_MS, PERFNET_MAX_PATIENCE_MS,
			      &patience_ms);
}

int perfnet_set_silence(const char *value)
{
	return perfnet_set_ms("silence_ms", value, MIN_SILENCE_MS, MAX_SILENCE_MS, &silence_ms);
}

void perfnet_set_key(const u8 *key)
{
	mutex_lock(&key_lock);
	memzero_explicit(shared_key, sizeof(shared_key));
	if (key)
		memcpy(shared_key, key, sizeof(shared_key));
	have_key = key;
	mutex_unlock(&key_lock);
}

bool perfnet_get_key(u8 *key)
{
	bool have;

	mutex_lock(&key_lock);
	have = have_key;
	if (key)
		memcpy(key, shared_key, sizeof(shared_key));
	mutex_unlock(&key_lock);
	return have;
}
