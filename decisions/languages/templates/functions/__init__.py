"""The functions that a Go template may call: Go's own, Sprig's and Argo CD's."""
