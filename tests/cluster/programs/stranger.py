"""Connects to a test job's ports without knowing its secret, and waits until each that has spoken is dropped.

    stranger.py ADDRESS:PORT...
"""

import random
import socket
import sys

TIME_LIMIT = 20
OPENINGS = {
    "nothing": b"",
    "one byte": b"\x01",
    "garbage": random.Random(1).randbytes(100_000),
    "zeros": bytes(4096),
    "a short frame of zeros": (64).to_bytes(4, "little") + bytes(64),
    "an oversized length": b"\xff\xff\xff\x7f" * 64,
    "another protocol": b"GET / HTTP/1.1\r\nHost: n1\r\n\r\n",
}


def connect(place: str, opening: bytes) -> socket.socket:
    address, _, port = place.rpartition(":")
    connection = socket.create_connection((address, int(port)), TIME_LIMIT)
    try:
        connection.sendall(opening)
    except ConnectionError:
        pass
    return connection


def is_dropped(connection: socket.socket) -> bool:
    try:
        while connection.recv(4096):
            pass
    except TimeoutError:
        return False
    except ConnectionError:
        pass
    return True


def main() -> None:
    for place in sys.argv[1:]:
        connect(place, b"").close()
    held = {(place, name): connect(place, data) for place in sys.argv[1:] for name, data in OPENINGS.items()}
    print("connected", flush=True)
    for (place, name), connection in held.items():
        # A silent connection may be a real peer on a busy host, so the job keeps it far longer.
        if OPENINGS[name] and not is_dropped(connection):
            sys.exit(f"{place} keeps a connection that has sent {name}")


main()
