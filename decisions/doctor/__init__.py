"""Find the broken link between a cluster set and an Application."""

from decisions.doctor.diagnosis import Diagnosis, Link
from decisions.doctor.examination import Examination, diagnose

__all__ = ["Diagnosis", "Examination", "Link", "diagnose"]
