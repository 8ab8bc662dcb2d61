"""Chooses the certificate authorities that a connection trusts."""

import os
import ssl
from pathlib import Path

from awscrt import io

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError


def trusted_certificates(ca_file: str | Path | None) -> bytes | None:
    """Return the PEM text in `ca_file` or $SSL_CERT_FILE, or None to use the system's store."""
    path = ca_file or os.environ.get("SSL_CERT_FILE")
    if not path:
        return None
    text = files.read_text(path).encode("ascii", "ignore")  # Comments may not be ASCII.
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text.decode())
    except (ssl.SSLError, ValueError):
        raise TeleopError(f"{path}: holds no certificate; expected a PEM file") from None
    return text


def tls_context(certificates: bytes | None) -> io.ClientTlsContext:
    options = io.TlsContextOptions()
    if certificates:
        options.override_default_trust_store(certificates)
    return io.ClientTlsContext(options)
