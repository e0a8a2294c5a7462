"""What argoview asks of the operating system: programs that end with it, and files that are never half there."""
