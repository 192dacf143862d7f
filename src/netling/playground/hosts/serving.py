"""The playground's routes, on a loopback port.

No request names a file: the page's own files are looked up in a table made at the start.
"""

import asyncio
import errno
import json
import secrets
import socket
import threading
import webbrowser
from collections.abc import AsyncIterator
from pathlib import PurePath

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Route

from netling.errors import NetlingError
from netling.playground import limits
from netling.playground.data.library import Library
from netling.playground.data.tables import File
from netling.playground.hosts.catalog import TYPES, catalog, static_files
from netling.playground.hosts.guard import Guard, same_secret
from netling.playground.page import Page
from netling.playground.page.wire import answer

PULSE_SECONDS = 0.2
HOST = "127.0.0.1"
USUAL_PORT = 8642  # the same each time, so that bookmarks last


class Playground:
    def __init__(self, library: Library) -> None:
        self.token = secrets.token_urlsafe(16)
        # The browser is started with this in place of the token, because all local users can read a command line.
        self.ticket: str | None = secrets.token_urlsafe(16)
        self.pages: dict[str, tuple[Page, threading.Lock]] = {}
        self.closing = False
        self._library = library
        self._catalog = catalog()
        self._files = static_files()
        self.app = Starlette(
            routes=[
                Route("/", self._static),
                Route("/start", self._start),
                Route("/{name}", self._static),
                Route("/api/pages", self._open, methods=["POST"]),
                Route("/api/pages/{page}", self._command, methods=["POST"]),
                Route("/api/files", self._upload, methods=["POST"]),
            ],
            middleware=[Middleware(Guard, token=self.token)],
            exception_handlers={HTTPException: _refuse, ClientDisconnect: _refuse},
        )

    async def _static(self, request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in self._files:
            raise HTTPException(404)
        return Response(self._files[name], media_type=TYPES[PurePath(name).suffix])

    async def _start(self, request: Request) -> Response:
        if self.ticket is None or not same_secret(request.query_params.get("ticket", ""), self.ticket):
            raise HTTPException(403, "This address works only once. Open the one that netling play printed.")
        self.ticket = None
        return RedirectResponse(f"/?token={self.token}", 303)

    async def _open(self, request: Request) -> Response:
        """A page exists for as long as it holds this response open, so each side learns when the other is gone."""
        key = secrets.token_urlsafe(9)

        async def presence() -> AsyncIterator[str]:
            if len(self.pages) >= limits.PAGES:
                refusal = f"Up to {limits.PAGES} playground pages can be open at once. Close one, then try again."
                yield json.dumps({"error": refusal}) + "\n"
                return
            self.pages[key] = Page(self._library), threading.Lock()
            try:
                yield json.dumps({"page": key, **self._catalog}) + "\n"
                while not self.closing and not await request.is_disconnected():
                    await asyncio.sleep(PULSE_SECONDS)
            finally:
                del self.pages[key]

        return StreamingResponse(presence(), media_type="application/x-ndjson")

    async def _command(self, request: Request) -> Response:
        body = await _body(request, limits.COMMAND_BYTES, f"A command may have {limits.COMMAND_BYTES:,} bytes.")
        if request.path_params["page"] not in self.pages:
            raise HTTPException(410, "The server no longer knows this page. Reload it.")
        page, lock = self.pages[request.path_params["page"]]

        def alone() -> bytes:
            with lock:
                return answer(page, body)

        return Response(await run_in_threadpool(alone), media_type="application/octet-stream")

    async def _upload(self, request: Request) -> Response:
        """It is only kept here. A page has it read by choosing it as its data."""
        name = request.query_params.get("name", "")[:255] or "table.csv"
        refusal = (
            f"{name} is larger than {limits.UPLOAD_BYTES // 2**20} MB. Give it to netling play, or use a part of it."
        )
        content = await _body(request, limits.UPLOAD_BYTES, refusal)
        return JSONResponse({"data": self._library.add(File(content, name), content)})


async def _body(request: Request, most: int, refusal: str) -> bytes:
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > most:
            raise HTTPException(413, refusal)
    return bytes(body)


async def _refuse(request: Request, error: Exception) -> Response:
    status, text = (error.status_code, error.detail) if isinstance(error, HTTPException) else (400, str(error))
    return Response(json.dumps({"error": text}), status, media_type="application/json")


class Server(uvicorn.Server):
    """Listens from the moment it is made, and answers while `serve_until_stopped` runs."""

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
