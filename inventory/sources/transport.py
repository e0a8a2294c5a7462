"""What the sources that speak HTTP share."""

import re
import ssl
from base64 import b64encode
from typing import Any
from urllib.parse import unquote

import urllib3
from urllib3.contrib.socks import SOCKSProxyManager
from urllib3.util import create_urllib3_context, parse_url

_CONNECTIONS_KEPT = 32
_PROXY_REFUSAL = re.compile(
    r"Tunnel connection failed: (\d{3})|.*(SOCKS5 authentication (?:failed|methods were rejected))"
)


def tls_context() -> ssl.SSLContext:
    """Returns a context that verifies as Go does, on every version of Python. It trusts no authority yet.

    Python 3.13 by default refuses certificates that lack an Authority Key Identifier, as older clusters' do.
    """
    context = create_urllib3_context()
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def proxy_as_go_reads_it(proxy: str) -> str:
    """In Go a proxy with no scheme speaks HTTP, and a SOCKS 5 proxy resolves names itself."""
    scheme, _, rest = proxy.partition("://") if "://" in proxy else ("http", "", proxy)
    return f"{'socks5h' if scheme.lower() == 'socks5' else scheme}://{rest}"


def connection_pool(tls: ssl.SSLContext, server_name: str | None, proxy: str) -> urllib3.PoolManager:
    """Returns a pool that neither retries nor follows redirects. Raises ValueError for a malformed proxy."""
    options: dict[str, Any] = {
        "ssl_context": tls,
        "cert_reqs": tls.verify_mode,
        "retries": False,
        "maxsize": _CONNECTIONS_KEPT,
    }
    if server_name:
        options["server_hostname"] = server_name
    if not proxy:
        return urllib3.PoolManager(**options)
    url = parse_url(proxy_as_go_reads_it(proxy))
    if not url.host:
        raise ValueError("the proxy has no host")
    address = url._replace(auth=None).url
    user, _, password = (unquote(each) for each in (url.auth or "").partition(":"))
    if address.startswith("socks"):
        return SOCKSProxyManager(address, user or None, password or None, **options)
    login = b64encode(f"{user}:{password}".encode()).decode()
    headers = {"Proxy-Authorization": f"Basic {login}"} if url.auth else None
    return urllib3.ProxyManager(address, proxy_headers=headers, proxy_ssl_context=tls, **options)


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
    if refusal := _PROXY_REFUSAL.match(str(cause)):
        return f"cannot be reached: the proxy refuses ({refusal[1] or refusal[2]})"
    if isinstance(cause, OSError):
        return f"cannot be reached: {cause.strerror or 'the connection was closed'}"
    return f"cannot be reached: the connection broke ({type(cause).__name__})"
