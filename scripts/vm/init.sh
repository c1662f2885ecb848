#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2317 # the host calls these functions through eval
# A guest's init: sets the machine up, then serves channel.py.

/guest/bin/busybox --install -s /bin
export PATH=/guest/bin:/bin HOME=/root PAGER=cat
mkdir -p /dev /etc /proc /root /run /sys /tmp

# The pause lets the console send the line.
lacks()
{
	echo "the kernel lacks $1"
	sleep 1
	reboot -f
}

mount -t devtmpfs dev /dev || lacks CONFIG_DEVTMPFS
mount -t proc proc /proc || lacks CONFIG_PROC_FS
mount -t sysfs sysfs /sys || lacks CONFIG_SYSFS
mount -t tracefs tracefs /sys/kernel/tracing
mount -t debugfs debugfs /sys/kernel/debug
mount -t tmpfs tmp /tmp
for module in /guest/drivers/*.ko; do
	[ ! -e "$module" ] || insmod "$module"
done
[ -d /sys/bus/pci/drivers/virtio-pci ] || lacks CONFIG_VIRTIO_PCI
[ -d /sys/bus/virtio/drivers/virtio_console ] || lacks CONFIG_VIRTIO_CONSOLE
hostname guest
dmesg -n 8

# Sets $port to the virtio port of that name, once the driver has found it.
find_port()
{
	until port=$(grep -lsx "$1" /sys/class/virtio-ports/*/name); do
		usleep 10000
	done
	port=${port%/name}
	port=/dev/${port##*/}
}

# start JOB COMMAND: a session of its own lets the host end all that it forks.
start()
{
	(
		setsid sh -c "echo $1 pid \$\$ >&4; exec 4>&-; $2" \
			< /dev/null > "/run/$1.out" 2> "/run/$1.err" 3>&-
		echo "$1 status $?" >&4
	) 2> /dev/null &
}

# output JOB SEPARATOR
output()
{
	[ ! -s "/run/$1.out" ] || cat "/run/$1.out"
	printf %s "$2"
	[ ! -s "/run/$1.err" ] || cat "/run/$1.err"
}

# put PATH SIZE: renamed into place, since the old file may be running.
put()
{
	if [ "$2" -gt 0 ]; then
		dd of=/run/put bs="$2" count=1 iflag=fullblock status=none <&3
	else
		: > /run/put
	fi
	chmod 755 /run/put && mkdir -p "${1%/*}/" && mv -f /run/put "$1"
}

find_port requests
exec 3<> "$port"
find_port events
exec 4> "$port"
echo "-1 ready 0" >&4

while read -r mark request <&3; do
	eval "$request" >&3 2>&3
	echo "$mark $?" >&3
done
