"""Go's types, printing and encodings, as far as a template can observe them."""
