"""Find the broken link between a cluster set and an Application."""

from decisions.doctor.examination import Examination

__all__ = ["Examination"]
