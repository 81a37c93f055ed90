"""Past a limit, a clear refusal, within a memory cap."""

import resource
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.paths import COMMAND
from tests.support.server import chat
from tests.support.suites import compat, numbered, write_suite

MIB = 1024 * 1024
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (768 * MIB, 768 * MIB))


def aliases(leaf, levels):
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, levels)]
    return "\n".join((f"a0: &a0 {leaf}", *lines))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: " + "[\n " * 500_000, "limit of 100 levels"),
        (
            "\n".join(["a0: &a0 []", *(f"a{n + 1}: &a{n + 1} [*a{n}]" for n in range(5000))]),
            "limit of 100 levels",
        ),
        ("a: [" + "x," * 2_000_000 + "]", "limit of 1,250,000 keys and values"),
        (aliases("x", 12), "with aliases expanded"),
        (aliases("x" * 100_000, 6), "with aliases expanded"),
    ],
    ids=["nesting", "nesting by aliases", "many values", "many aliases", "large aliases"],
)
def test_yaml(cli, text, message):
    Path("s.yaml").write_text(text)
    done = cli("run", "s.yaml", preexec_fn=capped)
    assert (done.returncode, message in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "limit"),
    [("run big.csv", 64), ("run dataset.yaml", 64), ("run suite.yaml --baseline big.csv", 1024)],
)
def test_file_size(cli, arguments, limit):
    write_suite()
    write_suite(dataset="big.csv", path="dataset.yaml")
    with open("big.csv", "wb") as file:
        file.truncate(2048 * MIB)
    done = cli(*arguments.split(), preexec_fn=capped)
    assert (done.returncode, f"big.csv: larger than the limit of {limit} MiB" in done.stderr) == (
        1,
        True,
    )


def test_nesting_in_a_dataset(cli):
    Path("d.jsonl").write_text('{"prompt": "p", "deep": ' + "[" * 500 + "]" * 500 + "}")
    assert (
        "d.jsonl:1: nested deeper"
        in cli("run", write_suite(dataset="d.jsonl"), preexec_fn=capped).stderr
    )


def test_a_template_that_multiplies_its_value(cli):
    case = {"id": "a", "prompt": "{{v}}" * 10_000, "vars": {"v": "x" * MIB}}
    assert (
        "passes the limit of 32 MiB"
        in cli("run", write_suite(cases=[case]), preexec_fn=capped).stderr
    )


def test_large_answers_are_held_in_memory_only_once(serve):
    def peak_mib(cases):
        suite = write_suite([compat(server)], numbered(cases))
        done = subprocess.run(
            [sys.executable, "-c", PEAK, COMMAND, "run", suite], capture_output=True, check=True
        )
        return int(done.stdout.split()[-1]) / (MIB if sys.platform == "darwin" else 1024)

    server = serve(lambda request: chat(request.prompt + "x" * 50_000))
    assert peak_mib(3000) - peak_mib(1000) < 1.5 * 2000 * 50_000 / MIB
