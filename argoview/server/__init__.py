"""The application server of `argoview serve`: uvicorn in a few forked processes, around the WSGI application."""
