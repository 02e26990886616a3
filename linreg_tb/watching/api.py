"""`linreg_tb.watch`."""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from linreg_tb.watching.context import Context
from linreg_tb.watching.script import Script

if TYPE_CHECKING:
    from linreg_tb.watching.watcher import Watcher


def watch(*, logdir: str | Path = "logs", name: str | None = None) -> "Watcher":
    """Follow whatever TensorFlow trains, until the `with` block ends or `stop` is called. See `runs` then."""
    return new_watcher(Context.of(Script(sys._getframe(1).f_code.co_filename), logdir, name)).start()


def new_watcher(context: Context) -> "Watcher":
    """TensorFlow starts as the script would have it, with none of the settings of the kit's own trainers."""
    import_module("tensorflow")
    own = set(os.environ)
    from linreg_tb.watching.watcher import Watcher

    for key in os.environ.keys() - own:
        del os.environ[key]
    return Watcher(context)
