"""An ApplicationSet's Applications: its types, rendering, validation, findings and explanations."""
