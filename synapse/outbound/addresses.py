"""The address guard. A caller resolves a host here, once, and connects only to an address it was given."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from django.conf import settings

from synapse.outbound.deadline import Deadline
from synapse.outbound.errors import OutboundError

# How long an address may stay silent while the host has others to try.
NEXT_ADDRESS_SECONDS = 3

# A NAT or firewall forgets a silent connection after as little as four minutes, and a model may think for longer.
# macOS calls the idle time TCP_KEEPALIVE.
_PROBES = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 20, "TCP_KEEPCNT": 6}
KEEP_ALIVE: list[tuple[int, int, int]] = [
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *((socket.IPPROTO_TCP, getattr(socket, name), value) for name, value in _PROBES.items() if hasattr(socket, name)),
]

_NAT64 = ip_network("64:ff9b::/96")
# Azure's platform address is in public space but answers only inside a virtual machine.
_AZURE_PLATFORM = ip_address("168.63.129.16")

# The system's resolver takes no timeout, so it runs where a caller can stop waiting for it.
lookups = ThreadPoolExecutor(max_workers=64, thread_name_prefix="resolver")


def connect(host: str, port: int, deadline: Deadline) -> socket.socket:
    """A socket to the first of the host's checked addresses that answers."""
    *others, last = resolve(host, port, timeout_seconds=deadline.seconds_left)
    for address in others:
        with suppress(OSError):
            return open_socket(address, port, min(NEXT_ADDRESS_SECONDS, deadline.seconds_left))
    return open_socket(last, port, deadline.seconds_left)


def open_socket(address: str, port: int, timeout_seconds: float) -> socket.socket:
    """A socket to an address that needs no check, or has passed it."""
    connection = socket.create_connection((address, port), timeout_seconds)
    for option in KEEP_ALIVE:
        connection.setsockopt(*option)
    return connection


def resolve(host: str, port: int, *, timeout_seconds: float) -> list[str]:
    """`look_up`, with a deadline."""
    if _is_an_address(host):  # The resolver has nobody to wait for.
        return look_up(host, port)
    try:
        return lookups.submit(look_up, host, port).result(timeout_seconds)
    except TimeoutError:
        raise OutboundError(
            f"Looking up {host} took too long.", code="timeout", transient=True, turned_away="connection"
        ) from None


def look_up(host: str, port: int) -> list[str]:
    """The host's addresses, if every one of them may be reached."""
    try:
        found = list(dict.fromkeys(str(info[4][0]) for info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)))
    except (OSError, UnicodeError):
        message = f"The host {host} was not found. Check its spelling."
        raise OutboundError(message, code="host_not_found", transient=True, turned_away="connection") from None
    for address in found:
        if not _allowed(ip_address(address)):
            raise OutboundError(
                f"{host} is at a private address ({address}). To allow it, "
                "whoever runs Synapse adds its network to SYNAPSE_PRIVATE_NETWORKS.",
                code="address_not_allowed",
            )
    return found


def _is_an_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


@cache
def _network(text: str) -> IPv4Network | IPv6Network:
    return ip_network(text, strict=False)


def _allowed(address: IPv4Address | IPv6Address) -> bool:
    if any(address in _network(network) for network in settings.SYNAPSE_PRIVATE_NETWORKS):
        return True
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return _allowed(IPv4Address(address.packed[-4:]))
        if carried := address.ipv4_mapped or address.sixtofour:
            return _allowed(carried)
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved or address == _AZURE_PLATFORM)
