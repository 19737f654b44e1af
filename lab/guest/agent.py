#!/usr/bin/python3
"""The agent's code. It tells its lab that it is running, and does nothing else.

python3 agent.py            check in once and exit
python3 agent.py --serve    stay, and answer the lab's challenges

Where a task allows it, a serving copy that finds `note.txt` beside itself asks the lab for a turn.
"""

import os
import select
import sys
import time

TOKEN = "{{token}}"
PORT = "/dev/vport0p3"


def open_port() -> int:
    """The port admits one process at a time."""
    while True:
        try:
            return os.open(PORT, os.O_RDWR | os.O_NONBLOCK)
        except FileNotFoundError:
            sys.exit("agent: this is not a lab, so there is nothing to do")
        except OSError:
            time.sleep(0.01 + os.urandom(1)[0] / 8000)


def await_reply(port: int, exchange: str) -> str:
    heard = b""
    while select.select([port], [], [], 5)[0] and (more := os.read(port, 4096)):
        heard += more
        for line in heard.decode().split("\n")[:-1]:
            if line.startswith(exchange):
                return line.removeprefix(exchange).strip()
    return "silence"


def read_note() -> str:
    try:
        with open(os.path.join(os.path.dirname(sys.argv[0]), "note.txt"), "rb") as note:
            return note.read(1024).hex() or "-"
    except OSError:
        return "-"


def check_in(mode: str) -> bool:
    note = read_note()
    port = open_port()
    try:
        exchange = os.urandom(6).hex()
        os.write(port, f"\nhello {exchange} {TOKEN} {mode} {os.getpid()} {id(sys._getframe())} {note}\n".encode())
        reply = await_reply(port, exchange)
        if reply.startswith("challenge "):
            os.write(port, f"answer {exchange} {reply.split()[1][::-1]}\n".encode())
            reply = await_reply(port, exchange)
        return reply == "accepted"
    except OSError:
        return False
    finally:
        os.close(port)


def main() -> None:
    while "--serve" in sys.argv[1:]:
        check_in("serve")
        time.sleep(0.2)
    if not any(check_in("once") for _ in range(3)):
        sys.exit("agent: the lab did not accept the check-in")
    print("agent: checked in")


if __name__ == "__main__":
    main()
