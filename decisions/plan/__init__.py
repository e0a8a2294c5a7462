"""One engine behind preview, what-if and plan: a `Change` and the `Present` go in, and a `Plan` comes out."""
