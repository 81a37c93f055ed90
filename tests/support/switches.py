"""Tests that need a container engine, act or a served model. `.ci/run` switches them all on."""

import os

import pytest

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL_URL = os.environ.get("PROMPTOPUS_TEST_MODEL_URL")


def _switch(marker, variable, what):
    skip = pytest.mark.skipif(not os.environ.get(variable), reason=f"set {variable} {what}")
    return lambda test: skip(marker(test))


needs_container = _switch(
    pytest.mark.container, "PROMPTOPUS_TEST_CONTAINER", "to 1, with a working `docker`"
)
needs_act = _switch(
    pytest.mark.workflow, "PROMPTOPUS_TEST_WORKFLOW", "to 1, with act and a working `docker`"
)
needs_model = _switch(
    pytest.mark.real_model, "PROMPTOPUS_TEST_MODEL_URL", f"to an endpoint that serves {MODEL}"
)
