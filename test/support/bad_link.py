"""A seeded bad link: as a model on any clock, and as a UDP proxy on loopback."""

import heapq
import itertools
import random
import select
import socket
import time

from support.background import Background


class BadLink:
    """Jitter adds from 0 to that many seconds, and so reorders. `outages` are (start, end) times."""

    def __init__(self, seed=0, loss=0.0, delay=0.0, jitter=0.0, duplication=0.0, outages=()):
        self._chance, self._order, self._on_the_way = random.Random(seed), itertools.count(), []
        self.loss, self.delay, self.jitter = loss, delay, jitter
        self.duplication, self.outages = duplication, outages

    def put(self, item, now):
        if self._chance.random() < self.loss or any(
            start <= now < end for start, end in self.outages
        ):
            return
        for _ in range(2 if self._chance.random() < self.duplication else 1):
            due = now + self.delay + self._chance.uniform(0, self.jitter)
            heapq.heappush(self._on_the_way, (due, next(self._order), item))

    def arrivals(self, now):
        while self._on_the_way and self._on_the_way[0][0] <= now:
            yield heapq.heappop(self._on_the_way)[2]


class Proxy(Background):
    """Carries one sender's datagrams to a loopback `port` and back through `link`.

    Senders use `self.port`. The link's times count from when the proxy is made.
    """

    def __init__(self, port, link):
        self._link, self._receiver, self._sender = link, ("127.0.0.1", port), None
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self.port, self.close = self._socket.getsockname()[1], self._socket.close
        self._began = time.monotonic()

    def cycle(self):
        if select.select([self._socket], [], [], 0.002)[0]:
            datagram, source = self._socket.recvfrom(4096)
            if source != self._receiver:
                self._sender = source
            destination = self._sender if source == self._receiver else self._receiver
            self._link.put((datagram, destination), time.monotonic() - self._began)
        for datagram, destination in self._link.arrivals(time.monotonic() - self._began):
            self._socket.sendto(datagram, destination)
