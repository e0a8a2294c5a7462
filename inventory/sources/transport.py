"""What the sources that speak HTTP share."""

import ssl
from ipaddress import ip_address


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _innermost(error: BaseException) -> BaseException:
    for inner in (getattr(error, "reason", None), *error.args, error.__cause__, error.__context__):
        if isinstance(inner, BaseException):
            return _innermost(inner)
    return error


def is_timeout(error: BaseException) -> bool:
    return isinstance(_innermost(error), TimeoutError)


def what_went_wrong(error: BaseException, untrusted: str) -> str:
    """Words a failed request as what follows the server's address. It never repeats a header."""
    cause = _innermost(error)
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"has a certificate {untrusted} ({cause.verify_message})"
    if isinstance(cause, TimeoutError):
        return "did not answer in time (timeout)"
    if isinstance(cause, OSError):
        return f"cannot be reached: {cause.strerror or 'the connection was closed'}"
    return f"cannot be reached: the connection broke ({type(cause).__name__})"
