"""What a run from Python does to the program that makes it."""

import os
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import pytest

from promptopus import Provider
from tests.support.suites import run, write_suite

PYTHON = {"name": "app", "kind": "python", "function": "app:answer"}
APP = {"name": "app", "kind": "mine", "dependsOn": ["code.txt"]}


def process():
    return os.stat, os.lstat, os.access, type(os.environ), [*sys.meta_path], {*os.supports_fd}


def ask(answer=lambda: Path("prompt.txt").read_text(), **options):
    """The answer, and the number of calls."""
    Path("code.txt").touch()
    provider = Provider("app", "m", lambda prompt, opts: answer())
    options = {"cache_dir": "cache", "create_provider": lambda spec: provider} | options
    report = run([APP], options=options)
    return report["results"][0]["output"]["text"], report["meta"]["spend"]["calls"]


def in_a_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


def test_the_process_is_left_as_it_was():
    assert ask(lambda: "a") == ("a", 1)
    before = process()
    assert [ask(lambda: "a"), process()] == [("a", 0), before]
    assert (type(os.stat), type(os.environ)) == (type(os.getcwd), os._Environ)


def test_no_hook_is_added_unless_python_may_be_cached():
    Path("app.py").write_text("import os\nanswer = lambda prompt: type(os.stat).__name__")
    Path("config.py").write_text("import promptopus\nconfig = promptopus.define_config()")
    write_suite([PYTHON])
    write_suite([PYTHON | {"dependsOn": ["app.py"]}], path="declared.yaml")
    script = """\
import sys, promptopus as p
sys.addaudithook = None
p.load_plugins("config.py", observe=False)
for path, folder in (("suite.yaml", "cache"), ("declared.yaml", None)):
    print(p.run_suite(p.load_suite(path), cache_dir=folder)["results"][0]["output"]["text"])
"""
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said.split() == ["builtin_function_or_method"] * 2


def test_what_the_host_writes_is_no_output_of_the_application():
    def answer():
        in_a_thread(lambda: Path("prompt.txt").write_text("good"))
        return Path("prompt.txt").read_text()

    assert ask(answer) == ("good", 1)
    in_a_thread(lambda: Path("prompt.txt").write_text("broken"))
    assert ask() == ("broken", 1)


def test_code_that_ran_unobserved_is_not_cached():
    events = []
    ask(lambda: "a", cache_dir=None)
    assert [ask(lambda: "a", on_event=events.append)[1] for _ in "12"] == [1, 1]
    assert any("app is not cached" in (event.message or "") for event in events)


def test_a_replaced_environment_only_costs_calls():
    with mock.patch("os.environ", dict(os.environ)):
        assert [ask(lambda: "a"), ask(lambda: "a")] == [("a", 1)] * 2


def test_a_mock_of_stat_is_put_back_and_does_not_end_observing():
    with mock.patch("os.stat", wraps=os.stat) as stat:
        assert (ask(lambda: "a"), os.stat) == (("a", 1), stat)
    for expected in ("False", "True"):
        assert ask(lambda: str(os.path.exists("flag")), cache_dir="other") == (expected, 1)
        Path("flag").touch()


def test_a_mistake_leaves_no_hooks():
    with pytest.raises(ZeroDivisionError):
        ask(create_provider=lambda spec: 1 / 0)
    assert type(os.environ) is os._Environ
