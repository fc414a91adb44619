"""A real Apache Kafka on loopback, started by scripts/kafka.sh."""

import socket
import subprocess
from contextlib import ExitStack, contextmanager

from tests import needs


def free_ports(count):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


class KafkaServer:
    def __init__(self, folder):
        port, controller_port = free_ports(2)
        self.address = f"127.0.0.1:{port}"
        self._options = ["--dir", str(folder), "--port", str(port), "--controller-port", str(controller_port)]

    def start(self):
        self._script("start")

    def stop(self):
        self._script("stop")

    def _script(self, action):
        subprocess.run([needs.ROOT / "scripts/kafka.sh", action, *self._options], check=True)


@contextmanager
def running_kafka(folder):
    needs.program("java")
    needs.program("mvn")
    server = KafkaServer(folder)
    try:
        server.start()
        yield server
    finally:
        server.stop()
