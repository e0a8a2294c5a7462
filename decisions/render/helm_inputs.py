"""The chart and the values that Helm is given, as they are or with stand-ins for their secrets."""

import re
from contextlib import suppress
from typing import NamedTuple

import orjson

from decisions.base.errors import Unknown
from decisions.base.memo import Remembered
from decisions.languages.templates.inspection import Keys, paths_of_stand_ins
from decisions.render.builds import LocatedSource, Supplies
from decisions.render.layout import Blob, Layout, as_text
from decisions.render.sources import BuildEnvironment
from decisions.render.value_files import ValueFiles
from inventory.formats.yaml_reader import InputError, load_yaml
from inventory.kube.objects import Object
from inventory.secrets.concealer import Concealer
from inventory.secrets.stand_ins import PREFIX, STAND_IN


class HelmInputs(NamedTuple):
    chart: Layout
    values: list[Blob]  # the files in order, and then the source's own `values`
    parameters: list[Object]
    file_parameters: dict[str, Blob]

    @classmethod
    def of(cls, source: LocatedSource, options: Object, chart: Layout, supplies: Supplies) -> "HelmInputs":
        finder = ValueFiles(source, supplies)
        values = finder.value_files(options.get("valueFiles", []), options.get("ignoreMissingValueFiles", False))
        if options.get("valuesObject") is not None:
            values.append(Blob.of(orjson.dumps(options["valuesObject"])))
        elif options.get("values"):
            values.append(Blob.of(options["values"].encode()))
        files = {each.get("name", ""): finder.file(each.get("path", "")) for each in options.get("fileParameters", [])}
        if any(re.search(r"(?<!\\)[,=]|\\\\", name) for name in files):
            raise Unknown("the name of a file parameter has `,` or `=`, which could make Helm read any file")
        return cls(chart, values, options.get("parameters", []), files)

    @property
    def files(self) -> list[Blob]:
        """Helm expects each in its working directory, named by its id."""
        return [*self.values, *self.file_parameters.values()]

    def arguments(self, environment: BuildEnvironment) -> list[str]:
        parameters = {
            ("--set-string" if each.get("forceString") else "--set", each.get("name", "")): each.get("value", "")
            for each in self.parameters
        }
        arguments = []
        for (flag, name), written in parameters.items():
            value = environment.expand(written)
            is_list = value.startswith("{") and value.endswith("}")
            arguments.append(f"{flag}={name}=" + (value if is_list else re.sub(r"(?<!\\),", r"\\,", value)))
        return [
            *arguments,
            *(f"--set-file={name}={blob.id}" for name, blob in self.file_parameters.items()),
            *(f"--values={blob.id}" for blob in self.values),
        ]

    def paths_of_stand_ins(self) -> list[Keys]:
        """Finds the values that came as stand-ins, and whose real content is therefore not known."""
        paths = [
            tuple(filter(None, re.split(r"(?<!\\)\.|[\[\]]", each.get("name", ""))))
            for each in self.parameters
            if STAND_IN.fullmatch(each.get("value", ""))
        ]
        if self.values and PREFIX.encode() in (content := self.values[-1].read()):
            with suppress(InputError):  # Helm reports it
                paths += paths_of_stand_ins(load_yaml(content, allow_duplicate_keys=True))
        return paths

    def concealed(self, concealer: Concealer, memo: Remembered) -> tuple["HelmInputs", frozenset[str]]:
        """Replaces the secrets that come from a repository, and also gives them."""
        secrets = concealer.secrets_in(self.parameters)

        def of_file(blob: Blob) -> Blob:
            text, found = memo.get(("concealed", blob.id, concealer), lambda: concealer.text(as_text(blob.read())))
            secrets.update(found)
            return Blob.of(text.encode()) if found else blob

        def of_file_parameter(name: str, blob: Blob) -> Blob:
            entry = {"name": name, "value": as_text(blob.read())}
            secrets.update(found := concealer.secrets_in(entry))
            return Blob.of(concealer.object(entry)["value"].encode()) if found else blob

        defaults = {name: blob for name, blob in self.chart.files.items() if name.split("/")[-1] == "values.yaml"}
        changed = {name: new for name, blob in defaults.items() if (new := of_file(blob)) is not blob}
        inputs = HelmInputs(
            self.chart.with_files(changed) if changed else self.chart,
            list(map(of_file, self.values)),
            concealer.object({"parameters": self.parameters})["parameters"],
            {name: of_file_parameter(name, blob) for name, blob in self.file_parameters.items()},
        )
        return inputs, frozenset(secrets)
