"""Real engines on a small model. `SCENARIO_ENGINES=hf,vllm,vllm-serve` picks among them; in CI a skip is a failure."""

import contextlib
import importlib.util
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request

import pytest

from scenario.models import world_model

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MAX_TOKENS = 48
WINDOW = 4096
DTYPE = "float32"  # On a processor with no instructions for bfloat16, that type is several times slower.
SAMPLING = {"max_tokens": MAX_TOKENS, "temperature": 0.7}
PACKAGES = {"hf": "transformers", "vllm": "vllm", "vllm-serve": "vllm"}
ENGINES = os.environ.get("SCENARIO_ENGINES", "").replace(",", " ").split() or list(PACKAGES)
START_SECONDS = 600


def pytest_configure(config):
    config.addinivalue_line("markers", "engine(name): needs this back end, and makes its own model")
    if unknown := set(ENGINES) - set(PACKAGES):
        raise pytest.UsageError(f"SCENARIO_ENGINES takes {', '.join(PACKAGES)}, not {', '.join(unknown)}")


def pytest_collection_modifyitems(config, items):
    unwanted = [item for item in items if (mark := item.get_closest_marker("engine")) and mark.args[0] not in ENGINES]
    config.hook.pytest_deselected(items=unwanted)
    items[:] = [item for item in items if item not in unwanted]
    # Tests that start an engine of their own go first, before a shared one is alive.
    items.sort(key=lambda item: "model" in item.fixturenames)


def pytest_runtest_setup(item):
    if mark := item.get_closest_marker("engine"):
        require(mark.args[0])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI", "").lower() in ("true", "1"):
        report.outcome, report.longrepr = "failed", f"An engine test may not be skipped in CI: {report.longrepr}"
    return report


def require(engine):
    if importlib.util.find_spec(PACKAGES[engine]) is None:
        pytest.skip(f"{PACKAGES[engine]} is not installed")


@pytest.fixture(scope="session", params=ENGINES)
def engine(request):
    """The name of the back end behind `model`."""
    require(request.param)
    return request.param


@pytest.fixture(scope="session")
def model(engine, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        if engine == "vllm-serve":
            url = stack.enter_context(vllm_serve(tmp_path_factory.mktemp("vllm") / "serve.log"))
            served = stack.enter_context(world_model(url, **SAMPLING))
            served.streaming_twin = stack.enter_context(world_model(url, stream=True, **SAMPLING))
            yield served
        else:
            yield stack.enter_context(world_model(f"{engine}:{MODEL}", max_model_len=WINDOW, dtype=DTYPE, **SAMPLING))


@contextlib.contextmanager
def vllm_serve(log):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "vllm.entrypoints.cli.main", "serve", MODEL, "--host=127.0.0.1", f"--port={port}"]
    command += ["--enforce-eager", f"--dtype={DTYPE}", f"--max-model-len={WINDOW}"]
    command += [f"--kv-cache-memory-bytes={1 << 30}", "--enable-prompt-tokens-details"]
    with log.open("w") as output:
        server = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, start_new_session=True)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_up(port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()[-4000:]
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            server.wait(30)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def is_up(port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"http://127.0.0.1:{port}/health", timeout=5):
            return True
    except OSError:
        return False
