"""Past a limit, a clear refusal, within a memory cap."""

import resource
from pathlib import Path

import pytest

from tests.support.suites import write_suite

MIB = 1024 * 1024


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
        (aliases("x", 12), "with aliases expanded"),
        (aliases("x" * 100_000, 6), "with aliases expanded"),
    ],
    ids=["nesting", "nesting by aliases", "many aliases", "large aliases"],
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
