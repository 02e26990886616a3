"""The Regression tab."""

import json
from typing import Any

from tensorboard import plugin_util
from tensorboard.backend import http_util
from tensorboard.plugins import base_plugin
from werkzeug import Request


class RegressionPlugin(base_plugin.TBPlugin):  # type: ignore[misc]
    plugin_name = "linreg"

    def __init__(self, context: Any) -> None:
        self._provider = context.data_provider

    def is_active(self) -> bool:
        return False

    def get_plugin_apps(self) -> dict[str, Any]:
        return {"/runs": self._runs}

    @Request.application
    def _runs(self, request: Request) -> Any:
        context = plugin_util.context(request.environ)
        from tensorboard.data.provider import RunTagFilter

        found = self._provider.read_blob_sequences(
            context,
            experiment_id="",
            plugin_name="linreg",
            downsample=1,
            run_tag_filter=RunTagFilter(tags=["linreg/summary"]),
        )
        keys = [tags["linreg/summary"][-1].values[0].blob_key for tags in found.values()]
        runs = [json.loads(self._provider.read_blob(context, blob_key=key)) for key in keys]
        return http_util.Respond(request, runs, "application/json")
