"""A real S3 server on loopback."""

import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def s3_server(folder):
    """Gives the environment variables that lead to it. It has the bucket `fires`."""
    import s3fs

    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(8)]
        ports = [probe.getsockname()[1] for probe in probes]
    names = [
        f"-{part}.port{grpc}"
        for part in ("s3", "master", "volume", "filer")
        for grpc in ("", ".grpc")
    ]
    options = [f"{name}={port}" for name, port in zip(names, ports, strict=True)]
    local = "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"
    keys = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "a-secret-key"}
    command = [
        shutil.which("weed"),
        "server",
        "-s3",
        f"-dir={folder}",
        "-master.volumeSizeLimitMB=1024",
        "-volume.max=50",
        *local,
        *options,
    ]
    address = f"http://127.0.0.1:{ports[0]}"
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, env=keys, stdout=log, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + 60
            client = s3fs.S3FileSystem(endpoint_url=address, key="tester", secret="a-secret-key")
            while True:
                assert time.monotonic() < deadline and server.poll() is None, (
                    folder / "log"
                ).read_text()
                with suppress(OSError), socket.create_connection(("127.0.0.1", ports[0])):
                    client.mkdir("fires")
                    break
                time.sleep(0.3)
            yield keys | {"AWS_ENDPOINT_URL": address, "AWS_EC2_METADATA_DISABLED": "true"}
        finally:
            server.kill()
