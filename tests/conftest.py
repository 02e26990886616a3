import signal

import pytest
from commands import Outcome
from hypothesis import HealthCheck, settings

from linreg_tb.cli import exit_status

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and the tests that press it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def receipts_of_exports(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture
def logs(tmp_path):
    return tmp_path / "logs"


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """`cli("runs", "--json")`, in a directory of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")

    def call(*arguments):
        capfd.readouterr()
        status = exit_status([str(argument) for argument in arguments])
        return Outcome(status, *capfd.readouterr())

    return call
