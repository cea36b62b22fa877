"""An idealised right femur and humerus, in mm: x is lateral, y anterior and z proximal.

The 40 fixed landmarks are, in order, the features of Table 2 of the Reverse Engineering paper.
Positions are sculpted, not measured.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from remorph_nb.landmarks import Floats
from remorph_nb.simulation.solids import Point, Solid, Tube, ellipsoid, onto_surface, rod, sculpt

RINGS, PER_RING = 20, 8


@dataclass(frozen=True, eq=False)
class Anatomy:
    """One bone: its solid, and where its landmarks lie."""

    shaft: Tube
    parts: list[Solid]
    hollows: list[Solid]
    head_centre: Point
    fixed: dict[str, Point]  # near the surface
    ring_heights: tuple[float, float]  # first and last ring of semilandmarks
    regions: dict[str, str]

    @cached_property
    def solid(self) -> Solid:
        return sculpt([self.shaft, *self.parts], self.hollows, fillet=1.5)

    @cached_property
    def landmarks(self) -> Floats:
        """Fixed landmarks, then semilandmarks from proximal to distal, (200, 3)."""
        rings = self.shaft.rings(np.linspace(*self.ring_heights, RINGS), PER_RING)
        return onto_surface(self.solid, np.vstack([list(self.fixed.values()), rings]))

    @property
    def names(self) -> list[str]:
        rings = [f"shaft_{ring + 1}.{at + 1}" for ring, at in np.ndindex(RINGS, PER_RING)]
        return [*self.fixed, *rings]


FEMUR = Anatomy(
    shaft=Tube(
        (28, 0, 2, 31, 19),
        (48, 0, 3, 28, 17),
        (80, 1, 4, 19.5, 15),
        (130, 2, 7, 14.5, 13.5),
        (210, 3, 10, 13, 13),
        (300, 5, 6, 14, 13),
        (345, 6, 2, 16, 14.5),
        (372, 7, 0, 20, 16),
    ),
    parts=[
        ellipsoid((-38, 7, 400), 22),  # head
        rod((0, 0, 368), (-34, 6, 396), 16, 12),  # neck
        ellipsoid((18, -2, 386), (14, 17, 21)),  # greater trochanter
        ellipsoid((12, -9, 400), (9, 9, 11)),  # its tip
        ellipsoid((-10, -13, 347), (9, 9, 11)),  # lesser trochanter
        rod((12, -15, 392), (-6, -13, 354), 5, 4),  # intertrochanteric crest
        rod((4, -6, 310), (2, -5, 130), 3, 3),  # linea aspera
        ellipsoid((-22, -7, 20), (14, 28, 22)),  # medial condyle
        ellipsoid((22, -5, 23), (14, 30, 22)),  # lateral condyle
        ellipsoid((13, 16, 27), (11, 13, 20)),  # patellar lips
        ellipsoid((-12, 13, 24), (11, 12, 18)),
        ellipsoid((-32, -3, 33), (8, 11, 14)),  # epicondyles
        ellipsoid((31, -2, 31), (7, 11, 11)),
    ],
    hollows=[
        ellipsoid((0, -22, 12), (9, 22, 26)),  # intercondylar notch
        ellipsoid((0, -8, 400), 7),  # trochanteric fossa
        ellipsoid((-61, 9, 411), 5.5),  # fovea
    ],
    head_centre=(-38, 7, 400),
    fixed={
        "head_top": (-38, 7, 422),
        "head_rim_proximal": (-22, 5, 415),
        "head_rim_posterior": (-36, -14, 396),
        "head_rim_distal": (-45, 8, 379),
        "head_rim_anterior": (-30, 27, 396),
        "trochanteric_fossa": (3, -7, 393),
        "quadrate_tubercle": (8, -20, 382),
        "neck_saddle": (-10, 2, 397),
        "pectineal_line_end": (3, -9, 305),
        "lesser_trochanter": (-16, -20, 347),
        "intertrochanteric_crest": (1, -19, 371),
        "lateral_epicondyle": (39, -2, 31),
        "medial_epicondyle": (-41, -3, 32),
        "lateral_epicondyle_distal": (34, -3, 11),
        "medial_epicondyle_distal": (-34, -5, 9),
        "condyles_midpoint": (0, 8, 8),
        "intercondylar_fossa": (0, -8, 32),
        "patellar_peak_medial": (-12, 25, 30),
        "patellar_peak_lateral": (13, 29, 33),
        "patellar_rim_lateral": (23, 17, 8),
        "patellar_rim_medial": (-22, 14, 6),
        "lateral_condyle_proximal": (22, -25, 40),
        "lateral_condyle_lateral": (32, -27, 22),
        "lateral_condyle_medial": (12, -27, 22),
        "medial_condyle_proximal": (-22, -25, 37),
        "medial_condyle_lateral": (-12, -27, 19),
        "medial_condyle_medial": (-32, -27, 19),
        "adductor_tubercle": (-34, -5, 48),
        "supracondylar_lines_meet": (2, -9, 128),
        "supracondylar_ridge_lateral": (14, -6, 85),
        "supracondylar_ridge_medial": (-12, -6, 85),
        "intertrochanteric_line_end": (-8, 11, 348),
        "fovea_proximal": (-54, 9, 415),
        "fovea_posterior": (-57, 4, 410),
        "fovea_distal": (-59, 9, 405),
        "fovea_anterior": (-56, 14, 410),
        "greater_trochanter_proximal": (13, -8, 411),
        "greater_trochanter_posterior": (17, -19, 394),
        "greater_trochanter_distal": (28, -2, 371),
        "greater_trochanter_anterior": (18, 15, 389),
    },
    ring_heights=(328, 68),
    regions={"proximal": "1-8, 10-11, 32-40", "shaft": "9, 29-31, 41-200", "distal": "12-28"},
)

HUMERUS = Anatomy(
    shaft=Tube(
        (18, -1, 0, 24, 8),
        (36, 1, -1, 20, 8),
        (65, 1, -2, 13, 9),
        (110, 0, -1, 10, 10),
        (180, 1, 1, 10.5, 11),
        (245, 1, 1, 11.5, 11.5),
        (275, 0, 0, 14.5, 14),
        (296, 0, 0, 19, 17),
    ),
    parts=[
        ellipsoid((-8, -5, 303), 22),  # head
        ellipsoid((13, 1, 303), (11, 15, 16)),  # greater tubercle
        ellipsoid((-2, 16, 298), (7, 8, 11)),  # lesser tubercle
        rod((11, 13, 295), (6, 9, 225), 4, 2.5),  # their crests
        rod((-3, 15, 288), (-4, 9, 245), 3, 2),
        ellipsoid((9, 3, 190), (4.5, 6, 26)),  # deltoid tuberosity
        rod((24, -1, 22), (11, -3, 80), 4.5, 2.5),  # lateral supracondylar ridge
        ellipsoid((16, 6, 13), 10),  # capitulum
        rod((-16, 3, 11), (-7, 3, 12), 11, 6),  # trochlea
        ellipsoid((2, 3, 12), (5, 11, 11)),
        ellipsoid((-29, -2, 22), (9, 6, 8)),  # medial epicondyle
    ],
    hollows=[
        ellipsoid((-3, -12, 29), (11, 9, 9)),  # olecranon fossa
        ellipsoid((-5, 11, 28), 6),  # coronoid fossa
        rod((6, 21, 315), (3, 18, 275), 3.5, 3),  # bicipital groove
    ],
    head_centre=(-8, -5, 303),
    fixed={
        "lateral_epicondyle": (29, -1, 22),
        "capitulum_rim_proximal": (23, 10, 20),
        "capitulum_rim_distal": (23, 3, 6),
        "trochlea_lateral": (2, 4, 0),
        "trochlear_groove": (-5, 4, 2),
        "trochlea_medial": (-17, 3, 0),
        "trochlea_medial_rim": (-26, 4, 15),
        "medial_epicondyle": (-38, -2, 22),
        "trochlea_anterior_lateral": (3, 12, 20),
        "trochlea_anterior_medial": (-16, 11, 20),
        "trochlea_posterior_lateral": (5, -8, 16),
        "trochlea_posterior_medial": (-14, -7, 16),
        "olecranon_fossa_proximal": (-3, -9, 39),
        "olecranon_fossa_distal": (-3, -6, 21),
        "olecranon_fossa_lateral": (9, -8, 29),
        "olecranon_fossa_medial": (-14, -7, 29),
        "medial_epicondyle_root": (-21, -1, 35),
        "supracondylar_ridge_peak": (22, -2, 48),
        "supracondylar_ridge_proximal": (13, -3, 82),
        "deltoid_ventral_proximal": (9, 9, 213),
        "deltoid_ventral_distal": (8, 9, 168),
        "deltoid_dorsal_distal": (12, 0, 170),
        "deltoid_dorsal_proximal": (13, -2, 211),
        "greater_tubercle_crest_end": (7, 12, 226),
        "lesser_tubercle_crest_end": (-5, 11, 246),
        "infraspinatus_distal": (19, -10, 300),
        "infraspinatus_lateral": (23, -4, 308),
        "infraspinatus_proximal": (16, -2, 319),
        "infraspinatus_medial": (13, -12, 313),
        "supraspinatus_anterior": (14, 11, 315),
        "biceps_groove_top": (3, 11, 318),
        "subscapularis_proximal": (-3, 19, 309),
        "subscapularis_lateral": (2, 22, 299),
        "subscapularis_distal": (-3, 21, 289),
        "subscapularis_medial": (-9, 19, 299),
        "head_rim_proximal": (4, -1, 322),
        "head_rim_posterior": (1, -25, 300),
        "head_rim_distal": (-19, -10, 285),
        "head_rim_anterior": (-14, 15, 307),
        "head_midpoint": (-23, -14, 316),
    },
    ring_heights=(268, 52),
    # The paper's Table 4 gives both 170 and, by subtraction, 168 shaft landmarks.
    regions={"proximal": "26-40", "shaft": "18-25, 41-200", "distal": "1-17"},
)

ANATOMIES = {"femur": FEMUR, "humerus": HUMERUS}
