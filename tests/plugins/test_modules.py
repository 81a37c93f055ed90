"""Suites in one process, whose modules have the same names."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import promptopus
from tests.support.suites import numbered, read, write_suite

NAMES = ("one", "two")
APPS = {
    "alone": ("app", "answer = lambda prompt: {name!r}"),
    "neighbour": ("app", "import words\nanswer = lambda prompt: words.NAME"),
    "late import": ("app", "answer = lambda prompt: __import__('words').NAME"),
    "package": ("shop/app", "answer = lambda prompt: __import__('shop.words').words.NAME"),
    "own path": (
        "app",
        "import sys\nsys.path.insert(0, {name!r} + '/src')\nanswer = lambda prompt: __import__('deep').NAME",
    ),
    "bare folder": ("src/app", "from src import words\nanswer = lambda prompt: words.NAME"),
}
PLUGIN = """\
import words
from promptopus import define_config, grader
own = grader(lambda ctx: (True, words.NAME + __import__("late").NAME))
config = define_config(graders={"own": own})
"""


def project(name, app="late import", **suite):
    module, source = APPS[app]
    files = {f"{module}.py": source.format(name=name), "shop/__init__.py": "", "config.py": PLUGIN}
    files |= dict.fromkeys(
        ("words.py", "late.py", "shop/words.py", "src/words.py", "src/deep.py"), f"NAME = {name!r}"
    )
    for file, text in files.items():
        Path(name, file).parent.mkdir(parents=True, exist_ok=True)
        Path(name, file).write_text(text)
    providers = [{"name": name, "kind": "python", "function": f"{module}.py:answer"}]
    return write_suite(providers, numbered(20), path=f"{name}/suite.yaml", **suite)


def answers(report):
    return {(result["providerName"], result["output"]["text"]) for result in report["results"]}


@pytest.mark.parametrize("app", APPS)
def test_each_suite_tests_its_own_application(app):
    suites = {name: promptopus.load_suite(project(name, app)) for name in NAMES}
    for name in NAMES * 2:
        assert answers(promptopus.run_suite(suites[name])) == {(name, name)}


def test_suites_on_several_threads():
    suites = [promptopus.load_suite(project(name)) for name in NAMES] * 3
    with ThreadPoolExecutor(6) as pool:
        reports = list(pool.map(promptopus.run_suite, suites))
    assert list(map(answers, reports)) == [{(name, name)} for name in NAMES] * 3


def test_providers_of_two_suites_in_one_run():
    suites = [promptopus.load_suite(project(name)) for name in NAMES]
    providers = [promptopus.create_provider_registry().create(s.providers[0]) for s in suites]
    report = promptopus.run_suite(suites[0], providers=providers, concurrency=2)
    assert answers(report) == {(name, name) for name in NAMES}


def test_a_path_that_shared_code_added_serves_every_suite():
    Path("lib").mkdir()
    Path("lib/core_words.py").write_text("NAME = 'shared'")
    Path("bootstrap.py").write_text("import sys\nsys.path.append('lib')")
    for name in NAMES:
        suite = promptopus.load_suite(project(name))
        Path(name, "app.py").write_text(
            "import bootstrap, core_words\nanswer = lambda p: core_words.NAME"
        )
        assert answers(promptopus.run_suite(suite)) == {(name, "shared")}


def test_each_plugin_file_has_its_own_neighbours():
    for file in ("config.py", "words.py"):
        Path(file).write_text("NAME = 'the working directory'")
    files = {name: project(name, graders=[{"type": "own"}]) for name in NAMES}
    plugins = {name: promptopus.load_plugins(f"{name}/config.py") for name in NAMES}
    for name in NAMES:
        graders = promptopus.create_grader_registry().register_all(plugins[name].graders)
        suite = promptopus.load_suite(files[name])
        report = promptopus.run_suite(suite, create_grader=graders.create)
        assert report["results"][0]["graderResults"][0]["detail"] == name * 2


def test_a_missing_module_is_not_taken_from_the_other_suite():
    one, two = (promptopus.load_suite(project(name)) for name in NAMES)
    Path("two/app.py").unlink()
    promptopus.run_suite(one)
    with pytest.raises(promptopus.ConfigError, match="No module named 'app'"):
        promptopus.run_suite(two)


def test_a_suite_gets_its_module_back_as_it_left_it():
    one, two = (promptopus.load_suite(project(name, "alone")) for name in NAMES)
    promptopus.run_suite(one)
    sys.modules["app"].answer = lambda prompt: "patched"
    promptopus.run_suite(two)
    assert answers(promptopus.run_suite(one)) == {("one", "patched")}


def test_an_edit_to_a_plugins_module_is_not_hidden_by_the_suites_of_the_same_name(cli):
    suite = project("one", "neighbour")
    Path("one/config.py").unlink()
    Path("config.py").write_text(
        "import words\nfrom promptopus import define_config, provider\n"
        "config = define_config(providers={'bot': provider(lambda prompt: words.NAME)})"
    )
    providers = [
        {"name": "bot", "kind": "bot", "dependsOn": ["app.py"]},
        {"name": "one", "kind": "python", "function": "app:answer"},
    ]
    for word in ("old", "newer"):
        Path("words.py").write_text(f"NAME = {word!r}")
        cli("run", write_suite(providers, path=suite))
        assert answers(read()) == {("bot", word), ("one", "one")}
