"""The API's socket and certificate, checked before anything else starts."""

import socket
import ssl
import sys

from veilcam.config.service import Api
from veilcam.core.errors import SetupError, describe

TCP_NOTSENT_LOWAT = 25  # Linux's; portable builds of Python, such as uv's, lack the name
UNSENT_BYTES = 16384
STALLED_MS = 30_000


def tls_context(api: Api) -> ssl.SSLContext | None:
    if not api.tls_certificate:
        if api.plain_http not in (None, True):
            raise SetupError("api.plain_http: without it, give tls_certificate and tls_key")
        return None
    try:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(api.tls_certificate, api.tls_key, password="")
    except OSError as error:
        need = "a PEM certificate and its unencrypted key"
        raise SetupError(f"api.tls_certificate, tls_key: need {need} ({describe(error)})") from None
    return context


def listen(api: Api) -> socket.socket:
    family = socket.AF_INET6 if ":" in api.host else socket.AF_INET
    try:
        listener = socket.create_server((api.host, api.port), family=family, backlog=512)
    except OSError as error:
        cause = describe(error).partition(" (while")[0]
        raise SetupError(f"cannot listen on {api.host}:{api.port}: {cause}") from None
    if api.interface:  # the address alone will not do: Linux answers for it on every interface
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, api.interface.encode())
        except (OSError, AttributeError) as error:
            listener.close()
            raise SetupError(f"api.interface: {api.interface}: {describe(error)}") from None
    if sys.platform == "linux":
        # Connections inherit these: old frames do not pile up, and a dead reader frees its seat.
        listener.setsockopt(socket.IPPROTO_TCP, TCP_NOTSENT_LOWAT, UNSENT_BYTES)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, STALLED_MS)
    return listener


def address(api: Api) -> str:
    host = f"[{api.host}]" if ":" in api.host else api.host
    return f"{'https' if api.tls_certificate else 'http'}://{host}:{api.port}"
