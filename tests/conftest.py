"""The fixtures that the scenario and interoperability tests share. The rest is in scenario/harness/."""

import tempfile
from contextlib import closing
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import feeds  # noqa: E402
from harness.site import NEVER, Site  # noqa: E402
from harness.soup_server import Server  # noqa: E402


@pytest.fixture
def new_site():
    """Makes sites. Each one's processes and files end with the test."""
    sites = []
    with tempfile.TemporaryDirectory(prefix="dfh-test-") as root:
        def make(subfolder=""):
            sites.append(Site(Path(root, str(len(sites)), subfolder)))
            return sites[-1]

        yield make
        faults = [fault for site in reversed(sites) for fault in site.close()]
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def server():
    with closing(Server()) as server:
        yield server


@pytest.fixture
def relay(site, server):
    """Starts the site with a Soup source and the customer `acme`, and returns the upstream end of that
    source, logged in to session DAY1."""
    def start(**channel_keys):
        site.channel(source=server.url, **{"timeout": NEVER, **channel_keys})
        site.customer("acme")
        site.start()
        upstream = server.next_login()
        upstream.accept("DAY1", 1)
        site.await_channel(session="DAY1")
        return upstream

    return start


@pytest.fixture(scope="session")
def real_day():
    day = feeds.Day.read(feeds.recorded("nasdaq_20191230_head.itch"))
    assert len(day.messages) == 251_837
    return day
