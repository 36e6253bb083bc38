"""Procedural buildings: corridors along the edges of a grid, with rooms at its nodes."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from v2r_nodes.sim.site import Site
from v2r_nodes.sim.world import World

MIXED = "chair chair chair table low_table low_table shelf shelf sofa cabinet box box low_box low_box bin post rug"
HOMELY = f"{MIXED} raised_sofa raised_cabinet raised_cabinet bed bed bed counter counter counter"
Range = tuple[float, float]
Node = tuple[int, int]


@dataclass(frozen=True)
class Layout:
    """A kind of building. Densities are per metre of corridor."""

    shape: str  # how nodes are joined: "ring", "snake", "comb", "tree", "forks" or "mesh"
    grid: tuple[int, int]
    spacing_m: Range
    width_m: Range
    obstacles: float
    people: float
    rooms: float = 0.0  # the share of nodes that are rooms
    room_size: float = 0.97  # as a share of the spacing
    skew: float = 0.0  # how far nodes stray from the grid, as a share of the spacing
    gaps: float = 0.0  # narrowest gaps
    kinds: str = MIXED


TRAINING = {
    "straight_hall": Layout("snake", (4, 1), (8, 11), (1.6, 3.0), 0.9, 0.1, gaps=0.1),
    "zigzag": Layout("snake", (2, 4), (4, 6), (1.4, 2.4), 0.7, 0.07, gaps=0.1),
    "crowded_bends": Layout("snake", (3, 2), (7, 10), (1.7, 2.6), 1.2, 0.12, gaps=0.2),
    "busy_circuit": Layout("ring", (2, 2), (10, 14), (1.7, 2.7), 1.1, 0.14, gaps=0.15),
    "slanted_circuit": Layout("ring", (3, 2), (6, 9), (1.8, 2.8), 1.2, 0.1, skew=0.15, gaps=0.15),
    "narrow_passages": Layout("forks", (3, 3), (3.5, 5), (0.9, 1.3), 0.1, 0.02),
    "crossroads": Layout("mesh", (3, 3), (5, 7), (1.5, 2.4), 0.3, 0.06),
    "dead_ends": Layout("comb", (5, 2), (3.5, 5), (1.1, 2.0), 0.3, 0.03),
    "maze": Layout("tree", (4, 4), (2.8, 4), (1.1, 1.8), 0.1, 0.02),
    "apartment": Layout("forks", (3, 2), (3.5, 5), (0.8, 1.1), 1.2, 0.04, rooms=1, kinds=HOMELY),
    "offices": Layout("comb", (4, 2), (4.5, 6), (1.2, 2.0), 0.9, 0.06, rooms=0.5, room_size=0.8, kinds=HOMELY),
    "bedrooms": Layout("mesh", (2, 2), (4, 6), (0.9, 1.3), 1.2, 0.02, rooms=1, kinds="bed bed counter chair low_box"),
    "dining_hall": Layout("ring", (2, 2), (5, 7), (2, 3), 1.6, 0.1, 1, 1.1, kinds="table low_table chair chair"),
    "warehouse": Layout("mesh", (3, 2), (4, 6), (2, 2.8), 1.0, 0.05, kinds="shelf shelf shelf box low_box"),
    "storeroom": Layout("ring", (2, 2), (4, 6), (1, 2), 2.4, 0.05, 1, kinds="box low_box low_box bin rug"),
    "pillared_hall": Layout("ring", (2, 2), (6, 9), (2, 3), 0.7, 0.12, 1, 1.1, kinds="pillar pillar sofa bin"),
    "lobby": Layout("mesh", (2, 2), (6, 10), (2, 3), 0.3, 0.2, 1, 1.1, kinds=HOMELY),
    "forest_of_posts": Layout("snake", (3, 1), (6, 8), (3.5, 5), 4.5, 0.0, kinds="post"),
    "winding_gallery": Layout("forks", (3, 3), (5, 7), (1.4, 3.0), 0.4, 0.04, skew=0.2, kinds=HOMELY),
}
EVALUATION = {
    "simple_corridor": Layout("forks", (3, 3), (6, 8), (1.6, 2.2), 0.25, 0.001),
    "cluttered_hallway": Layout("ring", (3, 2), (9, 11), (1.8, 2.5), 1.0, 0.1, gaps=0.1),
}


def _edges(layout: Layout, rng: Generator) -> list[tuple[Node, Node]]:
    columns, rows = layout.grid
    across = [((i, j), (i + 1, j)) for i in range(columns - 1) for j in range(rows)]
    down = [((i, j), (i, j + 1)) for i in range(columns) for j in range(rows - 1)]
    if layout.shape == "ring":
        return [e for e in across if e[0][1] in (0, rows - 1)] + [e for e in down if e[0][0] in (0, columns - 1)]
    if layout.shape == "snake":
        return across + [e for e in down if e[0][0] == (0 if e[0][1] % 2 else columns - 1)]
    if layout.shape == "comb":
        return [e for e in across if e[0][1] == 0] + down
    # Kruskal's spanning tree, with a share of the edges that close a loop.
    loops = {"tree": 0.0, "forks": 0.6, "mesh": 1.0}[layout.shape]
    group = {node: node for edge in across + down for node in edge}
    chosen = []
    for index in rng.permutation(len(across + down)):
        first, second = edge = (across + down)[index]
        if group[first] != group[second] or rng.random() < loops:
            chosen.append(edge)
            group = {node: group[first] if root == group[second] else root for node, root in group.items()}
    return chosen


# The paper trains in 16 scenarios. Those left out have the tightest passages, for a turning radius of 1 m.
WIDE = tuple(name for name in TRAINING if name not in ("narrow_passages", "apartment", "bedrooms"))


def build_indoor(layout: Layout, radius_m: float, rng: Generator) -> World:
    spacing = rng.uniform(*layout.spacing_m)
    width = max(rng.uniform(*layout.width_m), 2 * radius_m + 0.55)
    border = max(width, spacing * layout.room_size / 2 if layout.rooms else 0) + spacing * layout.skew + 0.5
    site = Site([(count - 1) * spacing + 2 * border for count in layout.grid], radius_m, rng)
    nodes = {node: border + spacing * (node + layout.skew * rng.uniform(-1, 1, 2)) for node in np.ndindex(*layout.grid)}
    for first, second in _edges(layout, rng):
        site.corridor(nodes[first], nodes[second], width, wander=1.0)
    for centre in nodes.values():
        if rng.random() < layout.rooms:
            site.room(centre, (spacing * layout.room_size - 0.1,) * 2)
    site.narrow(round(layout.gaps * site.length_m))
    site.scatter(layout.kinds.split(), max(int(np.ceil(layout.obstacles * site.length_m)) - site.things, 0))
    return site.finish(people=int(np.ceil(layout.people * site.length_m)))
