"""What people call the columns that name specimens and landmarks, as `heading_key` spells them."""


def _spellings(*words: str) -> list[str]:
    return [word + end for word in words for end in ("", "id", "s", "name", "no", "number")]


SPECIMEN_HEADINGS = [
    *_spellings("specimen"),
    "id",
    *_spellings("catalog", "catalogue", "sample", "individual", "ind", "spec", "file", "subject"),
]
LANDMARK_HEADINGS = [*_spellings("landmark", "lm", "point", "coord"), "label"]
