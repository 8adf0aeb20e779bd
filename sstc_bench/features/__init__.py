"""Turn texts into cached vectors, and link nearest neighbours. Importing this package does not import torch."""

from sstc_bench.features.featurizers import FEATURIZERS, Featurizer, make_view
from sstc_bench.features.frozen import check_encoder, embed, embed_views, token_states, view_names
from sstc_bench.features.graph import links, nearest, smooth
from sstc_bench.features.inputs import Inputs
from sstc_bench.features.names import (
    as_probabilities,
    check_judge,
    judge_kind,
    make_prompts,
    name_scores,
    name_views,
    prompt_scores,
)
from sstc_bench.features.search import NeighbourIndex
from sstc_bench.models.prompts import Prompt
from sstc_bench.models.readers import ABOUT, unit
