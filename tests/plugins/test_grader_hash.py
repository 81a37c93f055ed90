"""What counts as a change to a plugin grader."""

import hashlib
from pathlib import Path

from tests.support.suites import numbered, read, write_suite

CONFIG = """\
import importlib
from pathlib import Path
from promptopus import Grader, define_config, grader, provider
import app, direct, made, passed, shared
from app import answer
from constants import LIMIT
from starred import *

WORDS = (Path(__file__).parent / "data" / "words.txt").read_text()
LOG = "graded.txt"

@grader
def alone(ctx):
    answer = ctx.output.text
    with open(LOG, "a") as log:
        log.write(answer)
    return bool(answer)

@grader
def lazy(ctx):
    if ctx.test_case.id == "never":
        from package.late import check
        return check(ctx) and importlib.import_module("by_name").check(ctx)
    return True

class Classy:
    id, family = "classy", "deterministic"
    def grade(self, ctx):
        return self.inner(ctx)
    def inner(self, ctx):
        return shared.check(ctx)

config = define_config(
    providers={"bot": provider(lambda prompt: answer(prompt) + shared.ask(prompt))},
    graders={
        "alone": alone,
        "lazy": lazy,
        "direct": grader(lambda ctx: direct.check(ctx)),
        "constant": grader(lambda ctx: LIMIT > 0 and starred(ctx)),
        "data": grader(lambda ctx, file: bool(WORDS)),
        "classy": lambda spec: Classy(),
        "made": made.at_least(passed.LEAST),
    },
)
"""
CHECK = "check = lambda ctx: True\n"
FILES = {
    "app.py": ("answer = str\n", []),
    "direct.py": ("import deeper\ndef check(ctx): return deeper.check(ctx)\n", ["direct"]),
    "deeper.py": (CHECK, ["direct"]),
    "constants.py": ("LIMIT = 1\n", ["constant"]),
    "starred.py": ("starred = bool\n", ["constant"]),
    "package/late.py": ("from .rules import check\n", ["lazy"]),
    "package/rules.py": (CHECK, ["lazy"]),
    "by_name.py": (CHECK, ["lazy"]),
    "data/words.txt": ("word\n", ["data"]),
    "option.txt": ("word\n", ["data"]),
    "shared.py": (f"import app\nask = app.answer\n{CHECK}", ["classy"]),
    "made.py": (
        "from promptopus import grader\nat_least = lambda n: grader(lambda ctx: n > 0)\n",
        ["made"],
    ),
    "passed.py": ("LEAST = 1\n", ["made"]),
}


def test_a_grader_changes_with_its_helpers_and_not_with_the_application(cli):
    def hashes(*flags):
        done = cli("run", "suite.yaml", *flags)
        assert done.returncode == 0, done.stderr
        return read()["pluginGraders"]

    for name, (text, _) in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    Path("config.py").write_text(CONFIG)
    types = ("alone", "lazy", "direct", "constant", "classy", "made")
    graders = [*({"type": name} for name in types), {"type": "data", "file": "option.txt"}]
    write_suite([{"name": "bot", "kind": "bot"}], numbered(2), graders)
    before = hashes("--shard", "1/2")
    assert before["alone"] == hashlib.sha256(CONFIG.encode()).hexdigest()[:16]
    # Files of different graders are edited together, to keep the runs few.
    waiting = dict(FILES)
    while waiting:
        edited = {tuple(users): name for name, (_, users) in waiting.items()}
        for name in edited.values():
            Path(name).write_text(waiting.pop(name)[0] + "# edited\n")
        after = hashes()
        changed = {name for name in after if after[name] != before[name]}
        assert changed == {name for users in edited for name in users}, edited
        before = after
    Path("app.py").write_text("answer = repr\n")
    assert hashes() == before


def test_a_callable_object_in_a_table_that_is_an_expression(cli):
    config = """\
from promptopus import Grader, define_config
class Long:
    def __call__(self, ctx):
        return len(ctx.output.text) > %d
EXTRA = {}
config = define_config(graders=EXTRA or {"long": lambda spec: Grader("l", "deterministic", Long())})
"""
    write_suite(graders=[{"type": "long"}])
    hashes = set()
    for least in (0, 1):
        Path("config.py").write_text(config % least)
        cli("run", "suite.yaml")
        hashes.add(read()["pluginGraders"]["long"])
    assert len(hashes) == 2
