"""Numbered calls to write, and the engine on a thread to hear them."""

import json
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.waiting import wait_for
from turnwatch.config.load import load_config
from turnwatch.live.engine import Engine, Options
from turnwatch.places import state_dir
from turnwatch.registry import AgentRegistry

CHATTER = f"[memory] indexed {'some notes and ' * 12}more\n"


def stamp(moment=None):
    return time.strftime("%Y-%m-%dT%H:%M:%S: ", time.gmtime(moment))


def call(turn, moment=None, chatter=0):
    line = f"reply turn={turn} finish_reason=stop prompt_tokens={9000 + turn} text_chars=5\n"
    return (stamp(moment) + CHATTER) * chatter + stamp(moment) + line


def overflow(turn, moment=None):
    return f"{stamp(moment)}[turn {turn}] model call failed: 400 prompt is too long: 204000 tokens > 200000\n"


def configured(text):
    Path("named.toml").write_text(text)
    return Path("named.toml").absolute()


def turns_in(lines):
    return [json.loads(line)["turn"] for line in lines.splitlines()]


class Following:
    def __init__(self, config):
        self.engine = Engine(AgentRegistry((), load_config(config)), Options(state_dir()))
        self.snapshots, self.news = [], []

    @property
    def view(self):
        return self.snapshots[-1].agents[0].view

    @property
    def turns(self):
        return [event.turn for event in self.news]


@contextmanager
def following(config):
    one = Following(config)
    arguments = (one.snapshots.append, lambda _, event: one.news.append(event))
    thread = threading.Thread(target=one.engine.run, args=arguments)
    thread.start()
    try:
        wait_for(lambda: one.snapshots and one.snapshots[-1].agents)
        wait_for(lambda: all(each.monitor.is_live for each in one.engine.watched.values()))
        yield one
    finally:
        one.engine.stop()
        thread.join()
    assert not [notice for notice in one.snapshots[-1].notices if "Please report" in notice]
