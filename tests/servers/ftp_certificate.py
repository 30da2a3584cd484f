"""Certificates for servers on loopback."""

import ipaddress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa


@dataclass(frozen=True)
class Certificate:
    file: Path
    """The key and the certificate, in PEM."""
    pin: str


def make_certificate(folder, address="127.0.0.1", *, bits=2048, by_authority=False):
    """`by_authority` has it signed by a home-made one, in authority.pem: no key usage, no key identifiers."""
    pem, now = serialization.Encoding.PEM, datetime.now(UTC)

    def new(common_name, size):
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])
        return name, rsa.generate_private_key(public_exponent=65537, key_size=size)

    def sign(subject, issuer, extension):
        return (
            x509.CertificateBuilder(
                issuer[0], subject[0], subject[1].public_key(), x509.random_serial_number()
            )
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=1))
            .add_extension(extension, False)
            .sign(issuer[1], hashes.SHA256())
        )

    issuer = server = new("test server", bits)
    if by_authority:
        issuer = new("test authority", 2048)
        authority = sign(issuer, issuer, x509.BasicConstraints(True, None))
        (Path(folder) / "authority.pem").write_bytes(authority.public_bytes(pem))
    certificate = sign(
        server, issuer, x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
    )
    file = Path(folder) / "server.pem"
    file.write_bytes(
        server[1].private_bytes(
            pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
        + certificate.public_bytes(pem)
    )
    return Certificate(file, certificate.fingerprint(hashes.SHA256()).hex())
