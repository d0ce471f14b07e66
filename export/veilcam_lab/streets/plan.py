"""What stands in a random street: town, suburb or open country, and another on each side."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from veilcam.core.arrays import Floats
from veilcam.core.kinds import Kind
from veilcam.scenery.street import town, traffic
from veilcam.scenery.street.shapes import Shape, floor, front, oval, side
from veilcam.scenery.street.town import KERB_M, LOT_M

FAR_M, LOTS = 400.0, 10
KERB_HEIGHT_M = 0.13


def _gray(rng: np.random.Generator, low: float, high: float) -> Floats:
    return rng.uniform(low, high) * rng.uniform(0.95, 1.05, 3)


def _green(rng: np.random.Generator) -> Floats:
    return rng.uniform((55, 80, 35), (105, 110, 65)) * rng.uniform(0.5, 1.25)


def _bush(rng: np.random.Generator, x: float, y: float, z: float, size: float) -> Iterator[Shape]:
    green = _green(rng)
    for dx, dy, part in rng.uniform((-0.5, -0.5, 0.15), (0.5, 0.5, 0.55), (16, 3)) * size:
        points = oval(x + dx, max(y + dy, part / 3), z, part, part)
        yield Shape(points, green * (rng.uniform(0.8, 1.2) + dy / size / 2), Kind.PLANT)


def _ground(rng: np.random.Generator, hand: int, kerb: float, edge: float) -> Iterator[Shape]:
    """A pavement from `kerb` to `edge`, and paving or grass beyond it."""
    along, slabs = (0, FAR_M), _gray(rng, 80, 175) * (rng.uniform(1, 1.18), 1, rng.uniform(0.9, 1))
    paved = edge > kerb and rng.random() < 0.35
    beyond = (slabs, Kind.PAVEMENT) if paved else (_green(rng) * 1.25, Kind.PLANT)
    yield Shape(floor((hand * kerb, hand * FAR_M), along), *beyond)
    if edge > kerb:
        stone = _gray(rng, 110, 190)
        for x, colour in (((kerb, edge), slabs), ((kerb, kerb + 0.2), stone)):
            points = floor((hand * x[0], hand * x[1]), along, KERB_HEIGHT_M)
            yield Shape(points, colour, Kind.PAVEMENT)
        yield Shape(side(hand * kerb, (0, KERB_HEIGHT_M), along), stone * 0.6, Kind.PAVEMENT)


def _house(rng: np.random.Generator, hand: int, x: float, number: int) -> list[Shape]:
    """One of the demo's houses, moved to `x`, and of another height and colour."""
    lot = town.lot(int(rng.integers(2**31)), number)
    parts = [one for one in lot if one.kind == Kind.BUILDING and one.points[0, 0] * hand > 0]
    shift = np.array((hand * x - parts[0].points[0, 0], 0, 0), np.float32)
    stretch, tint = np.array((1, rng.uniform(0.6, 1.2), 1), np.float32), _gray(rng, 0.6, 1.15)
    return [replace(p, points=p.points * stretch + shift, colour=tint * p.colour) for p in parts]


def _boundary(rng: np.random.Generator, x: float, z: float) -> Iterator[Shape]:
    """A hedge, a wall, railings or nothing."""
    style, height, colour = rng.random(), rng.uniform(0.8, 2), _gray(rng, 40, 190)
    if style < 0.25:
        for along in np.arange(z + LOT_M, z, -1.5).tolist():
            yield from _bush(rng, x + np.sign(x) * height / 2, height / 2, along, height)
    elif style < 0.45:
        yield Shape(side(x, (0, height), (z, z + LOT_M)), colour * (1.15, 1, 0.9), Kind.OTHER)
    elif style < 0.6:
        for y in (0.2, height):
            yield Shape(side(x, (y - 0.1, y), (z, z + LOT_M)), colour, Kind.OTHER)
        for along in np.arange(z, z + LOT_M, 0.3).tolist():
            yield Shape(side(x, (0, height), (along, along + 0.14)), colour, Kind.OTHER)


def _roadside(
    rng: np.random.Generator, hand: int, kerb: float, edge: float, built: float, number: int
) -> Iterator[Shape]:
    z, setback = number * LOT_M, rng.choice([0, 0, 2, 6]) + (built < 0.8) * rng.uniform(0, 8)
    if housed := rng.random() < built:
        yield from _house(rng, hand, edge + setback, number)
    for _ in range(rng.poisson(0.3 if housed else 1.5)):
        x, size = hand * (edge + rng.uniform(0, setback if housed else 15)), rng.uniform(3, 9)
        up = size * rng.uniform(0.4, 1)
        yield Shape(front((x - 0.2, x + 0.2), (0, up), z), _gray(rng, 30, 70), Kind.PLANT)
        yield from _bush(rng, x, up, z, size)
    if setback or not housed:
        yield from _boundary(rng, hand * edge, z)
    if rng.random() < 0.4:
        x, top = hand * (kerb + 0.4), rng.uniform(2.5, 9)
        yield Shape(front((x - 0.07, x + 0.07), (0, top), z), _gray(rng, 30, 170), Kind.OTHER)
    if edge > kerb and rng.random() < 0.25:
        yield from traffic.person(rng, hand * rng.uniform(kerb + 0.3, edge), z - 0.5)
    if rng.random() < 0.25:
        yield from traffic.car(rng, hand * rng.uniform(0, kerb - 1), z - 1)


def _markings(rng: np.random.Generator, kerb: float) -> Iterator[Shape]:
    paint = _gray(rng, 170, 235) * (1, 1, rng.choice([1, 1, 0.4]))
    for x in np.linspace(0.3 - kerb, kerb - 0.3, round(kerb / 1.7) + 1).tolist():
        dash = 6 if abs(x) > kerb - 1 else int(rng.choice([2, 3, 6]))
        for z in range(0, 90 * (rng.random() < 0.6), 6):
            yield Shape(floor((x - 0.06, x + 0.06), (z, z + dash)), paint, Kind.ROAD)
    crossing = rng.uniform(10, 25)
    for x in np.arange(0.3 - kerb, kerb - 0.6, 1)[: 99 * (rng.random() < 0.15)].tolist():
        yield Shape(floor((x, x + 0.5), (crossing, crossing + 3)), paint, Kind.ROAD)


def plan_street(rng: np.random.Generator, kerb: float = KERB_M) -> list[Shape]:
    """In drawing order. The road reaches `kerb` metres to each side."""
    edges = {hand: kerb + rng.uniform(1.2, 4.5) * (rng.random() < 0.75) for hand in (-1, 1)}
    built = {hand: rng.choice([0, 0.4, 0.7, 1, 1]) for hand in edges}
    shapes = [Shape(floor((-kerb, kerb), (0, FAR_M)), _gray(rng, 55, 150), Kind.ROAD)]
    shapes += _markings(rng, kerb)
    for hand, edge in edges.items():
        shapes += _ground(rng, hand, kerb, edge)
    for x in rng.uniform(-250, 250, 30).tolist():
        shapes += _bush(rng, x, 5, FAR_M * 0.7, rng.uniform(15, 40))
    lots = LOTS
    if rng.random() < 0.3:  # the street ends at a row of houses, turned to face the camera
        lots = int(rng.integers(2, 6))
        for number in range(-4, 4):
            for part in _house(rng, 1, (lots + 1) * LOT_M, number):
                shapes.append(replace(part, points=part.points[:, ::-1]))
    for number in range(lots, 0, -1):
        for hand, edge in edges.items():
            shapes += _roadside(rng, hand, kerb, edge, built[hand], number)
    return shapes
