import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
COMMAND = str(Path(sys.executable).with_name("promptopus"))
ORIGINAL = ROOT.parent / "shared" / "original"

needs_original = pytest.mark.skipif(
    not ORIGINAL.is_dir(), reason="the TypeScript original's suites and report are not here"
)
