"""Finds the master that holds a key, on plain Redis, behind Sentinel or in a cluster.

redis-py's own Sentinel and Cluster clients cannot send WAIT on the connection that wrote.
"""

import asyncio
from functools import partial
from typing import Any

from pydantic import SecretStr
from redis import exceptions
from redis.asyncio.connection import Connection, parse_url
from redis.asyncio.sentinel import Sentinel
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from topk_server.settings import Settings
from topk_server.store.node import Node

Address = tuple[str, int]


class Topology:
    """Plain Redis: one master."""

    def __init__(self, settings: Settings, url: str) -> None:
        self._settings = settings
        self._options: dict[str, Any] = {
            "username": settings.redis_username,
            "password": _reveal(settings.redis_password),
            **parse_url(url),
            "protocol": 2,
            "socket_timeout": None,  # a pipe times its round trips as a whole
        }
        self._connection_class = self._options.pop("connection_class", Connection)
        if settings.redis_ca_file:
            self._options["ssl_ca_certs"] = str(settings.redis_ca_file)
        self._nodes: dict[Address | None, Node] = {}
        self.masters: list[Node] = []

    def master_of(self, key: bytes) -> Node | None:
        return self.masters[0] if self.masters else None

    async def discover(self) -> None:
        self.masters = [self._node(None)]

    async def close(self) -> None:
        for node in self._nodes.values():
            await node.close()

    def _node(self, address: Address | None) -> Node:
        """The node at `address`, or at the URL's own."""
        if address not in self._nodes:
            place = {"host": address[0], "port": address[1]} if address else {}
            connect = partial(self._connection_class, **(self._options | place))
            settings = self._settings
            self._nodes[address] = Node(
                connect, settings.redis_timeout, settings.redis_wait_replicas
            )
        return self._nodes[address]


class SentinelTopology(Topology):
    def __init__(self, settings: Settings, url: str) -> None:
        super().__init__(settings, url)
        places = (place.rpartition(":") for place in str(settings.redis_sentinels).split(","))
        self._sentinel = Sentinel(
            [(host.strip("[]"), int(port)) for host, _, port in places],
            sentinel_kwargs={
                "password": _reveal(settings.redis_sentinel_password),
                "socket_timeout": settings.redis_timeout / 2,
                "socket_connect_timeout": settings.redis_timeout / 2,
                "protocol": 2,
                "ssl": url.startswith("rediss:"),
                "ssl_ca_certs": self._options.get("ssl_ca_certs"),
            },
        )

    async def discover(self) -> None:
        name = self._settings.redis_sentinel_master
        try:
            address = await self._sentinel.discover_master(name)
        except exceptions.ConnectionError:
            # The library's message lists connection settings.
            pings = (sentinel.ping() for sentinel in self._sentinel.sentinels)
            answers = await asyncio.gather(*pings, return_exceptions=True)
            cause = "" if True in answers else f": {answers[0]}"
            message = f"no sentinel knows a live master {name!r}{cause}"
            raise exceptions.ConnectionError(message) from None
        master = self._node(address)
        master.has_listed_replica = bool(await self._sentinel.discover_slaves(name))
        self.masters = [master]

    async def close(self) -> None:
        await super().close()
        for sentinel in self._sentinel.sentinels:
            await sentinel.aclose()


class ClusterTopology(Topology):
    def __init__(self, settings: Settings, url: str) -> None:
        super().__init__(settings, url)
        self._slots: list[Node | None] = [None] * REDIS_CLUSTER_HASH_SLOTS
        self._members: list[Address] = []

    def master_of(self, key: bytes) -> Node | None:
        return self._slots[key_slot(key)]

    async def discover(self) -> None:
        seed = self._options.get("host", "localhost"), self._options.get("port", 6379)
        asked, ranges = await self._slot_ranges(dict.fromkeys([*self._members, seed]))
        members: dict[Address, None] = {asked: None}  # asked first next time
        masters: dict[Node, None] = {}
        for first, last, *places in ranges:
            addresses = [(host.decode() if host else asked[0], port) for host, port, *_ in places]
            master = self._node(addresses[0])
            master.has_listed_replica = len(addresses) > 1
            self._slots[first : last + 1] = [master] * (last + 1 - first)
            members |= dict.fromkeys(addresses)
            masters[master] = None
        self._members, self.masters = list(members), list(masters)

    async def _slot_ranges(self, addresses: dict[Address, None]) -> tuple[Address, Any]:
        """The map of the first member that finds the cluster healthy."""
        problem: object = "the cluster is down"
        for address in addresses:
            pipe = self._node(address).reads
            state, ranges = await asyncio.gather(
                pipe.submit(("CLUSTER", "INFO")), pipe.submit(("CLUSTER", "SLOTS"))
            )
            if isinstance(state, Exception):
                problem = state
            elif b"cluster_state:ok" in state and isinstance(ranges, list):
                return address, ranges
        raise exceptions.ConnectionError(str(problem))


def topology_for(settings: Settings, url: str) -> Topology:
    kinds = {"standalone": Topology, "sentinel": SentinelTopology, "cluster": ClusterTopology}
    return kinds[settings.redis_mode](settings, url)


def _reveal(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None
