"""A server that a test plays: it sends its process id to a port, and then joins its stdio to that socket."""

import os
import socket
import sys
import threading


def speak():
    while data := test.recv(2**20):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


test = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
test.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
test.sendall(b"%d\n" % os.getpid())
threading.Thread(target=speak, daemon=True).start()
while heard := sys.stdin.buffer.read1(2**20):
    test.sendall(heard)
test.shutdown(socket.SHUT_WR)
os._exit(0)
