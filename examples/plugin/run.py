"""The same run from code, with nothing discovered: `python run.py`."""

import sys
from pathlib import Path

from config import cohere, polite, word_count

from promptopus import (
    ConfigError,
    create_grader_registry,
    create_provider_registry,
    exit_code,
    load_suite,
    render_report,
    run_suite,
)

providers = create_provider_registry().register("cohere", cohere)
graders = create_grader_registry().register("word-count", word_count).register("polite", polite)

try:
    suite = load_suite(Path(__file__).with_name("suite.yaml"))
    report = run_suite(suite, create_provider=providers.create, create_grader=graders.create)
except ConfigError as mistakes:
    sys.exit(str(mistakes))

print(render_report(report, "table"))
sys.exit(exit_code(report))
