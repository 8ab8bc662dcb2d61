import datetime
import ipaddress
import stat

import pytest
from cryptography import x509
from cryptography.x509 import verification

from aim_teleop_ros.console.headset.certificate import certificate_for
from aim_teleop_ros.console.headset.invitation import invitation
from aim_teleop_ros.console.headset.pairing import Pairing, Throttled

NOW = datetime.datetime(2027, 1, 1, tzinfo=datetime.UTC)


def test_a_code_works_once_as_it_is_printed_and_another_is_then_announced():
    codes = []
    pairing = Pairing(codes.append)
    token = pairing.redeem(f" {codes[0][:4]} {codes[0][4:]}\n", 0.0)
    assert pairing.knows(token) and not pairing.knows("") and not pairing.knows("é")
    assert pairing.redeem(codes[0], 1.0) == ""
    assert pairing.knows(pairing.redeem(codes[1], 2.0)) and pairing.knows(token)


def test_an_hour_of_guessing_gets_under_a_thousand_tries_and_even_the_right_code_must_wait():
    codes, tries = [], 0
    pairing = Pairing(codes.append)
    for tenth in range(36_000):
        try:
            tries += pairing.redeem("guess", tenth / 10) == ""
        except Throttled:
            continue
    assert 100 < tries < 1000
    with pytest.raises(Throttled) as refusal:
        pairing.redeem(codes[0], 3599.9)
    assert pairing.redeem(codes[0], 3599.9 + refusal.value.seconds)


def test_the_certificate_is_valid_for_its_address_under_an_authority_whose_key_is_not_kept(
    tmp_path,
):
    made = certificate_for(["192.0.2.7"], tmp_path, NOW)
    own = x509.load_pem_x509_certificates(made.file.read_bytes())[0]
    store = verification.Store([x509.load_der_x509_certificate(made.authority)])
    policy = verification.PolicyBuilder().store(store).time(NOW)
    for name in (x509.IPAddress(ipaddress.ip_address("192.0.2.7")), x509.DNSName("localhost")):
        policy.build_server_verifier(name).verify(own, [])
    assert (own.not_valid_after_utc - own.not_valid_before_utc).days <= 825
    assert made.file.read_text().count("BEGIN PRIVATE KEY") == 1
    assert stat.S_IMODE(made.file.stat().st_mode) == 0o600


def test_it_is_kept_until_it_expires_or_is_damaged_and_no_two_machines_share_one(tmp_path):
    first = certificate_for([], tmp_path, NOW)
    assert certificate_for([], tmp_path, NOW + datetime.timedelta(days=400)) == first
    assert certificate_for([], tmp_path / "other", NOW).fingerprint != first.fingerprint
    later = certificate_for([], tmp_path, NOW + datetime.timedelta(days=900))
    first.file.write_bytes(first.file.read_bytes()[:500])
    mended = certificate_for([], tmp_path, NOW + datetime.timedelta(days=900))
    assert len({first.fingerprint, later.fingerprint, mended.fingerprint}) == 3


def test_the_invitation_gives_each_address_and_on_loopback_the_way_by_usb():
    text = invitation(["192.0.2.7", "198.51.100.2"], 8443, "01234567")
    assert "https://192.0.2.7:8443 or https://198.51.100.2:8443" in text and "0123 4567" in text
    assert "adb reverse tcp:8443 tcp:8443" in invitation([], 8443, "01234567")
