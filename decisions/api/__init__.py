"""The API routes that are not lists."""
