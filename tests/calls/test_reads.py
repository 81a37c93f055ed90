"""A cached application is called again when something that it read has changed, and only then."""

import hashlib
import os
import py_compile
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest

from promptopus.calls.sources import hash_file
from tests.support.suites import numbered, read, run, write_suite

APP = """\
import functools, glob, importlib, os, sqlite3, subprocess, sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
%s
def answer(prompt):
    return str(%s)
"""
PYTHON = {"name": "app", "kind": "python", "function": "app:answer", "dependsOn": ["app.py"]}
SECRET = "sk-never-stored-123"


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.fixture
def ask(cli):
    """The first answer, and the number of calls."""

    def once(*flags, env=None, cwd="."):
        done = cli("run", "suite.yaml", *flags, env=env, cwd=cwd)
        assert done.returncode == 0, done.stderr + done.stdout
        report = read(Path(cwd, flags[flags.index("-o") + 1] if "-o" in flags else "results.json"))
        return report["results"][0]["output"]["text"], report["meta"]["spend"]["calls"]

    return once


def test_each_thing_that_was_read_counts(ask):
    start = """
AT_IMPORT = Path("import.txt").read_text()
once = functools.cache(lambda: open("once.txt").read())
def optional():
    try:
        return importlib.import_module("optional").WORD
    except ImportError:
        return ""
"""
    parts = [
        "AT_IMPORT, once(), optional(), __import__('lazy').WORD",
        "ThreadPoolExecutor().submit(Path('thread.txt').read_text).result()",
        "sorted(glob.glob('docs/*.md')), os.path.exists('flag')",
    ]
    write({"app.py": APP % (start, f"[{', '.join(parts)}]"), "lazy.py": "WORD = 'a'"})
    write(dict.fromkeys(("import.txt", "once.txt", "thread.txt", "docs/a.md"), "a"))
    write_suite([PYTHON], numbered(2))
    answers = [ask()[0]]
    assert ask() == (answers[0], 0)
    for name in (
        "import.txt",
        "once.txt",
        "thread.txt",
        "docs/b.md",
        "flag",
        "lazy.py",
        "optional.py",
    ):
        write({name: "WORD = 'b'"})
        text, calls = ask()
        assert (name, text in answers, calls) == (name, False, 2)
        answers.append(text)
    Path("optional.py").unlink()
    assert ask() == (answers[-2], 0)


def test_variables_count_but_not_keys_or_those_of_the_job(ask):
    start = "import dotenv, platform, urllib.request\ndotenv.load_dotenv('own.env')"
    machine = "bool(platform.processor() or urllib.request.getproxies() or os.environ['SHOP_KEY'])"
    said = f"[os.getenv('TONE'), os.getenv('OWN'), dict(os.environ).get('SHOP_MODEL'), {machine}]"
    write({"app.py": APP % (start, said), ".env": "TONE=a", "own.env": "OWN=a"})
    write_suite([PYTHON])
    env = {"SHOP_KEY": SECRET, "SHOP_MODEL": "a"}
    assert ask(env=env) == ("['a', 'a', 'a', True]", 1)
    assert ask(env=env | {"SHOP_KEY": f"{SECRET}4", "GITHUB_RUN_ID": "2"})[1] == 0
    write({".env": "TONE=b"})
    assert ask(env=env) == ("['b', 'a', 'a', True]", 1)
    write({"own.env": "OWN=b"})
    assert ask(env=env) == ("['b', 'b', 'a', True]", 1)
    assert ask(env=env | {"SHOP_MODEL": "b"}) == ("['b', 'b', 'b', True]", 1)
    assert not any(SECRET.encode() in f.read_bytes() for f in Path(".promptopus/cache").iterdir())


