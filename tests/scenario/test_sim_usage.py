"""What `dfh sim` says when it cannot serve, and how it stops."""

import shlex
import signal

import pytest

from harness.exchange import Exchange
from harness.feeds import CHECKOUT
from harness.mold_listener import Listener

WRONG_USAGE = {
    "--loss 20%": "--loss has no effect without --mold",
    "--rate 5": "--rate has no effect without --mold or --soup",
    "{mold} --answer-loss 1%": "--answer-loss has no effect without --requests",
    "{mold} --loss 20": "--loss: 20 needs a percent sign",
    "{mold} --loss 1": "--loss: 1 needs a percent sign",
    "{mold} --reorder 120%": "--reorder: 120% is outside 0 to 100%",
    "{mold} --rate 5 --speed 1": "--rate and --speed do not go together",
    "{mold} -o day": "write the day first, then serve it with --input",
    "{mold} --rate 0": "--rate: 0 is outside",
    "{mold} --linger 5": "--linger: '5' is not a duration with its unit",
    "{mold} --per-packet 65535": "--per-packet: 65535 is outside",
    "{mold} --hops 2": "--hops: it has no effect on a line that is not sent to a multicast group",
    "{mold} --session ELEVENCHARS": "--session: it must have 1 to 10 ASCII characters",
    "{mold} --requests 233.252.0.1:9000": "not a multicast group",
    "{mold} --drop 9-3": "--drop: 9-3 runs backwards",
    "{mold} --messages 100 --drop 101": "--drop: message 101 is not among those to be sent, 1 to 100",
    "{mold} --messages 100 --from 101": "--from: the day ends before that, with message 100",
    "{mold} --messages 100 --from 23:00": "--from: the day ends before that",
    "{mold} --outage b,at=1,for=1s": "b has no effect without --mold-b",
    "{mold} --input day --schema bytes --speed 1": "--speed: messages of the schema bytes carry no time",
    "{mold} --input day --schema fix": "--schema: 'fix' is not one of",
    "--mold 9000": "--mold: '9000' is not HOST:PORT",
}


def test_wrong_usage_exits_2_and_names_the_cause(site):
    line = site.closing(Listener())
    for words, cause in WRONG_USAGE.items():
        child = site.run("sim", *shlex.split(words.format(mold=f"--mold {line.address}")), expect=2)
        assert cause in child.log and child.output == b""


def test_what_cannot_be_served_exits_1_before_ready(site):
    line = site.closing(Listener())
    (site.folder / "notes").write_text("This is not ITCH.\n")
    (site.folder / "empty").touch()

    def failure(*words, folder=site.folder):
        child = site.spawn("sim", "--mold", line.address, *words, to_file=True,
                           environment={"TMPDIR": folder})
        assert child.finish(expect=1) == b""
        return child.log

    assert "No such file or directory" in failure("--input", site.folder / "missing")
    assert "is not a regular file" in failure("--input", site.folder)
    assert "it looks like text" in failure("--input", site.folder / "notes")
    assert "holds no messages" in failure("--input", site.folder / "empty")
    assert f"--requests: cannot bind to {line.address}" in failure("--requests", line.address)
    assert "set TMPDIR to another folder" in failure(folder=site.folder / "missing")
    assert "the day needs about 32000000 MB" in failure("--messages", 10**12)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_in_mid_session_with_a_report(site, number):
    line = site.closing(Listener())
    exchange = Exchange(site, mold=line.address).start(messages=100_000, rate=100)
    line.next_packet()

    exchange.child.process.send_signal(number)

    assert exchange.child.wait() == 0
    assert 0 < exchange.report()["session"]["messages"] < 100_000


def test_the_manual_has_every_option(site):
    manual = (CHECKOUT / "docs" / "simulator.md").read_text()
    options = [word for line in site.run("sim", "--help").output.decode().split("General:")[0].splitlines()
               for word in line[:28].split() if line.startswith("  ") and word.startswith("--")]

    assert len(options) > 30
    assert [option for option in options if f"`{option}`" not in manual and f"`{option} " not in manual] == []
