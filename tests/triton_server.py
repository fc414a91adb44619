"""A real Triton server on free loopback ports, through scripts/triton.sh."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from tests import needs


class TritonServer:
    """May be stopped and started again, on the same ports. `environment` holds the server's HUBBUB_* variables."""

    def __init__(self, folder, models, environment):
        self.folder = folder
        self.models = models
        self.environment = environment
        with ExitStack() as stack:
            sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
            self.port, self.http_port, self.metrics_port = (each.getsockname()[1] for each in sockets)
        self.address = f"127.0.0.1:{self.port}"
        self.metrics_url = f"http://127.0.0.1:{self.metrics_port}/metrics"

    def start(self):
        """Returns when every model is loaded."""
        ports = ["--port", self.port, "--http-port", self.http_port, "--metrics-port", self.metrics_port]
        self._script("start", "--models", ",".join(self.models), *ports)

    def stop(self):
        self._script("stop")

    def _script(self, action, *options):
        command = [needs.ROOT / "scripts/triton.sh", action, "--dir", self.folder, "--python", sys.executable, *options]
        subprocess.run(list(map(str, command)), env=os.environ | self.environment, check=True, timeout=900)


@contextmanager
def triton_server(folder, models=("sbert",), **settings):
    """`with triton_server(tmp_path, ["sbert", "nsp"], lang="en") as triton:` serves at `triton.address`."""
    if sys.platform != "linux":
        needs.missing("Triton runs only on Linux")
    server = TritonServer(folder, models, {f"HUBBUB_{name.upper()}": str(value) for name, value in settings.items()})
    try:
        server.start()
        yield server
    finally:
        server.stop()
