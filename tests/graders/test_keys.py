import csv
import io

from promptopus import create_grader_registry, grader, render_report
from tests.support.suites import run

PARIS = {"type": "contains", "value": "Paris"}
LIMA = {"type": "contains", "value": "Lima"}


def checks(graders, case=None, **options):
    cases = [{"id": "a", "prompt": "Paris"} | (case or {})]
    return run(cases=cases, graders=graders, options=options)["results"][0]["graderResults"]


def keys(*arguments, **options):
    return [check["key"] for check in checks(*arguments, **options)]


def changes(before, after):
    report = run(graders=after, options={"baseline": run(graders=before)})
    return [(change["detail"], change["weakens"]) for change in report["gate"]["suiteChanges"]]


def test_a_key_survives_reordering_and_new_neighbours():
    (paris,) = keys([PARIS])
    lima, moved = keys([LIMA, {"value": "Paris", "not": False, "type": "contains"}])
    assert moved == paris != lima


def test_a_key_survives_new_limits_and_new_variables():
    graders = [{"type": "contains", "value": "{{city}}"}, {"type": "max-length", "chars": 5}]
    before = keys(graders, {"vars": {"city": "Paris"}})
    graders[1]["chars"] = 50
    assert keys(graders, {"vars": {"city": "Lima"}}) == before


def test_checks_with_one_id_have_keys_of_their_own():
    graders = [{"type": "equals", "value": value} for value in "abb"]
    made = checks([*graders, {"type": "equals", "value": "a", "not": True}])
    assert len({check["key"] for check in made}) == 4
    assert made[2]["key"] == made[1]["key"] + "#2"


def test_a_name_is_the_key_and_shows_in_each_format():
    report = run(graders=[LIMA | {"name": "names-peru"}])
    (check,) = report["results"][0]["graderResults"]
    assert (check["key"], check["graderId"]) == ("names-peru", 'contains("Lima")')
    for format in ("table", "markdown", "junit"):
        assert "names-peru · contains(" in render_report(report, format)
    (row,) = csv.DictReader(io.StringIO(render_report(report, "csv")))
    assert row["checkName"] == "names-peru"


def test_a_grader_whose_own_option_is_name_keeps_it():
    registry = create_grader_registry()
    registry.register("mentions", grader(lambda ctx, name: name in ctx.output.text))
    registry.register("short", grader(lambda ctx: True))
    graders = [
        {"type": "mentions", "name": "Paris"},
        {"type": "tool-called", "name": "refund"},
        {"type": "tool-called", "name": "pays-back", "calls": [{"name": "refund"}]},
        {"type": "short", "name": "brief"},
    ]
    made = checks(graders, create_grader=registry.create)
    assert [(check["graderId"], check.get("name")) for check in made] == [
        ("mentions(Paris)", None),
        ("tool-called(refund)", None),
        ("tool-called(refund)", "pays-back"),
        ("short", "brief"),
    ]


def test_naming_a_check_weakens_nothing():
    after = [LIMA | {"name": "peru"}, PARIS | {"name": "france"}]
    assert [weakens for _, weakens in changes([PARIS, LIMA], after)] == [False]


def test_a_change_is_told_of_the_check_that_has_the_name():
    def limits(*pairs):
        return [{"type": "max-length", "name": name, "chars": chars} for name, chars in pairs]

    assert changes(limits(("sms", 160), ("page", 900)), limits(("page", 800), ("sms", 200))) == [
        ('Grader sms (max-length): chars loosened from 160 to 200: 1 case ("c0")', True),
        ('Grader page (max-length): chars tightened from 900 to 800: 1 case ("c0")', False),
    ]


def test_a_plugins_name_counts_as_an_option_where_it_may_be_one():
    def report(function, baseline=None, **fields):
        options = {"create_grader": grader(function), "baseline": baseline}
        return run(graders=[{"type": "mine", **fields}], options=options)

    def weakens(function):
        gate = report(function, report(function), name="lax")["gate"]
        return [change["weakens"] for change in gate["suiteChanges"]]

    assert weakens(lambda ctx: True) == [False]
    assert weakens(lambda ctx, name="strict": True) == [True]
