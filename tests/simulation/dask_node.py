"""A Dask scheduler, or a worker of the one at the address given, confined to loopback.

It prints its own address once it is ready.
"""

import asyncio
import sys

LOOPBACK = "127.0.0.1"


def only_loopback(event, arguments):
    if event in ("socket.connect", "socket.bind") and arguments[1][0] != LOOPBACK:
        raise SystemExit(f"{event} to {arguments[1]} would leave loopback")


async def serve(scheduler=None):
    from distributed import Scheduler, Worker
    from distributed.comm import inproc

    sys.addaudithook(only_loopback)
    # Dask would otherwise find this machine's address by opening a socket towards a public host.
    inproc.global_manager._ip = LOOPBACK
    place = {"host": LOOPBACK, "port": 0, "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    node = Worker(scheduler, nthreads=1, **place) if scheduler else Scheduler(**place)
    async with node:
        print(node.address, flush=True)
        await node.finished()


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
