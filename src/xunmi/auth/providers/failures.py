"""What can go wrong with a provider of any kind, in words that say what to do."""

import ssl

from xunmi.errors import Forbidden, ProviderError
from xunmi.messages import Message, known, msg
from xunmi.model.providers import TIMEOUT_SECONDS
from xunmi.model.tls import explain_handshake


def unreachable(address: str, error: BaseException) -> ProviderError:
    """`error` may be a library's own, with the system's among its causes."""
    while not isinstance(error, ssl.SSLError | TimeoutError) and (
        cause := error.__cause__ or error.__context__
    ):
        error = cause
    if isinstance(error, ssl.SSLCertVerificationError):
        return ProviderError(
            msg(
                "The certificate of {address} is not trusted: {cause}. Use the name that it was made for, "
                "or trust its issuer with --authority",
                address=address,
                cause=error.verify_message.rstrip("."),
            )
        )
    if isinstance(error, TimeoutError):
        return ProviderError(
            msg("{address} did not answer within {seconds} s.", address=address, seconds=TIMEOUT_SECONDS)
        )
    why = (
        explain_handshake(error, old=True)
        if isinstance(error, ssl.SSLError)
        else known(getattr(error, "strerror", None) or error)
    )
    return ProviderError(msg("Cannot reach {address}: {cause}.", address=address, cause=why))


def answered(address: str, answer: str) -> Message:
    return msg("{address} answered: {answer}.", address=address, answer=answer)


def no_single_name(address: str) -> Forbidden:
    return Forbidden(msg("{address} did not give one name for the user.", address=address))
