"""The small languages in Argo CD's and OCM's objects: templates, CEL, jq paths and version constraints."""
