"""The address and pairing code that the launch prints for a headset's user, also as a QR code."""

import io
import socket
from collections.abc import Sequence

import psutil
import segno

_VIRTUAL = ("docker", "br-", "veth", "virbr")  # interfaces that no headset is on


def addresses_of(bind: str) -> list[str]:
    """Return the non-loopback IP addresses at which a server that listens on `bind` can be reached."""
    if bind not in ("0.0.0.0", ""):
        found = [socket.gethostbyname(bind)]
    else:
        real = (own for name, own in psutil.net_if_addrs().items() if not name.startswith(_VIRTUAL))
        found = [each.address for own in real for each in own if each.family == socket.AF_INET]
    return [each for each in found if each != "127.0.0.1"]


def invitation(addresses: Sequence[str], port: int, code: str) -> str:
    """Return the text to print. The code is in the URL's fragment, so a link preview cannot spend it."""
    links = [f"https://{host}:{port}" for host in addresses or ["localhost"]]
    picture = io.StringIO()
    segno.make_qr(f"{links[0]}/#{code}", error="L").terminal(picture, border=2, compact=True)
    # White on black, whatever the terminal's own colours are.
    lines = [f"\x1b[97;40m{line}\x1b[0m" for line in picture.getvalue().splitlines()]
    addresses_shown = " or ".join(links)
    lines.append(f"in the headset, open {addresses_shown} and give the code {code[:4]} {code[4:]}")
    if not addresses:
        lines.append(
            f"to do so, connect it by USB and run `adb reverse tcp:{port} tcp:{port}`; for Wi-Fi, "
            "launch with bind:=0.0.0.0 and a key_file"
        )
    return "\n".join(lines)
