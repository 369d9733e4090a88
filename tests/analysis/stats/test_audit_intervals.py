import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

from analysis.stats.audit.attributes import predominant_side
from analysis.stats.audit.resampling import Resampler


def labels(sources, each):
    return pd.DataFrame({"dataset": "D", "source": np.repeat(np.arange(sources), each)})


@pytest.mark.parametrize(
    ("malignant", "benign", "side"),
    [(0, 0, "neither"), (1, 0, "malignant"), (4, 2, "malignant"), (5, 3, "neither"), (3, 6, "benign")],
)
def test_the_two_to_one_rule(malignant, benign, side):
    assert predominant_side(malignant, benign) == side


@pytest.mark.parametrize("marked", [0, 60, 200])
def test_copies_of_one_images_label_add_no_certainty(marked):
    rows = labels(200, 4)
    share = Resampler(rows).share_where(rows, rows["source"] < marked)
    assert (share.lower, share.upper) == pytest.approx(
        proportion_confint(marked, 200, method="wilson"), abs=0.004
    )


@pytest.mark.parametrize(("sources", "share"), [(20, 0.5), (20, 0.9), (100, 0.05), (100, 0.3)])
def test_intervals_cover_the_truth_when_an_images_labels_are_alike(sources, share):
    chance, resampler = np.random.default_rng(1), Resampler(labels(sources, 4))
    by_image = chance.beta(share, 1 - share, size=(1000, sources))
    intervals = [resampler.share(sums) for sums in chance.binomial(4, by_image)]
    assert 0.925 <= np.mean([each.lower <= share <= each.upper for each in intervals]) <= 0.99
