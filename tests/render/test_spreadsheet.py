import csv
import io

import pytest
from hypothesis import given

from promptopus.core.text import well_formed
from promptopus.render import spreadsheet
from promptopus.report.storage import read_report
from tests.support import shop
from tests.support.paths import ORIGINAL, needs_original


def rows_of(report):
    text = spreadsheet.render(report).encode().decode()
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def test_one_row_a_check():
    rows = rows_of(shop.regressed_report())
    assert len(rows) == 18 * 2 + 2
    assert rows[1] == {
        "caseId": "refund",
        "providerName": "bot",
        "model": "bot-1",
        "sample": "1",
        "tags": "returns",
        "outcome": "fail",
        "graderId": "max-length(60)",
        "family": "deterministic",
        "checkOutcome": "pass",
        "score": "1",
        "detail": "35/60 chars",
        "latencyMs": "100",
        "tokensIn": "12",
        "tokensOut": "5",
        "costUsd": "0.001",
        "output": shop.REFUND_AFTER,
        "toolCalls": "",
    }
    assert rows[8]["toolCalls"] == '[{"name": "find_order", "arguments": {"id": 7}}]'


def test_a_sample_with_no_answer_still_has_a_row():
    errors = [row for row in rows_of(shop.regressed_report()) if row["outcome"] == "error"]
    assert [(row["caseId"], row["detail"], row["latencyMs"]) for row in errors] == [
        ("invoice", "the index is down", "")
    ] * 2


def test_unknown_figures_are_empty():
    *_, ungraded, unrun = rows_of(shop.stopped_report())
    assert (ungraded["checkOutcome"], ungraded["score"], ungraded["costUsd"]) == ("error", "", "")
    assert (unrun["checkOutcome"], unrun["score"]) == ("not-run", "")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t1", "\r1", "  =1", "＝1"])
def test_what_could_be_a_formula_gets_an_apostrophe(text):
    assert rows_of(shop.saying(text))[0]["output"] == f"'{text}"


@given(shop.awkward_text)
def test_no_cell_is_a_formula_and_no_text_is_lost(text):
    rows = rows_of(shop.saying(text))
    assert len(rows) == 38
    for cell in (cell for row in rows for cell in row.values()):
        assert not cell.lstrip(" \t\r\n\0\ufeff").startswith(tuple("=+-@"))
    kept = well_formed(text).replace("\0", "\ufffd")
    assert rows[0]["output"] in (kept, f"'{kept}")


@needs_original
def test_the_originals_report():
    assert len(rows_of(read_report(ORIGINAL / "readaloud-report.json"))) == 720
