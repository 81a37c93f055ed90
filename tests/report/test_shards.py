import pytest

from tests.support.server import chat
from tests.support.suites import compat, numbered, read, write_suite


def without_times(value):
    if isinstance(value, dict):
        timed = ("generatedAt", "durationMs", "latency", "latencyMs")
        return {key: without_times(item) for key, item in value.items() if key not in timed}
    return [without_times(item) for item in value] if isinstance(value, list) else value


def shards(cli, suite, count, *flags):
    files = [f"{index}.json" for index in range(1, count + 1)]
    for index, file in enumerate(files, 1):
        assert cli("run", suite, "--shard", f"{index}/{count}", "-o", file, *flags).returncode == 0
    return files


@pytest.mark.parametrize("cases", [7, 2])
def test_merged_shards_equal_the_whole_run(cli, cases):
    providers = [{"name": "a", "kind": "mock"}, {"name": "b", "kind": "mock", "text": ""}]
    suite, flags = write_suite(providers, numbered(cases)), ("--repeat", 2, "--min-pass-rate", 0.5)
    assert cli("run", suite, "-o", "whole.json", *flags).returncode == 3
    assert cli("merge", *reversed(shards(cli, suite, 3, *flags))).returncode == 3
    assert without_times(read()) == without_times(read("whole.json"))


def test_merging_confirms_a_regression(cli, serve):
    server = serve(lambda r: chat("" if r.system and r.prompt == "question 3" else "a"))
    cli("run", write_suite([compat(server)], numbered(6)), "-o", "base.json")
    suite = write_suite([compat(server)], numbered(6), defaults={"systemPrompt": "new"})
    gating = ("--baseline", "base.json", "--no-cache")
    assert cli("run", suite, *gating, "-o", "whole.json").returncode == 3
    files = shards(cli, suite, 2, "--no-cache")
    assert cli("merge", *files, "--suite", suite, *gating).returncode == 3
    assert without_times(read()) == without_times(read("whole.json"))
    write_suite([compat(server)], numbered(6))
    assert "another suite" in cli("merge", *files, "--suite", suite, *gating).stderr


def test_missing_repeated_and_foreign_shards_are_refused(cli):
    one, two = shards(cli, write_suite(cases=numbered(4)), 2)
    cli("run", "suite.yaml", "-o", "whole.json")
    cli("run", write_suite(cases=numbered(5)), "--shard", "2/2", "-o", "foreign.json")
    for arguments, message in (
        (("merge", one), "missing: shard 2/2"),
        (("merge", one, two, two), "shard 2/2 is given 2 times"),
        (("merge", one, "foreign.json"), "its suite differs"),
        (("merge", one, "whole.json"), "not written by `run --shard`"),
        (("run", "suite.yaml", "--baseline", one), "merge the shards first"),
    ):
        done = cli(*arguments)
        assert (done.returncode, message in done.stderr) == (1, True)
