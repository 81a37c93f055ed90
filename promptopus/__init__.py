"""Promptopus tests prompts and LLM applications on every pull request."""

from promptopus.core.contracts import (
    GenerateOptions,
    GenerateResult,
    GradeContext,
    Grader,
    GraderDeps,
    GraderResult,
    Judge,
    Provider,
    TestCase,
    ToolCall,
    Verdict,
)
from promptopus.core.errors import ConfigError, GraderError, ProviderError
from promptopus.core.secrets import require_key
from promptopus.core.spec import Spec
from promptopus.core.suites import EvalSuite
from promptopus.graders import GraderRegistry, create_grader_registry
from promptopus.graders.judged import delimited
from promptopus.library import (
    compare_reports,
    load_suite,
    parse_suite_config,
    resolve_suite,
    run_suite,
)
from promptopus.plugins.discovery import define_config, load_plugins
from promptopus.plugins.short_forms import grader, provider
from promptopus.providers import ProviderRegistry, create_provider_registry
from promptopus.providers.http.post import post_json
from promptopus.providers.mock import MockProvider
from promptopus.providers.prices import compute_cost_usd
from promptopus.providers.vendors.anthropic import AnthropicProvider
from promptopus.providers.vendors.openai import OpenAIProvider
from promptopus.render.formats import render_report
from promptopus.report.build import build_report
from promptopus.report.outcome import exit_code
from promptopus.report.shards import merge_reports
from promptopus.report.shared import expand_report
from promptopus.report.storage import read_report, write_report
from promptopus.report.types import ProviderSummary, Report, RunResult
from promptopus.runner.options import RunEvent
from promptopus.suite.selection import select
from promptopus.version import __version__

__all__ = [
    "AnthropicProvider",
    "ConfigError",
    "EvalSuite",
    "GenerateOptions",
    "GenerateResult",
    "GradeContext",
    "Grader",
    "GraderDeps",
    "GraderError",
    "GraderRegistry",
    "GraderResult",
    "Judge",
    "MockProvider",
    "OpenAIProvider",
    "Provider",
    "ProviderError",
    "ProviderRegistry",
    "ProviderSummary",
    "Report",
    "RunEvent",
    "RunResult",
    "Spec",
    "TestCase",
    "ToolCall",
    "Verdict",
    "__version__",
    "build_report",
    "compare_reports",
    "compute_cost_usd",
    "create_grader_registry",
    "create_provider_registry",
    "define_config",
    "delimited",
    "exit_code",
    "expand_report",
    "grader",
    "load_plugins",
    "load_suite",
    "merge_reports",
    "parse_suite_config",
    "post_json",
    "provider",
    "read_report",
    "render_report",
    "require_key",
    "resolve_suite",
    "run_suite",
    "select",
    "write_report",
]
