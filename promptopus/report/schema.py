"""The report's published JSON Schema. `python -m promptopus.report.schema` writes it anew."""

import json
from pathlib import Path

from promptopus.report.types import Report

SCHEMA_FILE = Path(__file__).with_name("report.schema.json")


def generate() -> str:
    import msgspec

    header = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$id": "https://raw.githubusercontent.com/promptopus/action/v1/promptopus/report/"
        + SCHEMA_FILE.name,
        "title": "Promptopus report",
    }
    return json.dumps(header | msgspec.json.schema(Report), indent=2) + "\n"


if __name__ == "__main__":
    SCHEMA_FILE.write_text(generate())
