import pytest

from aim_teleop_ros.twin.intake import log
from support.aws_front import AwsFront
from support.broker import Broker


@pytest.fixture(autouse=True)
def logs_reach_caplog(monkeypatch):
    """launch_testing's plugin installs a logger class that does not propagate."""
    monkeypatch.setattr(log, "propagate", True)


@pytest.fixture
def broker():
    with Broker() as broker:
        yield broker


@pytest.fixture
def front(broker, monkeypatch):
    """AWS, as far as this process can tell."""
    with AwsFront(broker) as front:
        for name, value in front.environment.items():
            monkeypatch.setenv(name, value)
        yield front
