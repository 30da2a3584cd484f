"""A cluster of three OpenSearch nodes on loopback, started here so that they can be frozen and killed.

XUNMI_TEST_OPENSEARCH_HOME names an installation: the folder that holds `bin/opensearch`.
"""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.driving import eventually
from tests.servers.opensearch import Server
from tests.servers.ports import own_port

NAMES = ("node0", "node1", "node2")
# Java is started directly, because `bin/opensearch` starts it four times to work out its options.
JAVA_OPTIONS = (
    *("-Xms256m", "-Xmx256m", "-Dfile.encoding=UTF-8", "-Djava.locale.providers=SPI,COMPAT"),
    *("-Dopensearch.distribution.type=tar", "-Djava.security.manager=allow", "-Djna.nosys=true"),
    *("-Dio.netty.noUnsafe=true", "-Dio.netty.noKeySetOptimization=true"),
    *("-Dlog4j.shutdownHookEnabled=false", "-Dlog4j2.disable.jmx=true"),
    # A node starts much sooner without the optimising compiler, the concurrent collector and the verifier.
    *("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"),
    *("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"),
)
# It also starts sooner without the modules that Xunmi does not need.
MODULES = ("analysis-common", "lang-painless", "transport-netty4")


class Nodes(Server):
    def __init__(self, installation, folder):
        self.ports = [(own_port("127.0.0.1"), own_port("127.0.0.1")) for _ in NAMES]
        self.installation, self.folder, self.processes = installation, folder, {}
        super().__init__([f"127.0.0.1:{http}" for http, _ in self.ports])

    def start(self, number):
        own = self.folder / NAMES[number]
        user = 65534 if os.geteuid() == 0 else None  # It refuses to run as root.
        if not own.exists():
            shutil.copytree(self.installation / "config", own / "config")
            for module in MODULES:
                shutil.copytree(self.installation / "modules" / module, own / "modules" / module)
            for empty in ("bin", "lib", "plugins", "tmp"):
                (own / empty).mkdir()
            for path in [own, *own.rglob("*")] if user else ():
                os.chown(path, user, -1)
        settings = {
            "node.name": NAMES[number],
            "network.host": "127.0.0.1",
            "http.port": self.ports[number][0],
            "transport.port": self.ports[number][1],
            "path.data": own / "data",
            "path.logs": own / "logs",
            "discovery.seed_hosts": ",".join(f"127.0.0.1:{transport}" for _, transport in self.ports),
            "cluster.initial_cluster_manager_nodes": ",".join(NAMES),
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        folders = {
            "opensearch.path.home": own,
            "opensearch.path.conf": own / "config",
            "java.io.tmpdir": own / "tmp",
        }
        command = [
            *("java", *JAVA_OPTIONS, *(f"-D{name}={folder}" for name, folder in folders.items())),
            *("-cp", self.installation / "lib/*", "org.opensearch.bootstrap.OpenSearch"),
            *(f"-E{name}={value}" for name, value in settings.items()),
        ]
        with open(own / "output", "wb") as output:
            self.processes[number] = subprocess.Popen(
                command, cwd=own, user=user, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    def kill(self, number):
        process = self.processes.pop(number)
        process.kill()
        process.wait()

    def heal(self):
        """Start what is not running, and wait until every node sees every shard in its place."""
        for number in set(range(len(NAMES))) - self.processes.keys():
            self.start(number)

        def healthy():
            for number, process in self.processes.items():
                assert process.poll() is None, (self.folder / NAMES[number] / "output").read_text()
            wanted = "wait_for_nodes=3&wait_for_status=green&wait_for_no_relocating_shards&timeout=1s"
            with suppress(httpx.TransportError):
                return all(self.get(f"http://{h}/_cluster/health?{wanted}").is_success for h in self.hosts)

        eventually(healthy, 180)

    @contextmanager
    def frozen(self, number):
        self.processes[number].send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.processes[number].send_signal(signal.SIGCONT)

    @contextmanager
    def killed(self, number):
        self.kill(number)
        yield

    def manager(self):
        return NAMES.index(self.get("/_cat/cluster_manager?format=json").json()[0]["node"])

    def entries_on(self, number, alias):
        shards = self.get(f"/_cat/shards/{alias}?format=json").json()
        return sum(int(shard["docs"]) for shard in shards if shard["node"] == NAMES[number])


@contextmanager
def three_nodes():
    if "XUNMI_TEST_OPENSEARCH_HOME" not in os.environ:
        pytest.skip("XUNMI_TEST_OPENSEARCH_HOME does not name an installation of OpenSearch")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        with Nodes(Path(os.environ["XUNMI_TEST_OPENSEARCH_HOME"]), Path(folder)) as nodes:
            try:
                nodes.heal()
                yield nodes
            finally:
                for number in list(nodes.processes):
                    nodes.kill(number)
