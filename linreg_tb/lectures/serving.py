"""Serve a lecture's slides while its code runs. The page only reads: it cannot make any code run."""

import re
import secrets
import socketserver
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from linreg_tb.core.errors import InputError
from linreg_tb.views.assets import pack


@contextmanager
def serving(page: str, results: list[dict[str, Any]], port: int = 0) -> Iterator[str]:
    """Gives the address, which is for this computer alone and cannot be guessed. `results` may grow."""
    home = f"/{secrets.token_urlsafe(9)}/"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            asked = re.fullmatch(rf"{home}results\?after=(\d+)", self.path)
            if self.path == home:
                self.answer(page, "text/html")
            elif asked:
                self.answer(pack(results[int(asked[1]) :]), "application/json")
            else:
                self.send_error(404)

        def answer(self, text: str, kind: str) -> None:
            self.send_response(200)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.end_headers()
            with suppress(ConnectionError):  # the browser has gone on to something else
                self.wfile.write(text.encode())

        def log_message(self, *_: object) -> None:
            pass

    try:
        server = _Server(("127.0.0.1", port), Handler)
    except OSError as error:
        raise InputError(f"Port {port} is not free. Choose another --port, or give none.") from error
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}{home}"
        finally:
            server.shutdown()


class _Server(socketserver.ThreadingTCPServer):
    """Not HTTPServer, which looks up this computer's name: on some networks that takes half a minute."""

    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # where it would take a port that is in use
