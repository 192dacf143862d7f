"""The playground on a loopback port."""

import errno
import socket
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from netling.errors import NetlingError
from netling.playground.app import Playground
from netling.playground.library import File, Library

HOST = "127.0.0.1"
USUAL_PORT = 8642  # the same each time, so that bookmarks last


class Server(uvicorn.Server):
    """Listens from the moment it is made, and answers while `serve_until_stopped` or `in_background` runs."""

    def __init__(self, file: File | None = None, port: int | None = None) -> None:
        self.playground = Playground(Library(file))
        super().__init__(
            uvicorn.Config(
                self.playground.app,
                log_config=None,
                access_log=False,
                lifespan="off",
                ws="none",
                proxy_headers=False,
                timeout_graceful_shutdown=5,
            )
        )
        self._socket = _listen(port)
        self.origin = f"http://{HOST}:{self._socket.getsockname()[1]}"
        self.address = f"{self.origin}/?token={self.playground.token}"

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.playground.closing = True  # or the connections that open pages hold would be waited for
        await super().shutdown(sockets)

    def open_browser(self) -> None:
        """On a thread, since a browser in the terminal does not return until it is closed."""
        address = f"{self.origin}/start?ticket={self.playground.ticket}"
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    def serve_until_stopped(self) -> None:
        with self._socket:
            self.run([self._socket])

    @contextmanager
    def in_background(self) -> Iterator["Server"]:
        thread = threading.Thread(target=self.serve_until_stopped, daemon=True)
        thread.start()
        try:
            yield self
        finally:
            self.should_exit = True
            thread.join()


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        cause = "another program is using it" if error.errno == errno.EADDRINUSE else error.strerror
        raise NetlingError(f"Cannot listen on port {port}: {cause}. Use --port 0 to pick a free one.") from None
    # Connections inherit this. Without it, the end of each small reply would wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
