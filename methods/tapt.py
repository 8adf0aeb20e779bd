"""Task-adaptive pre-training (Gururangan et al., ACL 2020)."""

from sstc_bench.settings import Range
from sstc_bench.training import Adapting


class TAPT(Adapting):
    """The baseline, after further masked-word pre-training on the training texts (Gururangan et al., 2020)."""

    name = "tapt"
    version = 3
    citation = """@inproceedings{gururangan2020dont,
  author = {Suchin Gururangan and Ana Marasovi{\\'c} and Swabha Swayamdipta and others},
  title = {Don't Stop Pretraining: Adapt Language Models to Domains and Tasks},
  booktitle = {Proceedings of ACL},
  year = {2020}
}"""

    search_space = {"adapt_rate": Range(2e-6, 2e-4, log=True)}

    profile_defaults = {
        "quick": {"adapt_rate": 0.00011, "learning_rate": 0.000106, "head_rate": 0.000271, "labeled_noise": 0.878},
        "paper": {"adapt_steps": 10000, "adapt_rate": 0.0001},
    }

    brief = {"steps": 12, "adapt_steps": 2}
