"""Writes docs/cuda-kernels.md."""

from collections.abc import Callable
from pathlib import Path

from launches import COLUMNS, INDUCING, LATENTS, ROWS, Launch
from limits import LEAST_SHARE, SHARE_WIDTHS, h100_occupancy
from ptxas import Kernel
from sass import Mix, main_loop, pooled

HEADER = (
    "| Kernel | Case | Registers | Stack | Spills | Threads | Static | Dynamic | Occupancy |"
    " Main loop | All loops |\n|---|---|" + "---:|" * 9
)


def rows(kernel: Kernel, launches: dict[Launch, list[str]], loops: list[Mix]) -> list[str]:
    main = main_loop(loops)
    shares = "– | –"
    if main.multiply_adds:
        shares = f"{main.share:.0%} of {main.instructions} | {pooled(loops).share:.0%}"

    def row(cases: str, threads: object, dynamic: str, occupancy: str) -> str:
        return (
            f"| `{kernel.name}` | {cases} | {kernel.registers} | {kernel.stack_bytes} |"
            f" {kernel.spill_bytes} | {threads} | {kernel.static_shared_bytes:,} | {dynamic} |"
            f" {occupancy} | {shares} |"
        )

    lines = []
    for launch in sorted(x for x in launches if x.kernel == kernel.name):
        blocks, share = h100_occupancy(kernel, launch)
        cases = ", ".join(launches[launch])
        lines.append(
            row(cases, launch.threads, f"{launch.shared_bytes:,}", f"{share:.0%} in {blocks}")
        )
    return lines or [row("–", "–", "–", "–")]


def write_page(
    compiler: str,
    kernels: list[Kernel],
    launches: dict[Launch, list[str]],
    loops_of: Callable[[Kernel], list[Mix]],
) -> str:
    template = Path(__file__).with_name("introduction.md").read_text().rstrip()
    lines = [
        template.format(
            compiler=compiler,
            share=LEAST_SHARE,
            widths=" or ".join(SHARE_WIDTHS),
            shape=(ROWS, COLUMNS, LATENTS, INDUCING),
        )
    ]
    for source in sorted({kernel.source for kernel in kernels}):
        lines += ["", f"## `{source}`", "", HEADER]
        for kernel in sorted(kernels, key=lambda kernel: kernel.name):
            if kernel.source == source:
                lines += rows(kernel, launches, loops_of(kernel))
    return "\n".join(lines) + "\n"
