"""The Regression tab's routes. Every TensorBoard in the environment imports this, so it stays light."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tensorboard.backend import http_util
from tensorboard.plugins import base_plugin
from werkzeug import Request, Response

from linreg_tb.core.errors import InputError
from linreg_tb.runs.snapshot import PLUGIN
from linreg_tb.views.assets import STATIC, pack, plotly_js, styles
from linreg_tb.views.catalogue import DAMAGE, Catalogue

# Not guessed, as Windows's registry may call a script text/plain, and then no browser runs it.
_TYPES = {".js": "text/javascript", ".html": "text/plain"}
# Chromium then compiles a script on another thread as it arrives, and not bit by bit while the page waits.
_COMPILE_AT_ONCE = b"//# allFunctionsCalledOnLoad\n"


class RegressionPlugin(base_plugin.TBPlugin):  # type: ignore[misc]
    plugin_name = PLUGIN

    def __init__(self, context: Any) -> None:
        self._provider, self._logdir = context.data_provider, context.logdir or ""

    def is_active(self) -> bool:
        return False  # TensorBoard shows the tab all the same, once the logs hold data of this plugin

    def frontend_metadata(self) -> Any:
        return base_plugin.FrontendMetadata(es_module_path="/tab.js", tab_name="Regression")

    def get_plugin_apps(self) -> dict[str, Any]:
        files = [path for path in STATIC.iterdir() if path.suffix in _TYPES]
        answers = {"/runs": _runs, "/scene": _scene, "/tracks": _tracks}
        routes: dict[str, Any] = {f"/{path.name}": partial(_file, path) for path in files}
        routes["/plotly.min.js"] = partial(_file, plotly_js(), first_line=_COMPILE_AT_ONCE)
        routes["/styles.css"] = lambda request: http_util.Respond(request, styles(), "text/css")
        routes |= {route: partial(self._json, answer) for route, answer in answers.items()}
        return {route: Request.application(respond) for route, respond in routes.items()}

    def _json(self, answer: Callable[[Catalogue, Any], Any], request: Request) -> Any:
        try:
            body, code = answer(Catalogue(self._provider, self._logdir, request), request.args), 200
        except InputError as error:
            body, code = {"problem": str(error)}, 400
        except DAMAGE as error:
            body, code = {"problem": f"This run cannot be shown: its logs are damaged ({error})."}, 400
        return http_util.Respond(request, pack(body), "application/json", code)


def _file(path: Path, request: Request, first_line: bytes = b"") -> Any:
    """With an ETag, so that a browser fetches and compiles it only once."""
    headers = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-cache"}
    response = Response(first_line + path.read_bytes(), mimetype=_TYPES[path.suffix], headers=headers)
    response.add_etag()
    return response.make_conditional(request)


def _runs(catalogue: Catalogue, _: Any) -> Any:
    return catalogue.runs()


def _scene(catalogue: Catalogue, query: Any) -> Any:
    return catalogue.scene(query["run"], tuple(query.getlist("tag")))


def _tracks(catalogue: Catalogue, query: Any) -> Any:
    return catalogue.tracks(query.getlist("run"))
