"""Reading git repositories for the git generator and for `--render`. With kustomize, the engines' only I/O."""
