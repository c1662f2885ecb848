// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>
#include <linux/random.h>

#include "core/log.h"
#include "core/os.h"
#include "core/settings.h"
#include "lib/text.h"
#include "link/keyfile.h"

static int perfnet_keyfile_read(const char *path, u8 key[PERFNET_KEY_SIZE])
{
	char *text = kmalloc(PERFNET_KEYFILE_MAX, GFP_KERNEL);
	struct file *file;
	loff_t pos = 0;
	ssize_t len;

	if (!text)
		return -ENOMEM;

	/* Without O_NONBLOCK, a FIFO with no writer would hang insmod. */
	file = filp_open(path, O_RDONLY | O_NONBLOCK, 0);
	if (IS_ERR(file)) {
		len = PTR_ERR(file);
	} else {
		len = file->f_op->read ? 0 : kernel_read(file, text, PERFNET_KEYFILE_MAX, &pos);
		filp_close(file, NULL);
	}
	if (len >= 0 && (len == PERFNET_KEYFILE_MAX || !perfnet_parse_key(text, len, key)))
		len = -EINVAL;
	kfree_sensitive(text);
	return len < 0 ? len : 0;
}

int perfnet_key_check(const u8 key[PERFNET_KEY_SIZE])
{
	struct perfnet_hmac *hmac = perfnet_os_hmac_new(key);

	if (IS_ERR(hmac)) {
		perfnet_log("a key needs CONFIG_CRYPTO_HMAC and CONFIG_CRYPTO_SHA256 (%pe)", hmac);
		return PTR_ERR(hmac);
	}
	perfnet_os_hmac_free(hmac);

	/*
	 * Early in a boot a nonce could repeat, which would let a recorded greeting in.
	 * The wait for entropy can outlast a greeting's deadline, so it is done here.
	 */
	return wait_for_random_bytes() ? -EINTR : 0;
}

int perfnet_keyfile_load(const char *path)
{
	u8 key[PERFNET_KEY_SIZE];
	int err;

	/* Someone who mistakes the parameter must not find their key in the log. */
	if (perfnet_parse_key(path, strlen(path), key)) {
		perfnet_log("keyfile= takes the path of a key file, not the key");
		err = -EINVAL;
		goto out;
	}

	err = perfnet_keyfile_read(path, key);
	if (err == -EINVAL)
		perfnet_log("keyfile=%s does not hold 64 hex digits; make one with perfnet keygen",
			    path);
	else if (err)
		perfnet_log("keyfile=%s cannot be read (%pe)", path, ERR_PTR(err));
	else
		err = perfnet_key_check(key);
	if (!err)
		perfnet_set_key(key);
out:
	memzero_explicit(key, sizeof(key));
	return err;
}
