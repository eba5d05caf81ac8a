"""Skeletons, priors and tuned designs. A result has `.design`, `.to_toml()` and `.save()`."""

from dosefind.planning.calibration.mixture import FrozenPrior, MixtureRow, mixture
from dosefind.planning.calibration.prior import MatchedQuantile, Prior, prior
from dosefind.planning.calibration.score import Score, Standing
from dosefind.planning.calibration.skeleton import Skeleton, Skeletons, skeleton
from dosefind.planning.calibration.tune import tune
from dosefind.planning.calibration.tuning import Aim, Candidate, Tuning

__all__ = [
    "Aim",
    "Candidate",
    "FrozenPrior",
    "MatchedQuantile",
    "MixtureRow",
    "Prior",
    "Score",
    "Skeleton",
    "Skeletons",
    "Standing",
    "Tuning",
    "mixture",
    "prior",
    "skeleton",
    "tune",
]
