"""The most memory that the command held."""

import subprocess
import sys

from tests.support.paths import COMMAND

MIB = 1024 * 1024
# A child starts with its parent's peak, so a small parent runs and measures it.
_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def peak_mib(*arguments):
    command = [sys.executable, "-c", _PEAK, COMMAND, *arguments]
    done = subprocess.run(command, capture_output=True, check=True)
    return int(done.stdout.split()[-1]) / (MIB if sys.platform == "darwin" else 1024)
