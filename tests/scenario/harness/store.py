"""Looking at a site's store from outside."""

import json
from contextlib import suppress

from harness.site import FEED
from harness.waiting import attempts


def sessions(site, channel=FEED):
    return json.loads(site.run("channel", "sessions", channel, "--json").output)["sessions"]


def await_sessions(site, condition):
    found = None
    for _ in attempts(lambda: f"other sessions than {found}"):
        found = sessions(site)
        if condition(found):
            return found


def await_compacted(site):
    return await_sessions(site, lambda found: found and all(
        session["state"] == "ended" and session["compacted_segments"] == session["segments"]
        for session in found))


def segment_bytes(site):
    size = 0
    for path in site.segments():
        with suppress(FileNotFoundError):
            size += path.stat().st_size
    return size


def holes(site, *options):
    return [(line["from"], line["to"], line["reason"])
            for line in site.sub_json(*options, expect=3) if line["type"] == "hole"]


def alarms(site):
    return {(alarm["name"], alarm["subject"]) for alarm in site.status()["alarms"]}


def restarts(site):
    return {process["role"]: process["restarts"] for process in site.status()["processes"]
            if process["restarts"] > 0}
