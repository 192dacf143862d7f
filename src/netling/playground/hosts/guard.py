"""Who may talk to the server.

Loopback keeps other machines out. The Host and Origin checks keep out other sites that the user's browser has open,
and the token keeps out other users of this machine. It travels in a header, since cookies go to every port.
"""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

TOKEN_HEADER = "x-netling-token"
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?")  # on any port, as a tunnel may change it
_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


def same_secret(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


class Guard:
    """The page's own files need no token, as they hold nothing of the user's. Everything under /api does."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope), scope["path"])
        answer = JSONResponse({"error": refusal}, 403) if refusal else self._app
        await answer(scope, receive, send_guarded)

    def _refusal(self, headers: Headers, path: str) -> str | None:
        host = headers.get("host", "")
        if not _OWN_HOST.fullmatch(host):
            return "The playground answers only as 127.0.0.1 or localhost. Open the address that it printed."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "The playground answers only its own page. Open the address that it printed."
        if path.startswith("/api") and not same_secret(headers.get(TOKEN_HEADER, ""), self._token):
            return (
                "This address lacks the present token, which is new at each start. Open the address that netling play "
                "printed, in this browser. Then this one works too, with all its settings."
            )
        return None
