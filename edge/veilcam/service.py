"""`veilcam serve`: the API process, the capture process, or the first supervising the second."""

import logging
import signal
import tempfile
from pathlib import Path

from veilcam.api.listener import address, check_tls, listen
from veilcam.config.service import Config
from veilcam.config.token import required_token
from veilcam.errors import EXIT_SETUP, exit_now
from veilcam.link import DEFAULT_SOCKET
from veilcam.supervisor import Supervisor

log = logging.getLogger("veilcam")


def serve_capture(config: Config) -> None:
    from veilcam.capture.process import run_capture

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: exit_now(0))
    run_capture(config, config.api.socket or DEFAULT_SOCKET)


def serve_api(config: Config, with_capture: bool) -> int:
    token = required_token(config.api)
    check_tls(config.api)
    listener = listen(config.api)
    log.info("serving on %s", address(config.api))
    if not with_capture:
        from veilcam.api.server import run_api

        run_api(config, token, listener, config.api.socket or DEFAULT_SOCKET)
        return 0
    with tempfile.TemporaryDirectory(prefix="veilcam-") as folder:
        socket_path = config.api.socket or Path(folder, "capture.sock")
        with Supervisor(config, socket_path) as capture:
            from veilcam.api.server import run_api  # slow, so after the capture process starts

            run_api(config, token, listener, socket_path, capture.heard, lambda: capture.gave_up)
    return EXIT_SETUP if capture.gave_up else 0
