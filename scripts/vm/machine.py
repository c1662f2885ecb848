# SPDX-License-Identifier: GPL-2.0
"""A guest of the project's own: one of its kernels, on a tap in a private network."""

from . import network, tools
from .capacity import take_slot
from .initramfs import Initramfs
from .kernel import Kernel
from .qemu import Config as Config
from .qemu import Qemu


class Machine(Qemu):
    """Runs from construction until close()."""

    def __init__(self, kernel: Kernel, root: Initramfs, config: Config = Config()) -> None:
        network.enter_private_network()
        self.kernel = kernel
        emulator = tools.launcher(f"qemu-{kernel.machine}", f"qemu-system-{kernel.machine}")
        super().__init__(emulator, kernel.machine, kernel.image, root, config)
        self._slot = take_slot()
        try:
            self._boot()
        except BaseException:
            self.close()
            raise

    def _devices(self) -> list[str]:
        return ["-netdev", f"tap,id=net,ifname={network.TAP},script=no,downscript=no,vnet_hdr=on",
                "-device", "virtio-net-pci,netdev=net,romfile="]

    def _boot(self) -> None:
        super()._boot()
        self.run(f"""set -e
            ipv6=/proc/sys/net/ipv6
            [ ! -d $ipv6 ] || echo 0 > $ipv6/conf/eth0/accept_dad
            ip link set lo up
            ip link set eth0 up
            ip address add {network.GUEST}/24 dev eth0
            [ ! -d $ipv6 ] || ip address add {network.GUEST6}/64 dev eth0""")

    def reboot(self) -> None:
        self.power_off()
        self._boot()

    def close(self) -> None:
        super().close()
        self._slot.close()

    def modprobe(self, *names: str) -> None:
        """Load some of the kernel's own modules, such as sch_netem or overlay."""
        loaded = {line.split()[0] for line in self.read("/proc/modules").splitlines()}
        for name, data in self.kernel.stock_modules(*names).items():
            if name not in loaded:
                self.put(f"/guest/modules/{name}.ko", data)
                self.run(f"insmod /guest/modules/{name}.ko")
