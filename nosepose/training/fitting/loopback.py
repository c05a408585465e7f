"""Keeping DDP on one machine off the network."""

import os
import socket
import sys
from functools import cache

from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import distributed

_ADDRESS = "127.0.0.1"


class LoopbackEnvironment(LightningEnvironment):
    """Whatever its address, torch's store listens on every interface, and has no password."""

    @property
    def main_address(self) -> str:
        """Each process asks for this just before they meet, under any of the DDP strategies."""
        for _, interface in socket.if_nameindex():
            if interface in ("lo", "lo0"):
                os.environ.update(GLOO_SOCKET_IFNAME=interface, NCCL_SOCKET_IFNAME=interface)
        if self.global_rank() == 0:
            _store(self.main_port)
        return _ADDRESS


@cache  # which keeps it open
def _store(port: int) -> object:
    """The store that torch opens next on this port shares this one's server."""
    return distributed.TCPStore(
        _ADDRESS,
        port,
        is_master=True,
        multi_tenant=True,
        master_listen_fd=socket.create_server((_ADDRESS, port)).detach(),
        use_libuv=sys.platform != "win32",  # where torch is built without it
    )
