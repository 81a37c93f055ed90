"""Fixtures that tests/github and tests/action share."""

import pytest

from tests.support.events import Events
from tests.support.github import GitHub
from tests.support.quiz import knows_capitals


@pytest.fixture
def github():
    stand_in = GitHub()
    yield stand_in
    stand_in.stop()


@pytest.fixture
def events(github):
    return Events(github)


@pytest.fixture
def model(serve):
    return serve(knows_capitals)
