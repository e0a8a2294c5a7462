"""Find the broken link between a cluster set and an Application."""

from decisions.doctor.diagnosis import ChainLink, Diagnosis
from decisions.doctor.examination import Examination, diagnose

__all__ = ["ChainLink", "Diagnosis", "Examination", "diagnose"]
