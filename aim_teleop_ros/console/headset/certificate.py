"""Creating and caching the TLS certificate for the headset's page."""

import datetime
import hashlib
import ipaddress
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from aim_teleop_ros.errors import TeleopError

_LASTS = datetime.timedelta(days=800)  # Apple's devices refuse more than 825.
_MARGIN = datetime.timedelta(days=2)  # for a headset whose clock is wrong
_PEM = serialization.Encoding.PEM


class Certificate(NamedTuple):
    file: Path  # the private key, the certificate, and that of its authority
    authority: bytes  # as DER, for a device that must be told to trust it
    fingerprint: str  # SHA-256, as a browser shows it


def _made(hosts: Sequence[str], now: datetime.datetime) -> bytes:
    """Return a new key and certificate. The authority's key is discarded, so it can sign nothing else."""
    signer, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))

    def named(text: str) -> x509.Name:
        return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])

    issuer = named(f"aim_teleop authority {os.urandom(4).hex()}")

    def draft(subject: x509.Name, own: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
        public, serial = own.public_key(), x509.random_serial_number()
        return (
            x509.CertificateBuilder(issuer, subject, public, serial, now - _MARGIN, now + _LASTS)
            .add_extension(x509.BasicConstraints(own is signer, None), critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
        )

    only_certifies = x509.KeyUsage(False, False, False, False, False, True, False, False, False)
    authority = draft(issuer, signer).add_extension(only_certifies, critical=True)
    names = [x509.DNSName("localhost"), *(x509.IPAddress(ipaddress.ip_address(h)) for h in hosts)]
    own = draft(named("aim_teleop"), key)
    for extension in (
        x509.SubjectAlternativeName(names),
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    ):
        own = own.add_extension(extension, critical=False)
    form = serialization.PrivateFormat.PKCS8
    chain = (each.sign(signer, hashes.SHA256()).public_bytes(_PEM) for each in (own, authority))
    return key.private_bytes(_PEM, form, serialization.NoEncryption()) + b"".join(chain)


def _read(file: Path, now: datetime.datetime) -> Certificate | None:
    try:
        own, authority = x509.load_pem_x509_certificates(file.read_bytes())
    except (OSError, ValueError):
        return None
    if not own.not_valid_before_utc <= now <= own.not_valid_after_utc - _MARGIN:
        return None
    fingerprint = own.fingerprint(hashes.SHA256()).hex(":").upper()
    return Certificate(file, authority.public_bytes(serialization.Encoding.DER), fingerprint)


def certificate_for(addresses: Sequence[str], folder: Path, now: datetime.datetime) -> Certificate:
    """Return a certificate for localhost and `addresses`, reusing the one in `folder` if it is valid."""
    hosts = sorted({"127.0.0.1", *addresses})
    file = folder / f"headset-{hashlib.sha256(' '.join(hosts).encode()).hexdigest()[:12]}.pem"
    if kept := _read(file, now):
        return kept
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as new:  # Only we can read it.
            new.write(_made(hosts, now))
        os.replace(new.name, file)
    except OSError as error:
        raise TeleopError(
            f"cannot keep a certificate in {folder} ({error.strerror}); set AIM_TELEOP_CACHE to a "
            "folder of yours"
        ) from None
    made = _read(file, now)
    assert made
    return made
