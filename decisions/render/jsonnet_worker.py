"""The program that evaluates one Jsonnet file. It imports nothing from outside its working directory."""

import json
import os
import sys
from pathlib import Path


def main(packages: str, request_file: str) -> None:
    sys.path.append(packages)
    import _jsonnet

    request, root = json.loads(Path(request_file).read_bytes()), Path.cwd()

    def load(directory: str, name: str) -> tuple[str, bytes]:
        for place in (directory, *request["libraries"]):
            path = Path(os.path.normpath(Path(place, name)))
            if path.resolve().is_relative_to(root) and path.is_file():
                return str(path), path.read_bytes()
        raise RuntimeError("it is not in the repository")

    try:
        output = _jsonnet.evaluate_file(request["file"], import_callback=load, **request["variables"])
    except RuntimeError as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(output.encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
