"""Go's text/template, and as much of Go's types and printing as a template can observe."""
