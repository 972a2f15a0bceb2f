import pytest
from support.browser import Tab, chromium
from support.server import Server


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def lab(workspace):
    with Server(workspace) as started:
        yield started


@pytest.fixture
def tab(browser, lab):
    opened = Tab(browser, lab)
    yield opened
    opened.close()
