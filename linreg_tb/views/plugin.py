"""The Regression tab's routes. Every TensorBoard in the environment imports this, so it stays light."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tensorboard.backend import http_util
from tensorboard.plugins import base_plugin
from werkzeug import Request
from werkzeug.utils import send_file

from linreg_tb.core.errors import InputError
from linreg_tb.runs.snapshot import PLUGIN
from linreg_tb.views.assets import STATIC, pack, plotly_js, styles
from linreg_tb.views.catalogue import DAMAGE, Catalogue

# Not guessed, as Windows's registry may call a script text/plain, and then no browser runs it.
_TYPES = {".js": "text/javascript", ".html": "text/plain"}


class RegressionPlugin(base_plugin.TBPlugin):  # type: ignore[misc]
    plugin_name = PLUGIN

    def __init__(self, context: Any) -> None:
        self._provider, self._logdir = context.data_provider, context.logdir or ""

    def is_active(self) -> bool:
        return False  # TensorBoard shows the tab all the same, once the logs hold data of this plugin

    def frontend_metadata(self) -> Any:
        return base_plugin.FrontendMetadata(es_module_path="/tab.js", tab_name="Regression")

    def get_plugin_apps(self) -> dict[str, Any]:
        files = [path for path in [*STATIC.iterdir(), plotly_js()] if path.suffix in _TYPES]
        answers = {"/runs": _runs, "/scene": _scene, "/tracks": _tracks}
        routes: dict[str, Any] = {f"/{path.name}": partial(_file, path) for path in files}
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


def _file(path: Path, request: Request) -> Any:
    """With an ETag, so that a browser fetches and compiles plotly only once."""
    response = send_file(path, request.environ, _TYPES[path.suffix])
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response


def _runs(catalogue: Catalogue, _: Any) -> Any:
    return catalogue.runs()


def _scene(catalogue: Catalogue, query: Any) -> Any:
    return catalogue.scene(query["run"], tuple(query.getlist("tag")))


def _tracks(catalogue: Catalogue, query: Any) -> Any:
    return catalogue.tracks(query.getlist("run"))
