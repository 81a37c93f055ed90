"""Past a limit, a clear refusal, within a memory cap."""

import resource
from pathlib import Path

import pytest

from tests.support.memory import MIB, peak_mib
from tests.support.server import chat
from tests.support.suites import compat, numbered, write_suite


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
    def peak(cases):
        return peak_mib("run", write_suite([compat(server)], numbered(cases)))

    server = serve(lambda request: chat(request.prompt + "x" * 50_000))
    assert peak(3000) - peak(1000) < 1.5 * 2000 * 50_000 / MIB


@pytest.mark.parametrize(
    ("defaults", "message"),
    [
        ({"prompt": "{{q}}" + "x" * 9000}, "limit of 512 MiB for a suite"),
        (
            {"prompt": "{{q}}", "repeat": 1000},
            "60,000,000 samples would pass the limit of 1024 MiB",
        ),
    ],
    ids=["text", "samples"],
)
def test_a_run_too_large_for_a_report_sends_nothing(cli, serve, defaults, message):
    Path("rows.csv").write_text("q\n" + "".join(f"q{n}\n" for n in range(60_000)))
    suite = write_suite([compat(server := serve())], defaults=defaults, dataset="rows.csv")
    done = cli("run", suite, preexec_fn=capped)
    assert (done.returncode, message in done.stderr, server.requests) == (1, True, [])
