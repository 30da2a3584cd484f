"""Puts all models on one scale, by what each makes of the same `samples`.

- Many models point every text in much the same direction. The samples' `centre` is taken off each vector,
  which also makes its signs worth a bit each.
- The cosines of queries with unrelated passages have a `mean` and a `deviation`. Closeness is counted in
  deviations above that mean.
- Nonsense has a vector too, and it is close to something. `sense` is the direction that best tells the
  sample queries from nonsense, by ridge regression. It is zero for a model that cannot tell them apart.
- What a model hardly understands, such as a word of two characters, lies where nonsense does, and so is close
  to every short file name. `noise` is those directions, for Chinese and for Latin letters. They are taken out
  of each query.
"""

import numpy as np
from numpy.typing import NDArray

from xunmi.embedding import Embedder, samples
from xunmi.errors import ModelError
from xunmi.messages import msg
from xunmi.model.embedding import Calibration

Floats = NDArray[np.float32]

_RIDGE = 1.0
_MIN_ACCURACY = 0.75
_MIN_DEVIATION, _MAX_DEVIATION = 0.03, 0.2
# Runs of one model differ by less than this share of the centre, on any processor.
_SAME = 0.03
_SECONDS = 60.0


def _unit(vectors: Floats) -> Floats:
    vectors = np.nan_to_num(vectors, posinf=0, neginf=0)
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    unit: Floats = np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 1e-5)
    return unit


def _without(vectors: Floats, directions: Floats) -> Floats:
    rest: Floats = vectors - vectors @ directions.T @ directions
    return rest


def calibrate(embedder: Embedder) -> Calibration:
    passages = _unit(embedder.passages(samples.PASSAGES))
    nonsense = samples.nonsense()
    asked = _unit(embedder.queries([*samples.QUERIES, *nonsense], _SECONDS))
    is_real = np.arange(len(asked)) < len(samples.QUERIES)
    centre = np.vstack([passages, asked[is_real]]).mean(axis=0)
    passages, asked = _unit(passages - centre), _unit(asked - centre)
    is_latin = np.array([text.isascii() for text in nonsense])
    means = [asked[~is_real][chosen].mean(axis=0) for chosen in (~is_latin, is_latin)]
    noise = np.linalg.qr(np.transpose(means))[0].T
    unrelated = _without(asked[is_real], noise) @ passages.T
    middle, labels = asked.mean(axis=0), np.where(is_real, 1.0, -1.0)
    spread = asked - middle
    inverse = np.linalg.inv(spread @ spread.T + _RIDGE * np.eye(len(asked)))
    weights = inverse @ labels
    left_out = labels - weights / inverse.diagonal()  # What each sample would score, were it not a sample.
    sense = spread.T @ weights * (np.mean(left_out * labels > 0) >= _MIN_ACCURACY)
    return Calibration(
        tuple(centre.tolist()),
        float(unrelated.mean()),
        float(unrelated.std().clip(_MIN_DEVIATION, _MAX_DEVIATION)),
        tuple(sense.tolist()),
        float(middle @ sense),
        tuple(map(tuple, noise.tolist())),
    )


def is_same_model(one: Calibration, other: Calibration) -> bool:
    """For servers, whose names and addresses do not tell."""
    if len(one.centre) != len(other.centre):
        return False
    return bool(np.linalg.norm(np.subtract(one.centre, other.centre)) < _SAME * np.linalg.norm(one.centre))


def centred(vectors: Floats, calibration: Calibration) -> Floats:
    """Of length 1, but for rows of zeros, which stay close to nothing."""
    if vectors.shape[-1] != len(calibration.centre):
        raise ModelError(msg("The server has another model now. Enable it again, to use that one."))
    unit = _unit(vectors)
    return _unit(unit - np.array(calibration.centre, np.float32) * unit.any(axis=-1, keepdims=True))


def without_noise(queries: Floats, calibration: Calibration) -> Floats:
    """They are centred. One that is mostly noise ends up short, and so close to nothing."""
    return _without(queries, np.array(calibration.noise, np.float32))


def opinion_of(query: Floats, calibration: Calibration) -> float:
    """About 1 for a real query, and about -1 for nonsense. `query` is centred."""
    return float(query @ np.array(calibration.sense) - calibration.sense_threshold)
