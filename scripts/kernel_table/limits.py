"""What a kernel must keep to, and how much of a multiprocessor it can fill."""

from launches import Launch
from ptxas import Kernel
from sass import Mix, main_loop

WARP = 32
REGISTER_FILE = 65536  # on every listed architecture
PARTITIONS = 4  # a warp's registers all lie in one quarter of the file
REGISTER_GRAIN = 256  # for each warp
H100_WARPS, H100_BLOCKS, H100_SHARED_BYTES = 64, 32, 228 * 1024
SHARED_GRAIN, SHARED_RESERVE = 128, 1024  # bytes for each block

LEAST_SHARE = 0.6
SHARE_WIDTHS = ("32", "64")


def divide_up(value: int, grain: int) -> int:
    return -(-value // grain)


def warps_that_fit(registers: int) -> int:
    each = divide_up(registers * WARP, REGISTER_GRAIN) * REGISTER_GRAIN
    return REGISTER_FILE // PARTITIONS // each * PARTITIONS


def h100_occupancy(kernel: Kernel, launch: Launch) -> tuple[int, float]:
    """The blocks that one multiprocessor holds, and the share of its warps that they are."""
    warps = divide_up(launch.threads, WARP)
    shared = kernel.static_shared_bytes + launch.shared_bytes + SHARED_RESERVE
    blocks = min(
        H100_BLOCKS,
        min(H100_WARPS, warps_that_fit(kernel.registers)) // warps,
        H100_SHARED_BYTES // (divide_up(shared, SHARED_GRAIN) * SHARED_GRAIN),
    )
    return blocks, blocks * warps / H100_WARPS


def resource_faults(kernel: Kernel, launches: list[Launch]) -> list[str]:
    faults = []
    if kernel.spill_bytes:
        faults.append(f"spills {kernel.spill_bytes} bytes of registers")
    # Other instances of a template stand in for one that the recorded shapes do not launch.
    own = [x.threads for x in launches if x.kernel == kernel.name]
    kin = [x.threads for x in launches if x.kernel.split("<")[0] == kernel.name.split("<")[0]]
    threads = max(own) if own else min(kin, default=0)
    if divide_up(threads, WARP) > warps_that_fit(kernel.registers):
        faults.append(f"{kernel.registers} registers × {threads} threads exceed the register file")
    return faults


def share_faults(loops: list[Mix]) -> list[str]:
    loop = main_loop(loops)
    if loop.share >= LEAST_SHARE:
        return []
    return [
        f"its main loop has {loop.multiply_adds} multiply-adds in {loop.instructions} instructions,"
        f" under {LEAST_SHARE:.0%}"
    ]


def needs_share(kernel: Kernel, launches: dict[Launch, list[str]], width: str) -> bool:
    """The fused kernels are templates on the width. Their plain helpers multiply no matrices."""
    return (
        "fused" in kernel.source
        and "<" in kernel.name
        and any(x.kernel == kernel.name and width in cases for x, cases in launches.items())
    )
