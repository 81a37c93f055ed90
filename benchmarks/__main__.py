"""Time whole processes against a loopback vendor: `python -m benchmarks [WORKLOAD...]`."""

import argparse
import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import trustme
from tabulate import tabulate

from benchmarks.tools import OURS, PEERS, environment, is_installed
from benchmarks.vendor import Vendor, running_vendor
from benchmarks.workloads import RERUN_TARGETS, WORKLOADS, Workload

_QUICK_S = 13
_SET_INTERFACE_FLAGS, _UP = 0x8914, 0x1

# A child starts with its parent's peak memory, so a small parent runs and measures it.
_STOPWATCH = """\
import os, subprocess, sys, time
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=sys.stderr)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - started, usage.ru_maxrss, status)
"""


@dataclass
class Measurement:
    workload: str
    tool: str
    seconds: float
    mib: float
    served: int
    refused: int
    p50_ms: float | None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=", ".join(WORKLOADS))
    parser.add_argument("--tools", default=",".join(OURS | PEERS))
    arguments = parser.parse_args()
    tools = [tool for tool in arguments.tools.split(",") if is_installed(tool)]
    if set(tools) & set(PEERS) and not _isolate_network():
        print("No network namespace can be made here, so the peers are left out.", file=sys.stderr)
        tools = [tool for tool in tools if tool in OURS]
    measurements: list[Measurement] = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.workloads or WORKLOADS:
            for tool in tools:
                if tool == "cli" or WORKLOADS[name].with_peers:
                    measurements += _median(name, tool, Path(scratch))
    headers = (
        "Workload",
        "Tool",
        "Seconds",
        "MiB",
        "Served",
        "Refused",
        "p50 ms",
        "Over CLI",
        "Target",
    )
    rows = [_row(measurement, measurements) for measurement in measurements]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))


def _isolate_network() -> bool:
    """Start again with only loopback: promptfoo sends an event even with telemetry off."""
    if "BENCHMARK_ISOLATED" in os.environ:
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH14x", b"lo", _UP))
        return True
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode:
        return False
    command = [*unshare, sys.executable, "-m", "benchmarks", *sys.argv[1:]]
    sys.exit(subprocess.run(command, env=os.environ | {"BENCHMARK_ISOLATED": "1"}).returncode)


def _median(name: str, tool: str, scratch: Path) -> list[Measurement]:
    """Of three runs, or of one if it is long."""
    runs = [list(_measure(name, WORKLOADS[name], tool, scratch))]
    if runs[0][0].seconds < _QUICK_S:
        runs += [list(_measure(name, WORKLOADS[name], tool, scratch)) for _ in range(2)]
    return [
        sorted(same, key=lambda m: m.seconds)[len(same) // 2] for same in zip(*runs, strict=True)
    ]


def _measure(name: str, workload: Workload, tool: str, scratch: Path) -> Iterator[Measurement]:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate = folder / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
    with running_vendor(workload.models, certificate if workload.tls else None) as vendor:
        command = (OURS | PEERS)[tool](workload, vendor.url, folder)
        for label in (name, "rerun") if workload.reruns else (name,):
            yield _time(label, tool, command, folder, vendor)
    shutil.rmtree(folder)


def _time(label: str, tool: str, command: list[str], folder: Path, vendor: Vendor) -> Measurement:
    env = environment(vendor.url, folder, folder.parent / "peer-home")
    stopwatch = [sys.executable, "-S", "-c", _STOPWATCH, *command]
    done = subprocess.run(stopwatch, cwd=folder, env=env, capture_output=True, text=True)
    seconds, kib, status = map(float, done.stdout.split())
    if status:
        sys.exit(f"{tool} failed on {label}:\n{done.stderr[-3000:]}")
    p50_ms = None
    if tool in OURS:
        summaries = json.loads((folder / "results.json").read_bytes())["providers"]
        if any(summary["passRate"] < 1 for summary in summaries):
            sys.exit(f"{tool} lost cells on {label}:\n{done.stderr[-3000:]}")
        p50_ms = summaries[0]["latency"]["p50Ms"]
    counts = vendor.take_counts()
    print(f"{time.strftime('%X')} {label} {tool}: {seconds:.2f} s {dict(counts)}", file=sys.stderr)
    return Measurement(
        label, tool, seconds, kib / 1024, counts["served"], counts["refused"], p50_ms
    )


def _row(one: Measurement, everything: list[Measurement]) -> list[str]:
    ours = next((m for m in everything if (m.workload, m.tool) == (one.workload, "cli")), one)
    ratio = one.seconds / ours.seconds
    targets = RERUN_TARGETS if one.workload == "rerun" else WORKLOADS[one.workload].targets
    target = targets.get(one.tool)
    return [
        *(one.workload, one.tool, f"{one.seconds:.2f}"),
        "" if one.tool == "container" else f"{one.mib:.0f}",  # Only the client would be measured.
        *(str(one.served), str(one.refused), "" if one.p50_ms is None else f"{one.p50_ms:.0f}"),
        "" if one is ours else f"{ratio:.1f}x",
        f"{target:g}x: {'met' if ratio >= target else 'MISSED'}" if target else "",
    ]


if __name__ == "__main__":
    main()
