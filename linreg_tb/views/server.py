"""TensorBoard as `board` starts it: on loopback, without TensorFlow, and with the Regression tab first.

It prints its address, and serves until its standard input closes. So it never outlives its parent.
"""

import os
import signal
import sys
import threading
from types import ModuleType


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    # On Windows, loading a library waits for any read of standard input, so the pipe moves out of its way.
    threading.Thread(target=_end_with_parent, args=[os.dup(0)], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if sys.platform != "win32":
        import resource

        # The loader keeps each run's file open, and macOS starts out allowing 256.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (max(soft, 10_000 if hard < 0 else min(hard, 10_000)), hard)
        )

    # With this module present, TensorBoard does not import TensorFlow: the same tabs, in a fifth of the time.
    sys.modules["tensorboard.compat.notf"] = ModuleType("notf")
    from tensorboard import default, program

    from linreg_tb.views.plugin import RegressionPlugin

    quicken_checksums()
    others = [plugin for plugin in default.get_plugins() if plugin is not RegressionPlugin]
    tensorboard = program.TensorBoard(plugins=[others[0], RegressionPlugin, *others[1:]])
    tensorboard.configure(["tensorboard", "--host=127.0.0.1", "--reload_interval=1", *sys.argv[1:]])
    try:
        print(tensorboard.launch(), flush=True)
    except program.TensorBoardServerException as error:
        print(f"{error.msg}. Choose another --port, or give none.", file=sys.stderr, flush=True)
        os._exit(1)
    threading.Event().wait()


def quicken_checksums() -> None:
    """Without TensorFlow or the fast loader, as on Windows and Arm, TensorBoard works them out in Python."""
    import google_crc32c
    from tensorboard.compat.tensorflow_stub import pywrap_tensorflow

    pywrap_tensorflow.crc32c = google_crc32c.value


def _end_with_parent(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(0)


if __name__ == "__main__":
    main()
