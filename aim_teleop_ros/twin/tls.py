"""Whose certificates a connection trusts."""

import os
import ssl
from pathlib import Path

from awscrt import io

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError


def trusted_certificates(ca_file: str | Path | None) -> bytes | None:
    """PEM text from `ca_file`, or else from $SSL_CERT_FILE; None for the system's own."""
    path = ca_file or os.environ.get("SSL_CERT_FILE")
    if not path:
        return None
    text = files.read_text(path).encode("ascii", "ignore")  # Bundles have comments in any script.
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
