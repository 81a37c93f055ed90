"""Reading the artifacts that the Action uploaded."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from promptopus.core.errors import ConfigError
from promptopus.core.size import MAX_REPORT_BYTES
from promptopus.github.client import GitHub, GitHubError, too_large


def artifacts_of(github: GitHub, run_id: int, **query: str) -> dict[str, Any]:
    """By name. Running a job again repeats its names, and ids need not rise with time."""
    found = github.pages(f"/actions/runs/{run_id}/artifacts", "artifacts", **query)
    in_order = sorted(
        found, key=lambda artifact: (artifact.get("created_at") or "", artifact["id"])
    )
    return {artifact["name"]: artifact for artifact in in_order}


def extract(github: GitHub, artifact: Any, targets: Mapping[str, Path]) -> bool:
    """Write those of the named members that it has. False if it has expired.

    No path is taken from the archive.
    """
    if artifact["expired"]:
        return False
    if artifact["size_in_bytes"] > MAX_REPORT_BYTES:
        raise too_large(MAX_REPORT_BYTES)
    try:
        with tempfile.TemporaryFile() as file:
            github.download(f"/actions/artifacts/{artifact['id']}/zip", file, MAX_REPORT_BYTES)
            with zipfile.ZipFile(file) as archive:
                for name in targets.keys() & archive.namelist():
                    # zipfile reads no further than the size that a member declares.
                    if archive.getinfo(name).file_size > MAX_REPORT_BYTES:
                        raise too_large(MAX_REPORT_BYTES)
                    with archive.open(name) as member, targets[name].open("wb") as target:
                        shutil.copyfileobj(member, target)
    except GitHubError as error:
        if error.status != 410:
            raise
        return False
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise ConfigError(f"it cannot be unpacked: {error}") from None
    return True
