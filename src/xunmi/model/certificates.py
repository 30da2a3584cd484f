"""When certificates run out."""

from typing import NamedTuple

DAYS_OF_WARNING = 21
# Those that are renewed by a program have a third of their time left when it does so.
_SHARE_OF_WARNING = 1 / 4


class Validity(NamedTuple):
    start: float
    end: float

    def is_ending(self, now: float) -> bool:
        return self.end - now < min(DAYS_OF_WARNING * 86_400, (self.end - self.start) * _SHARE_OF_WARNING)


def validities(data: bytes) -> list[Validity]:
    """Of each certificate in PEM, or of the one in DER. Empty if none can be read."""
    from cryptography import x509

    try:
        is_pem = b"-----BEGIN" in data
        found = x509.load_pem_x509_certificates(data) if is_pem else [x509.load_der_x509_certificate(data)]
        return [
            Validity(c.not_valid_before_utc.timestamp(), c.not_valid_after_utc.timestamp()) for c in found
        ]
    except (ValueError, x509.InvalidVersion):
        return []
