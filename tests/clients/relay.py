"""Run a client beside a stand-in for its model's API. It is started in a loopback-only namespace.

Each request goes to stdout as a line of JSON, and the next line of stdin is its answer.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 18765
SET_INTERFACE_FLAGS, UP = 0x8914, 1
one_at_a_time = threading.Lock()


class Relay(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        with one_at_a_time:
            print(json.dumps({"path": self.path, "body": json.loads(body)}), flush=True)
            answer = json.loads(sys.stdin.readline()).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *args):
        pass


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "the namespace is not empty"
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Relay)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    client = subprocess.run(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=sys.stderr, timeout=280)
    sys.exit(client.returncode)
