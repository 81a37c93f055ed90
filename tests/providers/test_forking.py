"""An application may fork workers, and end them as `multiprocessing.Pool` does."""

from pathlib import Path

from tests.support.suites import numbered, read, write_suite

APP = """\
import multiprocessing, time
def answer(prompt):
    worker = multiprocessing.get_context("fork").Process(target=time.sleep, args=[5])
    worker.start()
    time.sleep(0.05 if prompt.endswith("0") else 0)  # The others are ended as they start.
    worker.terminate()
    worker.join()
    return str(worker.exitcode)
"""


def test_a_forked_worker_can_be_terminated(cli):
    Path("app.py").write_text(APP)
    app = {"name": "app", "kind": "python", "function": "app:answer", "maxConcurrency": 1}
    cli("run", write_suite([app], numbered(4)))
    assert [result["output"]["text"] for result in read()["results"]] == ["-15"] * 4
