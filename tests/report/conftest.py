import pytest
from browser import CHROMIUM, FIREFOX, Chromium, Firefox


def _running(kind, program, tmp_path_factory):
    if not program:
        pytest.skip(f"no {kind.__name__} on PATH")
    browser = kind(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    yield from _running(Chromium, CHROMIUM, tmp_path_factory)


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    yield from _running(Firefox, FIREFOX, tmp_path_factory)


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    return request.getfixturevalue(request.param)
