from .feature_table import FeatureTable
from .features import read_features
from .sheet import read_sheet

__all__ = ["FeatureTable", "read_features", "read_sheet"]