def test_outputs_and_a_new_checkout_path_keep_the_cache(ask):
    start = """
import logging, tempfile, time
os.makedirs("logs", exist_ok=True)
logging.basicConfig(filename=f"logs/{time.time_ns()}", level="INFO")
def log():
    logging.info("asked")
    history = Path("history.json")
    history.write_text((history.read_text() if history.exists() else "") + "x")
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).read_text()
"""
    said = "log() or [p.read_text() for p in Path(__file__).parent.glob('*.md')]"
    write({"one/app.py": APP % (start, said), "one/a.md": "a"})
    write_suite(
        [PYTHON | {"dependsOn": ["."], "maxConcurrency": 1}], numbered(2), path="one/suite.yaml"
    )
    assert ask("-o", "base.json", cwd="one") == ("['a']", 2)
    assert ask("--export", "csv=table.csv", cwd="one") == ("['a']", 0)
    shutil.copytree("one", "deeper/two")
    assert ask(cwd="deeper/two") == ("['a']", 0)


def test_a_database_and_an_installed_version_count(ask):
    def store(word):
        with sqlite3.connect("kb.db") as db:
            db.executescript(
                f"CREATE TABLE IF NOT EXISTS t (w); DELETE FROM t; INSERT INTO t VALUES ('{word}')"
            )
        db.close()

    write(
        {"app.py": APP % ("", "sqlite3.connect('kb.db').execute('SELECT w FROM t').fetchone()[0]")}
    )
    write({"site-packages/shop-1.0.dist-info/METADATA": ""})
    write_suite([PYTHON])
    env = {"PYTHONPATH": "site-packages"}
    store("a")
    assert [ask(env=env), ask(env=env)] == [("a", 1), ("a", 0)]
    store("b")
    assert ask(env=env) == ("b", 1)
    Path("site-packages/shop-1.0.dist-info").rename("site-packages/shop-1.1.dist-info")
    write({"site-packages/shop-1.1.dist-info/direct_url.json": '{"dir_info": {}}'})
    assert ask(env=env) == ("b", 1)
    write({"site-packages/shop-1.1.dist-info/RECORD": "shop/prompt.txt,sha256=new,1"})
    assert ask(env=env) == ("b", 1)


def test_an_application_that_starts_a_program_rests_on_the_whole_checkout(ask):
    write({"app.py": APP % ("", "subprocess.getoutput('cat prompt.txt')"), "prompt.txt": "a"})
    write_suite([PYTHON])
    assert [ask(), ask()] == [("a", 1), ("a", 0)]
    write({"prompt.txt": "b"})
    assert ask() == ("b", 1)


def test_answers_given_after_an_edit_during_the_run_are_not_replayed(ask):
    edit = "prompt.endswith('1') and __import__('ctypes').CDLL(None).system(b'echo b > prompt.txt')"
    write({"app.py": APP % ("", f"{edit} or open('prompt.txt').read()"), "prompt.txt": "a"})
    write_suite([PYTHON | {"maxConcurrency": 1}], numbered(3))
    ask()
    write({"prompt.txt": "a"})
    assert ask("--case", "c2") == ("a", 1)


def test_a_plugin_judge_follows_what_its_factory_read(ask):
    config = """\
from promptopus import Provider, define_config
def judge(spec):
    verdict = open("verdict.json").read()
    return Provider(spec.name, "m", lambda prompt, opts: verdict, depends_on=[__file__])
config = define_config(providers={"mine": judge})
"""
    write({"config.py": config, "verdict.json": '{"score": 1}'})
    write_suite(graders=[{"type": "judge-quality"}], judge={"provider": "mine", "model": "m"})
    assert ask()[1] - ask()[1] == 1
    write({"verdict.json": '{"score": 0}'})
    ask()
    assert read()["providers"][0]["passRate"] == 0


