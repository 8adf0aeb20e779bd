from .api import load_results as load_results
from .api import run as run
from .data.load import load_dataset as load_dataset
from .errors import InputError as InputError
from .labeling.classifier import TextClassifier as TextClassifier
from .labeling.label import label as label
from .labeling.saved.model import load_model as load_model
from .method import Method as Method
from .method import Task as Task
from .plugins.contract import check_method as check_method
from .reports.compare import compare as compare
from .reports.report import write_report as write_report
from .runs.exchange import import_predictions as import_predictions
from .runs.pack import pack as pack
from .runs.plan import plan as plan
from .runs.tune import tune as tune
from .studies.exchange import export_splits as export_splits
from .studies.reproduce import reproduce as reproduce

__version__: str
