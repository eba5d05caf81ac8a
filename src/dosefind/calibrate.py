"""Skeletons, priors and tuned designs, whose results have `.design`, `.to_toml()` and `.save()`;
and the boundary and size of an expansion."""

from dosefind.planning.calibration.efftox import EffToxCalibration, MatchedMean, efftox
from dosefind.planning.calibration.merit import Corner, ExpansionSize, expansion
from dosefind.planning.calibration.mixture import FrozenPrior, MixtureRow, mixture
from dosefind.planning.calibration.monitoring import MonitoredRate, Monitoring, monitoring
from dosefind.planning.calibration.prior import MatchedQuantile, Prior, prior
from dosefind.planning.calibration.score import Score, Standing
from dosefind.planning.calibration.skeleton import Skeleton, Skeletons, skeleton
from dosefind.planning.calibration.tune import tune
from dosefind.planning.calibration.tuning import Aim, Candidate, Tuning

__all__ = [
    "Aim",
    "Candidate",
    "Corner",
    "EffToxCalibration",
    "ExpansionSize",
    "FrozenPrior",
    "MatchedMean",
    "MatchedQuantile",
    "MixtureRow",
    "MonitoredRate",
    "Monitoring",
    "Prior",
    "Score",
    "Skeleton",
    "Skeletons",
    "Standing",
    "Tuning",
    "efftox",
    "expansion",
    "mixture",
    "monitoring",
    "prior",
    "skeleton",
    "tune",
]
