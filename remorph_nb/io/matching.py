"""Which landmark is which: by label where labels mean something, else by position."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from remorph_nb.errors import RemorphError, listed, unknown
from remorph_nb.io.names import numbered_repeats
from remorph_nb.landmarks import Floats, Indices, Landmarks, as_landmarks

# In these, a landmark's number identifies it even where rows are left out.
KEYED_FORMATS = ("csv", "tsv", "xlsx", "stereomorph")
_NUMBERED = re.compile(r"(?s)(.*?)([0-9]{1,9})")
_IDAV = re.compile(r"[SCP](\d{3}|\.\d+)([.-]\d+)*")


def label_key(label: str) -> str:
    """A label without differences of case and spacing."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", label).casefold()).strip()


def label_keys(labels: Sequence[str]) -> list[str]:
    """Each `label_key`, unless only case or spacing tells two labels apart."""
    keys = [label_key(label) for label in labels]
    return numbered_repeats(keys if len(set(keys)) == len(set(labels)) else labels)


def are_meaningful(labels: Sequence[str]) -> bool:
    """Whether labels say more than position. Those that programs make up (F-1, S001) do not."""
    if not labels or not all(labels) or (len(labels) > 1 and len(set(labels)) == 1):
        return False
    if all(map(_IDAV.fullmatch, labels)):
        return False
    parts = [found for label in labels if (found := _NUMBERED.fullmatch(label))]
    if len(parts) < len(labels):
        return True
    stems = {found[1] for found in parts}
    numbers = [int(found[2]) for found in parts]
    counting = numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    if len(stems) > 1:  # unless one of Slicer's lists was renamed while it was being filled
        return not (counting and len(stems) == 2 and all(stem.endswith("-") for stem in stems))
    return not counting and not stems.pop().endswith(("-", "_"))


def made_up_apart(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two lists share no label, and both are joined from lists that Slicer numbered."""
    numbered = all(re.search(r"[-_][0-9]+$", label) for label in (*first, *second))
    return numbered and len(first) == len(second) and not set(first) & set(second)


def label_numbers(labels: Sequence[str]) -> list[int]:
    """The numbers that end the labels, if each has its own; else none."""
    numbers = [int(found[2]) for label in labels if (found := _NUMBERED.fullmatch(label))]
    return numbers if len(set(numbers)) == len(labels) else []


def order_by_shape(
    template: Floats, template_numbers: list[int], points: Floats, numbers: list[int]
) -> Indices:
    """The rows of `points` that correspond to the template's, where labels are made up.

    F-1, F-3, F-2 may have been put right by moving the rows, or put wrong by sorting them. So if
    the same numbers stand in another order, the reading that gives the more similar shape wins.
    """
    by_position = np.arange(len(points))
    if numbers == template_numbers or sorted(numbers) != sorted(template_numbers):
        return by_position
    by_number = np.argsort(numbers)[np.argsort(np.argsort(template_numbers))]

    def similarity(order: Indices) -> float:
        shared = ~np.isnan(template + points[order]).any(axis=1)
        if shared.sum() < 3:
            return 0.0
        first, second = (
            one[shared] - one[shared].mean(axis=0) for one in (template, points[order])
        )
        sizes = np.linalg.norm(first) * np.linalg.norm(second)
        return float(np.linalg.norm(first.T @ second, "nuc") / (sizes or 1))

    return max(by_position, by_number, key=similarity)


def match_landmarks(reference: Landmarks, fossils: Landmarks) -> Indices:
    """For each reference landmark, its position among the fossils' landmarks, or -1."""
    reference, fossils = as_landmarks(reference), as_landmarks(fossils)
    who = f"Specimen {listed(fossils.ids, 3)}"
    if reference.shape[2] != fossils.shape[2]:
        raise RemorphError(
            f"{who} is {fossils.shape[2]}D but the reference is {reference.shape[2]}D. "
            "Choose a reference that was digitised in the same way."
        )
    ours, theirs = label_keys(reference.names), label_keys(fossils.names)
    if ours == theirs:
        return np.arange(len(ours))
    position = {key: index for index, key in enumerate(theirs)}
    by_label = np.array([position.get(key, -1) for key in ours], dtype=np.intp)
    named = are_meaningful(reference.names), are_meaningful(fossils.names)
    keyed = fossils.file_format in KEYED_FORMATS
    nested = position.keys() <= set(ours) or (named[0] and (by_label >= 0).all())
    if nested and (any(named) or keyed):
        return by_label
    numbers = [str(number + 1) for number in range(len(ours))]
    if (named[1] or keyed) and position.keys() <= set(numbers):
        return np.array([position.get(number, -1) for number in numbers], dtype=np.intp)
    shared = (by_label >= 0).any()
    renamed = made_up_apart(reference.names, fossils.names)
    if not renamed and (all(named) or (named[1] and shared)):
        stranger = next(n for n, key in zip(fossils.names, theirs, strict=True) if key not in ours)
        run = re.fullmatch(r"(.*) \(\d+ of (\d+)\)", stranger)
        if run and any(name.startswith(f"{run[1]} (") for name in reference.names):
            raise RemorphError(
                f"{who} has {run[2]} points on {run[1]}, which is not the reference's count. Keep "
                "a row for each point that is lost (NA, or a skipped point in Slicer)."
            )
        raise RemorphError(
            f"{who} has labels that the reference lacks. "
            f"{unknown('landmark', stranger, reference.names)} If the landmarks are in the same "
            "order, set the reading option match='position'."
        )
    if len(ours) != len(theirs):
        raise RemorphError(
            f"{who} has {len(theirs)} landmarks but the reference has {len(ours)}, and the labels "
            "do not say which is which. Keep a row for each missing landmark (NA, or a skipped "
            "point in Slicer), or give the landmarks the same names in both."
        )
    template, points = (
        one.coords[one.missing.sum(axis=1).argmin()] for one in (reference, fossils)
    )
    return order_by_shape(
        template, label_numbers(reference.names), points, label_numbers(fossils.names)
    )
