#!/usr/bin/env python3
"""Draws the ports' tracks of a trace, as in assets/trace.svg.

Usage: hcatop --demo-node roce stat --trace trace.json 'mlx5_[0-3]' -- sleep 60
       assets/draw_trace.py trace.json > assets/trace.svg
"""

import html
import json
import sys
from collections import defaultdict
from pathlib import Path

WIDTH, LEFT, ROW = 900, 190, 34
COLOURS = {"tx": "#7e57c2", "paused": "#d9a520"}
# Lower tracks would be a flat line.
LEAST_PEAK = 1


def text(x: float, y: float, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}">{html.escape(words)}</text>'


def main() -> None:
    events = json.loads(Path(sys.argv[1]).read_text())["traceEvents"]
    command = next(event for event in events if event["ph"] == "X")

    def place(time: float) -> int:
        share = (time - command["ts"]) / command["dur"]
        return LEFT + round(min(max(share, 0), 1) * (WIDTH - LEFT - 10))

    tracks: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    for event in events:
        if event["ph"] == "C" and event["name"].split(" ", 1)[1] in COLOURS:
            ((unit, value),) = event["args"].items()
            tracks[event["name"], unit][place(event["ts"])] = value
    shown = sorted(track for track in tracks if max(tracks[track].values()) >= LEAST_PEAK)
    parts = []
    for row, (name, unit) in enumerate(shown):
        top = max(max(tracks[track].values()) for track in shown if track[1] == unit)
        floor = ROW * (row + 2)
        points = tracks[name, unit].items()
        steps = "".join(f"H{x}V{floor - value / top * (ROW - 5):.0f}" for x, value in points)
        outline = f"M{LEFT} {floor}{steps}H{WIDTH - 10}V{floor}Z"
        parts.append(f'<path d="{outline}" fill="{COLOURS[name.split(" ", 1)[1]]}"/>')
        parts.append(text(6, floor - 10, f"{name} {unit}"))
    bottom = ROW * (len(shown) + 1)
    for second in range(0, int(command["dur"] / 1e6), 10):
        parts.append(text(place(command["ts"] + second * 1e6), bottom + 18, f"{second} s"))
    instants = [event for event in events if event["ph"] == "i"]
    for event in (event for event in instants if event["name"].endswith("rail-slow")):
        parts.append(text(place(event["ts"]) - 4, 24, f"▼ {event['name']}"))
    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}"'
          ' font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="white"/>')
    print("\n".join(parts), "</svg>", sep="\n")


if __name__ == "__main__":
    main()
