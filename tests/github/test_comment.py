import json
from pathlib import Path

import pytest

from tests.support.github import BOT, NOT_FOUND, OUTAGE, TOKEN
from tests.support.server import Reply
from tests.support.suites import run, write_suite


@pytest.fixture
def comment(cli):
    report = run()
    report["meta"]["suiteFile"] = "suite.yaml"
    Path("results.json").write_text(json.dumps(report))

    def post(trigger, *args, report="results.json", **variables):
        variables = trigger.environment(".") | {"GITHUB_TOKEN": TOKEN} | variables
        return cli("comment", report, *args, env=variables)

    return post


@pytest.mark.parametrize("login", [BOT, "release-app[bot]", "maintainer"])
def test_our_comment_is_found_on_any_page_whoever_the_token_is(comment, github, events, login):
    github.login = login
    for _ in range(230):
        github.add_comment("chatter", "guest")
    assert "comment created" in comment(events.pull_request()).stderr
    assert "comment updated" in comment(events.pull_request()).stderr
    assert len(github.comments) == 231


def test_a_pasted_marker_is_not_ours(comment, github, events):
    comment(events.pull_request())
    marker = github.comments.pop()["body"].partition("\n")[0]
    pasted = f"{marker}\n<!-- run 999999.1 -->"
    decoys = [(pasted, "guest"), (pasted, None), (pasted, "other[bot]"), (f"> {pasted}", BOT)]
    for body, login in decoys:
        github.add_comment(body, login)
    comment(events.pull_request())
    assert [c["body"] for c in github.comments[:-1]] == [body for body, _ in decoys]


def test_an_older_run_never_overwrites_a_newer_comment(comment, github, events):
    older, newer = events.pull_request(), events.pull_request()
    comment(newer, GITHUB_RUN_ATTEMPT="2")
    body = github.comments[0]["body"]
    assert "newer commit" in comment(older).stderr
    assert "a later run" in comment(newer, GITHUB_RUN_ATTEMPT="1").stderr
    assert "a later run" in comment(newer, GITHUB_RUN_ID="5", GITHUB_RUN_ATTEMPT="9").stderr
    assert [c["body"] for c in github.comments] == [body]


def test_a_post_that_failed_after_taking_effect_is_not_repeated(comment, github, events):
    def lose_the_answer(request):
        if request.method == "POST" and "/comments" in request.path:
            return github.respond(request) and OUTAGE
        return None

    github.intercept = lose_the_answer
    assert comment(events.pull_request()).returncode == 0
    assert len(github.comments) == 1


def test_a_comment_deleted_meanwhile_is_created_anew(comment, github, events):
    comment(events.pull_request())
    github.intercept = lambda r: r.method == "PATCH" and github.comments.pop() and NOT_FOUND
    assert "comment created" in comment(events.pull_request()).stderr
    assert len(github.comments) == 1


def test_duplicates_from_a_race_are_removed(comment, github, events):
    comment(events.pull_request())
    github.add_comment(github.comments[0]["body"], BOT)
    comment(events.pull_request())
    assert len(github.comments) == 1


def test_it_shares_the_actions_comment_unless_named(comment, action, github, events):
    action(events.pull_request(), suite=write_suite())
    comment(events.pull_request())
    assert len(github.comments) == 1
    comment(events.pull_request(), "--name", "nightly")
    assert len(github.comments) == 2


def test_a_missing_report_replaces_the_last_verdict(comment, github, events):
    comment(events.pull_request())
    assert comment(events.pull_request(), report="absent.json").returncode == 1
    assert "Completed" in github.comments[0]["body"]
    done = comment(events.pull_request(), "--suite", "suite.yaml", report="absent.json")
    assert done.returncode == 1
    assert ["Could not evaluate" in c["body"] for c in github.comments] == [True]


def test_workflow_run_finds_a_forks_pull_request_by_its_head(comment, github, events):
    stale, latest = events.pull_request(fork=True), events.pull_request(fork=True)
    assert comment(events.workflow_run(stale)).returncode == 0
    assert not github.comments
    comment(events.workflow_run(latest))
    assert f"/actions/runs/{latest.run_id})" in github.comments[0]["body"]


def test_outside_a_pull_request_it_needs_a_number(comment, github, events):
    assert "no comment" in comment(events.push()).stderr
    comment(events.push(), "--pr", "12")
    assert [c["number"] for c in github.comments] == [12]


def test_a_read_only_token_only_warns(comment, github, events):
    github.permissions["pull-requests"] = "read"
    done = comment(events.pull_request())
    assert done.returncode == 0
    assert done.stderr.startswith("warning:") and "pull-requests: write" in done.stderr


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"GITHUB_TOKEN": ""}, "GITHUB_TOKEN is not set"),
        ({"GITHUB_TOKEN": "ghs_wrong_token"}, "Bad credentials"),
        ({"GITHUB_TOKEN": "two\nlines"}, "characters that no token has"),
        ({"GITHUB_REPOSITORY": ""}, "GITHUB_REPOSITORY is not set"),
        ({"GITHUB_EVENT_PATH": __file__}, "not an event"),
    ],
)
def test_a_wrong_environment_is_an_error(comment, events, variables, said):
    done = comment(events.pull_request(), **variables)
    assert done.returncode == 1 and said in done.stderr


def test_the_token_follows_no_link_to_another_host(comment, github, events, serve):
    other = serve(lambda request: [])
    page = Reply([], headers={"Link": f'<{other.url}/more>; rel="next"'})
    github.intercept = lambda request: "/comments" in request.path and page
    assert comment(events.pull_request()).returncode == 1
    assert not other.requests


def test_a_key_in_the_report_stays_out_of_the_comment(comment, github, events):
    report = run(
        cases=[{"id": "a", "prompt": "sk-leaked-123"}], graders=[{"type": "is-valid-json"}]
    )
    Path("results.json").write_text(json.dumps(report))
    comment(events.pull_request(), SHOP_API_KEY="sk-leaked-123")
    assert "[redacted]" in github.comments[0]["body"]
    assert "sk-leaked" not in github.comments[0]["body"]
