"""A loopback TCP proxy that can lose replies."""

import socket
import socketserver
import threading
from contextlib import suppress


class LossyProxy(socketserver.ThreadingTCPServer):
    """Forwards to a port. After `drop_replies(n)`, each of the next n replies ends its connection
    instead of arriving, so the sender cannot tell whether its request took effect."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), None)
        self.port = self.server_address[1]
        self.target_port = target_port
        self.to_drop = 0
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def drop_replies(self, count):
        with self._lock:
            self.to_drop += count

    def _drops(self):
        with self._lock:
            dropping = self.to_drop > 0
            self.to_drop -= dropping
        return dropping

    def finish_request(self, caller, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.target_port)) as target:
            requests = threading.Thread(target=_pump, args=[caller, target], daemon=True)
            requests.start()
            _pump(target, caller, self._drops)
            requests.join()


def _pump(source, sink, drops=lambda: False):
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while (data := source.recv(65536)) and not drops():
            sink.sendall(data)
    for end in source, sink:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
