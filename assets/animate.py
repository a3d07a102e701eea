#!/usr/bin/env python3
"""Records assets/demo.gif from the real binary: assets/animate.py target/release/hcatop

Needs tmux, the DejaVu fonts, and the Python packages pillow and pyte.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import pyte
from PIL import Image, ImageDraw, ImageFont

COLUMNS, ROWS = 100, 28
CELL_WIDTH, CELL_HEIGHT = 8, 15
BACKGROUND, FOREGROUND = "#16181d", "#d8d8d8"
# From the terminal's palette, as pyte gives it, to softer shades.
COLOURS = {"00cd00": "#4cb85c", "cd0000": "#f0564f", "cdcd00": "#d9a520", "00cdcd": "#35b5c5",
           "cd00cd": "#c87ad6", "0000ee": "#6c9cf0"}
FONTS = [ImageFont.truetype(f"DejaVuSansMono{style}.ttf", 13) for style in ("", "-Bold")]
# A key, and for how many seconds to film after it.
SCRIPT = [("2", 14), ("1", 7), ("Enter", 3), ("Escape", 0), ("3", 3), ("4", 3), ("6", 3)]


def tmux(*words: str) -> str:
    return subprocess.check_output(["tmux", "-u", "-L", f"animate{os.getpid()}", *words], text=True)


def frame() -> Image.Image:
    screen = pyte.Screen(COLUMNS, ROWS)
    pyte.Stream(screen).feed(tmux("capture-pane", "-epN").rstrip("\n").replace("\n", "\r\n"))
    image = Image.new("RGB", (COLUMNS * CELL_WIDTH, ROWS * CELL_HEIGHT), BACKGROUND)
    draw = ImageDraw.Draw(image)
    for row in range(ROWS):
        for column in range(COLUMNS):
            cell, x, y = screen.buffer[row][column], column * CELL_WIDTH, row * CELL_HEIGHT
            ink = COLOURS.get(cell.fg, FOREGROUND)
            if cell.reverse:
                draw.rectangle((x, y, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1), fill=ink)
                ink = BACKGROUND
            draw.text((x, y), cell.data, font=FONTS[cell.bold], fill=ink)
    return image.quantize(48)


def film() -> list[Image.Image]:
    frames = []
    for key, seconds in SCRIPT:
        tmux("send-keys", key)
        time.sleep(0.2)
        for _ in range(seconds):
            due = time.monotonic() + 1
            frames.append(frame())
            time.sleep(max(0, due - time.monotonic()))
    return frames


def main() -> None:
    command = [sys.argv[1], "--demo", "--color=always"]
    tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), *command)
    try:
        time.sleep(1)
        first, *rest = film()
    finally:
        tmux("kill-server")
    path = Path(__file__).with_name("demo.gif")
    first.save(path, save_all=True, append_images=rest, duration=700, loop=0)


if __name__ == "__main__":
    main()
