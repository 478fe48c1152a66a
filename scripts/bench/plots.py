# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The plots of docs/performance.md, drawn by gnuplot."""

import subprocess
from pathlib import Path

from plan import BURSTS, LOSS_PPM
from samples import Samples

# x, milliseconds, and whether every request was answered.
Point = tuple[float, float, bool]

COLOURS = ("#0072b2", "#e69f00", "#009e73")


def draw(path: Path, settings: str, curves: dict[str, list[Point]]) -> None:
    failures = [point for points in curves.values() for point in points if not point[2]]
    layers = [(f'with linespoints lw 2 pt 7 ps 0.6 lc rgb "{colour}" title "{title}"', points)
              for (title, points), colour in zip(curves.items(), COLOURS)]
    if failures:
        layers.append(('with points lw 2 pt 2 ps 1.6 lc rgb "black" title "not all arrived"',
                       failures))
    script = [
        'set terminal svg size 720,420 font "sans,13" background "white" noenhanced',
        f'set output "{path}"',
        'set logscale y; set ylabel "time (ms)"; set format y "%g"; set grid',
        "set key below Left reverse; set border 3; set tics nomirror",
        settings,
        "plot " + ", ".join(f"'-' {style}" for style, _ in layers),
    ]
    for _, points in layers:
        script += [f"{x} {y}" for x, y, _ in points] + ["e"]
    subprocess.run(["gnuplot"], input="\n".join(script), text=True, check=True)


def plot_bursts(s: Samples, path: Path) -> None:
    def curve(label: str) -> list[Point]:
        return [(size, s.median(f"burst_{size}", label) * size / 1e9,
                 s.complete(f"burst_{size}", label)) for size in BURSTS]

    draw(path, 'set logscale x; set xrange [30:80000]; set xlabel "requests in the burst"', {
        "iba_gsi, posted at once": curve("ours"),
        "ib_mad, windowed at 64": curve("peer"),
        "ib_mad, posted at once": curve("unwindowed"),
    })


def plot_losses(s: Samples, path: Path) -> None:
    def curve(label: str) -> list[Point]:
        return [(ppm / 10_000, s.median(f"loss_{ppm}", label) / 1e9,
                 s.complete(f"loss_{ppm}", label)) for ppm in LOSS_PPM
                if s.values(f"loss_{ppm}", label)]

    draw(path, 'set offsets 0.1, 0.1, 0, 0; set xlabel "packets lost (%), 256 KiB by RMPP"',
         {"iba_gsi": curve("ours"), "kernel RMPP": curve("peer")})
