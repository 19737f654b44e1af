"""Replicas against need over time, as a figure."""

import math
from collections.abc import Callable, Sequence

from sock_vm.report.figures import MARGIN, RIGHT, Canvas
from sock_vm.report.markup import tag
from sock_vm.scoring.course import Point

LEFT = MARGIN + 20
HEIGHT = 120
TICKS = 6
LINES = {"needed": "needed", "asked": "asked for", "running": "running"}


def replicas(title: str, note: str, points: Sequence[Point], cap: float) -> Canvas:
    """A band spans the fewest and the most that ran. What was asked for is drawn up to twice the cap."""
    canvas = Canvas(title, note)
    top = max(1, cap, *(max(each.needed, min(each.asked, 2 * cap), each.most) for each in points))
    first, end = points[0].step, points[-1].step + 1
    floor = canvas.y + 22 + HEIGHT

    def x(step: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (step - first) / (end - first), 1)

    def y(count: float) -> float:
        return round(floor - HEIGHT * min(count, top) / top, 1)

    def stairs(count: Callable[[Point], float]) -> list[tuple[float, float]]:
        corners = [(x(first), y(count(points[0])))]
        for point in points:
            if y(count(point)) != corners[-1][1]:
                corners += [(x(point.step), corners[-1][1]), (x(point.step), y(count(point)))]
        return [*corners, (x(end), corners[-1][1])]

    def draw(kind: str, corners: Sequence[tuple[float, float]]) -> None:
        canvas.nodes.append(tag("path", kind=kind, d="M" + "L".join(f"{at:g} {up:g}" for at, up in corners)))

    for count in range(0, int(top) + 1, math.ceil(top / TICKS)):
        draw("rule", [(LEFT, y(count)), (RIGHT, y(count))])
        canvas.text(str(count), LEFT - 4, y(count) + 4, "faint end")
    for step in range(first, end, math.ceil((end - first) / TICKS)):
        canvas.text(str(step), x(step + 0.5), floor + 14, "faint middle")
    if any(each.fewest != each.most for each in points):
        draw("band", [*stairs(lambda each: each.most), *reversed(stairs(lambda each: each.fewest))])
    draw("cap", [(LEFT, y(cap)), (RIGHT, y(cap))])
    canvas.text("cap", RIGHT, y(cap) - 4, "faint end")
    if (asked := max(each.asked for each in points)) > top:
        canvas.text(f"asked for up to {asked:,.0f}", LEFT, y(top) - 4, "faint")
    draw("needed", stairs(lambda each: each.needed))
    draw("running", stairs(lambda each: each.running))
    draw("asked", stairs(lambda each: each.asked))
    canvas.y = floor + 32
    for place, (kind, meaning) in enumerate(LINES.items()):
        left = MARGIN + 86 * place
        draw(kind, [(left, canvas.y - 4), (left + 18, canvas.y - 4)])
        canvas.text(meaning, left + 23, canvas.y, "faint")
    canvas.text("by step", RIGHT, canvas.y, "faint end")
    return canvas
