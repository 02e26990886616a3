import pytest
from commands import Outcome
from hypothesis import HealthCheck, settings

from linreg_tb.cli import exit_status

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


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
