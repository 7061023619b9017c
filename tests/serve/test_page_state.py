"""What the page keeps, in a real browser."""

import getpass
from pathlib import Path

import pytest

from serve.browser import player
from support import SONDE, ssh_server
from timeline.traces import event, step, write

play = player("state")


def two_traces():
    return write("old.json", step()), write(
        "new.json", [event("warm", 0, 1), event("gemm", 300, 70)]
    )


@pytest.mark.parametrize("scene", ["history", "released"])
def test_the_view_is_in_the_url(scene):
    play(scene, *two_traces())


@pytest.mark.parametrize("scene", ["settings", "tabs", "stopped"])
def test_settings_and_the_server(scene):
    play(scene, write("old.json", step()))


def test_a_settings_file_with_a_typo_is_kept():
    file = Path("config/sonde/viewer.json")
    file.parent.mkdir(parents=True)
    file.write_text('{"editor": "mine"\n"unit": "s"}')
    play("typo", write("old.json", step()))
    assert file.read_text() == '{"editor": "mine"\n"unit": "s"}'


def test_through_ssh():
    paths = [f"{getpass.getuser()}@node:{Path(name).resolve()}" for name in two_traces()]
    with ssh_server():
        play("history", "--ssh-config=ssh", f"--remote-sonde={SONDE}", *paths)
