import os
import pty
import resource
import subprocess
from pathlib import Path

import pytest

import promptopus
from tests.support.paths import COMMAND
from tests.support.server import Reply, chat
from tests.support.suites import compat, numbered, read, write_suite


def on_a_terminal(*arguments, **env):
    reader, writer = pty.openpty()
    env = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm"} | env
    with subprocess.Popen([COMMAND, *arguments], stdout=writer, stderr=writer, env=env):
        os.close(writer)
        shown = b""
        with open(reader, "rb", buffering=0) as screen, pytest.raises(OSError):
            while part := screen.read(4096):
                shown += part
            raise OSError  # Linux raises at the end of a terminal; macOS reads nothing.
    return shown.decode()


def test_init_writes_an_example_that_runs(cli):
    assert cli("init").returncode == 0
    assert cli("init", "--stdout").stdout == Path("promptopus.suite.yaml").read_text()
    assert (cli("init").returncode, cli("init", "-f").returncode) == (1, 0)
    done = cli("run", "promptopus.suite.yaml", "-o", "deep/er/out.json")
    assert (done.returncode, read("deep/er/out.json")["meta"]["formatVersion"]) == (0, 1)
    assert 'FAIL capital / echo\n  - contains("Paris"): missing "Paris"' in done.stdout
    assert "▲" in done.stdout and "\x1b" not in done.stdout + done.stderr
    assert cli("report", "deep/er/out.json").stdout == done.stdout


def test_the_alias_and_the_version():
    done = subprocess.run(
        [Path(COMMAND).with_name("pop"), "--version"], capture_output=True, text=True
    )
    assert done.stdout.strip() == promptopus.__version__


@pytest.mark.parametrize(
    "flags",
    [
        "-c 0",
        "-r -1",
        "--shard 3/2",
        "--shard x",
        "--min-pass-rate 90",
        "--max-cost nan",
        "--export pdf=a",
        "--nope",
    ],
)
def test_a_wrong_command_line_exits_2(cli, flags):
    assert cli("run", write_suite(), *flags.split()).returncode == 2


def test_a_terminal_gets_a_bar_failures_and_colour():
    suite = write_suite([{"name": "a", "kind": "mock"}, {"name": "b", "kind": "mock", "text": ""}])
    shown = on_a_terminal("run", suite)
    assert "━" in shown and "fail: c0 / b" in shown and "\x1b[32m" in shown
    assert "\x1b[32m" not in on_a_terminal("run", suite, NO_COLOR="1")


def test_missing_keys_are_reported_together_and_only_where_needed(cli):
    providers = [
        {"name": kind, "kind": kind, "model": "m"} for kind in ("openai", "anthropic", "mock")
    ]
    judge = {"provider": "gemini", "model": "m"}
    suite = write_suite(providers, graders=[{"type": "judge-quality"}], judge=judge)
    done = cli("run", suite, env={"OPENAI_API_KEY": ""})
    assert done.returncode == 1
    assert all(
        name in done.stderr for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY")
    )
    assert cli("validate", suite).stdout == "ok: suite.yaml (1 case, 3 providers)\n"
    assert cli("run", write_suite(providers, judge=judge), "-p", "mock").returncode == 0


