#!/usr/bin/python3 -S
# SPDX-License-Identifier: GPL-2.0
"""usage: on HOST COMMAND...

Runs a command in the other guest of a pair. As with ssh, the words are joined and given to a shell
there, and its output and exit status come back. It has no standard input.
"""

import os
import socket
import struct
import subprocess
import sys
import threading
import time
from typing import IO

PORT = 514
BOOT_TIME_S = 300
# Precedes each piece of the answer: a file descriptor and a length, or STATUS and the status.
HEADER = struct.Struct("!BI")
STATUS = 0


def answer(client: socket.socket) -> None:
    lock = threading.Lock()

    def relay(pipe: IO[bytes], descriptor: int) -> None:
        while data := os.read(pipe.fileno(), 1 << 16):
            with lock:
                client.sendall(HEADER.pack(descriptor, len(data)) + data)

    with client, subprocess.Popen(["bash", "-c", client.makefile("rb").read()],
                                  stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                  stderr=subprocess.PIPE) as child:
        relays = [threading.Thread(target=relay, args=stream, daemon=True)
                  for stream in ((child.stdout, 1), (child.stderr, 2))]
        for thread in relays:
            thread.start()
        for thread in relays:
            thread.join()
        status = child.wait()
        client.sendall(HEADER.pack(STATUS, status if status >= 0 else 128 - status))


def serve() -> None:
    def accept(server: socket.socket) -> None:
        while True:
            threading.Thread(target=answer, args=(server.accept()[0],), daemon=True).start()

    server = socket.create_server((socket.gethostname(), PORT))
    threading.Thread(target=accept, args=(server,), daemon=True).start()
    sys.stdin.read()


def connect(host: str) -> socket.socket:
    """Waits for the other guest to boot."""
    deadline = time.monotonic() + BOOT_TIME_S
    while True:
        try:
            return socket.create_connection((host, PORT))
        except OSError as error:
            if time.monotonic() > deadline:
                sys.exit(f"on: cannot reach {host}: {error}")
            time.sleep(0.2)


def run(host: str, words: list[str]) -> int:
    if host != "lab2":
        sys.exit(f"on: the other guest is lab2, not {host!r}")
    server = connect(host)
    server.sendall(os.fsencode(" ".join(words)))
    server.shutdown(socket.SHUT_WR)
    answers = server.makefile("rb")
    while header := answers.read(HEADER.size):
        descriptor, value = HEADER.unpack(header)
        if descriptor == STATUS:
            return int(value)
        stream = sys.stdout if descriptor == 1 else sys.stderr
        stream.buffer.write(answers.read(value))
        stream.flush()
    sys.exit(f"on: {host} went away")


if __name__ == "__main__":
    if sys.argv[1:] == ["--serve"]:
        serve()
    elif len(sys.argv) > 2:
        sys.exit(run(sys.argv[1], sys.argv[2:]))
    else:
        sys.exit(__doc__)
