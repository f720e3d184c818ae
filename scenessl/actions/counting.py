"""How many actions a video has, when nobody says."""

import numpy as np

MOST_ACTIONS = 25

_SHARP_KNEE = 10  # how many times more a cluster explains before the knee than after it
_HALF_LIVES_IN_AN_ACTION = 14
_LAG_GROWTH = 1.25
_MOST_SAMPLED = 2048  # rows at which a correlation is measured


def sharp_knee(explained: np.ndarray) -> int | None:
    """The count after which more clusters explain next to nothing. `explained` is for 1 cluster, 2 and so on."""
    knee = int((explained - np.linspace(0, explained[-1], len(explained))).argmax())
    if not 0 < knee < len(explained) - 1:
        return None
    gain_before = explained[knee] / knee
    gain_after = (explained[-1] - explained[knee]) / (len(explained) - 1 - knee)
    return knee + 1 if gain_before > _SHARP_KNEE * gain_after else None


def half_life(vectors: np.ndarray) -> float:
    """How many rows it takes for the covariance of two rows to fall by half."""
    mean = vectors.mean(axis=0, dtype=np.float64)

    def covariance(lag: int) -> float:
        firsts = np.arange(0, len(vectors) - lag, len(vectors) // _MOST_SAMPLED + 1)
        return float(np.vecdot(vectors[firsts] - mean, vectors[firsts + lag] - mean).mean())

    # A row's variance includes its own noise, so the covariance is carried back to lag 0 from lags 2 and 1.
    variance, at_one, at_two = covariance(0), covariance(1), covariance(2)
    start = min(variance, at_one**2 / at_two) if at_two > 0 else variance
    lag, before = 0, start
    while 2 * lag < len(vectors):
        next_lag = max(lag + 1, round(_LAG_GROWTH * lag))
        after = covariance(next_lag)
        if after <= start / 2:
            return float(np.interp(start / 2, [after, before], [next_lag, lag]))
        lag, before = next_lag, after
    return lag


def count_by_pace(vectors: np.ndarray) -> int:
    """Where the picture changes within actions as much as between them, their length follows from how fast it does."""
    if len(vectors) < _HALF_LIVES_IN_AN_ACTION:
        return 1
    action_rows = max(_HALF_LIVES_IN_AN_ACTION * half_life(vectors), 1)
    count = round(len(vectors) / action_rows)
    return int(np.clip(count, 2, MOST_ACTIONS))
