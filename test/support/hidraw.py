"""Linux's hidraw nodes under a folder of the test's: one report for each read, and an end when unplugged."""

import os
import shutil
import struct


class Puck:
    def __init__(self, root, number=0, vendor=0x256F, product=0xC635, is_split=True, usage=None):
        self._entry, self._is_split = root / f"sys/class/hidraw/hidraw{number}", is_split
        self.node = root / f"dev/hidraw{number}"
        self.node.parent.mkdir(exist_ok=True)
        read, self._write = os.pipe2(os.O_DIRECT)  # Such a pipe keeps its packets apart.
        self._read = read
        self.node.symlink_to(f"/proc/self/fd/{read}")
        (self._entry / "device").mkdir(parents=True)
        uevent = f"DRIVER=hid-generic\nHID_ID=0003:{vendor:08X}:{product:08X}\nHID_NAME=A device\n"
        (self._entry / "device/uevent").write_text(uevent)
        if usage:  # on the Generic Desktop page: 2 is a mouse, and 8 a multi-axis controller
            (self._entry / "device/report_descriptor").write_bytes(bytes([5, 1, 9, usage, 0xA1, 1]))

    def report(self, data):
        os.write(self._write, data)

    def push(self, counts):
        """X, Y, Z, Rx, Ry and Rz."""
        data = struct.pack("<6h", *counts)
        for report in (b"\1" + data[:6], b"\2" + data[6:]) if self._is_split else (b"\1" + data,):
            self.report(report)

    def buttons(self, bits):
        self.report(bytes([3, bits, 0]))

    def unplug(self):
        shutil.rmtree(self._entry)
        self.node.unlink()
        os.close(self._write)
        os.close(self._read)