def test_a_program_rests_on_what_its_arguments_and_its_script_name(ask):
    script = """\
import os, sys, helper
open("calls.txt", "a").write("x")
print(helper.WORD, open("prompt.txt").read(), open(sys.argv[1][7:]).read(), os.getenv("TONE"))
"""
    files = {"helper.py": "WORD = 1", "prompt.txt": "1", "given.txt": "1", ".env": "TONE=1"}
    write(files | {"app.py": script})
    command = [sys.executable, "-B", "app.py", "--file=given.txt"]
    write_suite(
        [{"name": "app", "kind": "command", "command": command, "dependsOn": ["suite.yaml"]}]
    )
    assert [ask(), ask(env={"GITHUB_RUN_ID": "2"})] == [("1 1 1 1", 1), ("1 1 1 1", 0)]
    for number, (name, text) in enumerate(files.items(), 1):
        write({name: text.replace("1", "2")})
        assert ask()[0].count("2") == number
    assert ask(env={"TONE": "3"}) == ("2 2 2 3", 1)


def test_a_copy_of_the_environment_counts_whole(ask):
    write({"app.py": APP % ("", "[v for k, v in os.environ.items() if k.startswith('FEATURE_')]")})
    write_suite([PYTHON])
    assert [ask(env={"FEATURE_RERANK": on}) for on in "10"] == [("['1']", 1), ("['0']", 1)]


def test_settings_named_like_keys_count_and_a_password_may_be_a_word_in_a_path(ask):
    said = "postgres_store.W + os.environ['SECOND_PASS'] + os.environ['PROMPT_KEY']"
    write({"app.py": APP % ("import postgres_store", said), "postgres_store.py": "W = ''"})
    write_suite([PYTHON])
    env = {"SECOND_PASS": "1", "PROMPT_KEY": "support-v1", "POSTGRES_PASSWORD": "postgres"}
    assert [ask(env=env), ask(env=env | {"NEVER_READ": "1"})[1]] == [("1support-v1", 1), 0]
    assert ask(env=env | {"SECOND_PASS": "0"}) == ("0support-v1", 1)
    assert ask(env=env | {"PROMPT_KEY": "support-v2"}) == ("1support-v2", 1)


def test_an_output_that_someone_edits_is_an_input(ask):
    start = "if not os.path.exists('data.txt'): Path('data.txt').write_text('default')"
    write({"app.py": APP % (start, "subprocess.getoutput('cat data.txt')")})
    write_suite([PYTHON])
    assert [ask(), ask()] == [("default", 1), ("default", 0)]
    write({"data.txt": "edited"})
    assert ask() == ("edited", 1)


def test_bytecode_in_another_folder_stands_for_its_source(ask, tmp_path, monkeypatch):
    write({"app.py": APP % ("", "__import__('lazy').WORD"), "lazy.py": "WORD = 'a'"})
    write_suite([PYTHON])
    monkeypatch.setattr(sys, "pycache_prefix", str(tmp_path / "bytecode"))
    py_compile.compile(str(tmp_path / "lazy.py"))
    env = {"PYTHONPYCACHEPREFIX": sys.pycache_prefix, "PYTHONDONTWRITEBYTECODE": "1"}
    assert ask(env=env) == ("a", 1)
    write({"lazy.py": "WORD = 'bb'"})
    assert ask(env=env) == ("bb", 1)


def test_a_program_rests_on_the_packages_of_its_own_interpreter():
    package = Path("env/lib/python3.12/site-packages/shop-1.0.dist-info")
    write({"env/bin/python": "#!/bin/sh\necho ok", package / "METADATA": "", "app.py": ""})
    Path("env/bin/python").chmod(0o755)
    command = ["env/bin/python", "app.py"]
    app = {"name": "app", "kind": "command", "command": command, "dependsOn": ["app.py"]}

    def calls():
        return run([app], options={"cache_dir": "cache"})["meta"]["spend"]["calls"]

    assert [calls(), calls()] == [1, 0]
    package.rename(package.with_name("shop-2.0.dist-info"))
    assert calls() == 1


def test_a_very_large_file_is_not_read_and_still_counts(monkeypatch):
    monkeypatch.setattr(hashlib, "file_digest", None)
    with open("model.bin", "wb") as file:
        file.truncate(300 * 1024 * 1024)
    before = hash_file("model.bin")
    assert hash_file("model.bin") == before
    os.utime("model.bin", (1, 1))
    assert hash_file("model.bin") != before
    os.unlink("model.bin")