def test_validate_checks_every_suite(cli):
    bad = write_suite(graders=[{"type": "nope"}], path="bad.yaml")
    done = cli("validate", bad, "missing.yaml", write_suite())
    assert (done.returncode, done.stdout.count("ok:"), done.stderr.count("error:")) == (1, 1, 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_dotenv_never_overrides_the_environment(cli, serve, encoding):
    server = serve()
    Path(".env").write_bytes(
        'FIRST="from file"\r\nexport SECOND=from-file # note\r\n'.encode(encoding)
    )
    suite = write_suite([compat(server, headers={"X-Both": "${FIRST}, ${SECOND}"})])
    cli("run", suite, env={"SECOND": "from-shell"})
    assert server.requests[0].headers["X-Both"] == "from file, from-shell"


def test_a_broken_dotenv_is_placed_but_not_shown(cli):
    Path(".env").write_text("A=1\n\nKEY: sk-private\n")
    done = cli("run", write_suite())
    assert (done.returncode, done.stderr) == (1, "error: .env:3: not a NAME=value line\n")


@pytest.mark.parametrize("out", ["suite.yaml/results.json", ".", "suite.yaml"])
def test_an_unwritable_out_is_found_before_any_spend(cli, serve, out):
    server = serve()
    done = cli("run", write_suite([compat(server)]), "-o", out)
    assert (done.returncode, server.requests) == (1, [])


def test_a_full_disk_keeps_the_earlier_report_and_shows_the_results(cli, serve):
    def cap_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    Path("results.json").write_text("earlier")
    suite = write_suite([compat(serve(lambda request: chat("x" * 9000)))], numbered(30))
    done = cli("run", suite, preexec_fn=cap_files)
    assert (done.returncode, "results.json: cannot write it" in done.stderr) == (1, True)
    assert "100%" in done.stdout
    assert Path("results.json").read_text() == "earlier"
    assert not list(Path().glob(".*.tmp"))


def test_a_kill_while_writing_keeps_the_earlier_report(cli):
    Path("results.json").write_text("earlier")
    Path("config.py").write_text(
        "import os\nfrom promptopus import define_config\nconfig = define_config()\n"
        "os.fsync = lambda file: os.kill(os.getpid(), 9)\n"
    )
    assert cli("run", write_suite()).returncode == -9
    assert Path("results.json").read_text() == "earlier"


def test_no_text_can_issue_a_workflow_command_or_an_escape_code(cli, serve):
    hostile = "::error::x\n::add-mask::y\r ::warning::z ##[error]w \x1b[31m"
    server = serve(lambda r: chat(hostile) if "0" in r.prompt else Reply({"error": hostile}, 400))
    cases = [{"id": hostile, "prompt": "0", "tags": [hostile]}, {"id": "b", "prompt": "1"}]
    done = cli(
        "run",
        write_suite(
            [compat(server, hostile)], cases, [{"type": "equals", "value": ""}], name=hostile
        ),
        "--gate",
    )
    log = done.stdout + done.stderr
    assert "add-mask" in log and "##[" not in log and "\x1b" not in log
    assert not [line for line in log.splitlines() if line.lstrip().startswith("::")]


def test_the_report_names_its_commit(cli):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "first"]):
        subprocess.run([*git, *arguments], check=True)
    cli("run", write_suite())
    assert (
        read()["meta"]["commit"]
        == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    )


def test_a_closed_pipe_costs_neither_the_report_nor_the_exit_code():
    reader, writer = os.pipe()
    os.close(reader)
    suite = write_suite([{"name": "a", "kind": "mock", "text": ""}], gate={"minPassRate": 1})
    assert subprocess.run([COMMAND, "run", suite], stdout=writer, stderr=writer).returncode == 3
    os.close(writer)
    assert read()["gate"]["outcome"] == "failed"


def test_an_applications_own_thread_does_not_keep_the_command_alive(cli):
    Path("app.py").write_text(
        "import threading, time\nthreading.Timer(999, print).start()\nanswer = lambda p: p"
    )
    suite = write_suite([{"name": "a", "kind": "python", "function": "app:answer"}])
    assert cli("run", suite).returncode == 0


def test_a_signal_while_the_application_loads_ends_the_run(cli):
    Path("app.py").write_text("import os, time\nos.kill(os.getpid(), 15)\ntime.sleep(999)")
    assert (
        cli(
            "run", write_suite([{"name": "a", "kind": "python", "function": "app:answer"}])
        ).returncode
        == 143
    )


def test_an_output_never_replaces_an_input(cli):
    Path("d.json").write_text('[{"prompt": "p"}]')
    assert cli("run", write_suite(dataset="d.json"), "-o", "d.json").returncode == 1
    cli("run", "suite.yaml", "-o", "base.json")
    assert cli("run", "suite.yaml", "--baseline", "base.json", "-o", "base.json").returncode == 1
    assert cli("compare", "base.json", "base.json", "-o", "base.json").returncode == 1
    assert ("gate" in read("base.json"), read("d.json")) == (False, [{"prompt": "p"}])
