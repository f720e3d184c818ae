"""Precision, recall and F1."""


def rates(hits: int, found: int, true: int) -> dict[str, float]:
    """Finding nothing where there is nothing is perfect; any other empty ratio is 0."""
    nothing = float(found + true == 0)
    return {
        "precision": hits / found if found else nothing,
        "recall": hits / true if true else nothing,
        "f1": 2 * hits / (found + true) if found + true else nothing,
    }
