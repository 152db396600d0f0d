"""Faults to plant in the kind cluster, and what must hold before and after their repair."""

from .helm_values import HelmValues
from .inferenceservice import InferenceService
from .ownership import Ownership

CASES = {case.name: case for case in (HelmValues, Ownership, InferenceService)}
