"""Every function by name, with its Go signature."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from decisions.base.errors import ArgoError
from decisions.base.limits import CHARACTERS_PER_STEP, Budget
from decisions.languages import semver
from decisions.languages.templates.functions import builtins, collections, regex, sprig_adapters, text
from decisions.languages.templates.functions.collections import items_of
from decisions.languages.templates.functions.sprig_adapters import sprig, sprig_decimal, sprig_int64
from decisions.languages.templates.functions.versions import GoVersion
from decisions.languages.templates.go import encoding, printing
from decisions.languages.templates.go.names import lower, normalize
from decisions.languages.templates.go.values import NilList, ShuffledList, identity, kind_name, type_name

_RANDOM = "randAlpha randAlphaNum randAscii randBytes randInt randNumeric shuffle uuidv4 bcrypt htpasswd encryptAES"
_KEYS = (
    "genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert "
    "genSignedCertWithKey buildCustomCert derivePassword"
)
IRREPRODUCIBLE = {
    **dict.fromkeys(_RANDOM.split(), "its result is random"),
    **dict.fromkeys(_KEYS.split(), "it makes keys or certificates"),
    **dict.fromkeys(("now", "ago"), "it depends on the time of the reconciliation"),
}

# These never look inside what they are given, so a large argument costs them nothing.
_SHALLOW = "index len not default empty coalesce all any ternary get hasKey set unset dig list tuple first last kindIs"
# Steps for each character of a string argument, where that is more than for copying it.
_STEPS_PER_CHARACTER = {
    **dict.fromkeys(("fromYaml", "fromYamlArray", "camelcase", "b64dec", "b32dec", "durationRound"), 0.25),
    **dict.fromkeys(("snakecase", "kebabcase", "date", "dateInZone", "date_in_zone"), 2),
    **dict.fromkeys(("toDate", "mustToDate"), 8),
}
_ANY_ORDER = "len not default empty coalesce all any ternary sortAlpha has without uniq compact kindIs kindOf typeOf"


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    # A letter per parameter: string, int, bool, float64, map[string]any, any. `*` repeats the last.
    signature: str
    implementation: Callable[..., Any]
    metered: bool
    shallow: bool
    takes_any_order: bool
    steps_per_character: float

    def parameter_kinds(self, count: int) -> str:
        variadic = self.signature.endswith("*")
        fixed = self.signature[:-2] if variadic else self.signature
        if count < len(fixed) or (count > len(fixed) and not variadic):
            raise ArgoError(
                f"`{self.name}` takes {'at least ' if variadic else ''}{len(fixed)} arguments, but gets {count}"
            )
        return fixed + self.signature[-2:-1] * (count - len(fixed))

    def call(self, arguments: list[Any], budget: Budget) -> Any:
        try:
            return self.implementation(budget, *arguments) if self.metered else self.implementation(*arguments)
        except ArgoError as error:
            raise ArgoError(f"`{self.name}`: {error.reason}") from None


def _fail(message: str) -> None:
    raise ArgoError(message)


def _forgiving(function: Callable[[Any], Any], fallback: Any) -> Callable[[Any], Any]:
    def call(value: Any) -> Any:
        try:
            return function(value)
        except ArgoError:
            return fallback

    return call


def _from_yaml(wanted: type, source: str) -> Any:
    value = encoding.from_yaml(source)
    if value is not None and not isinstance(value, wanted):
        raise ArgoError(f"the YAML holds a {type_name(value)}")
    return wanted() if value is None else value


def _to_int(value: Any) -> int:
    return int(sprig("int")(value))


_pretty_json = partial(encoding.to_json, margin="")

_Row = tuple[str, str, Callable[..., Any]]  # names, signature, implementation

_GO: list[_Row] = [
    ("not", "a", lambda value: not value),
    ("eq", "aa*", builtins.equal),
    ("ne", "aa", lambda left, right: not builtins.equal(left, right)),
    ("lt", "aa", builtins.less),
    ("le", "aa", builtins.less_or_equal),
    ("gt", "aa", lambda left, right: not builtins.less_or_equal(left, right)),
    ("ge", "aa", lambda left, right: not builtins.less(left, right)),
    ("len", "a", builtins.length),
    ("index", "aa*", builtins.index),
    ("call", "aa*", builtins.call),
    ("html", "a*", builtins.html),
    ("js", "a*", builtins.js),
    ("urlquery", "a*", builtins.url_query),
    ("print", "a*", printing.sprint),
    ("println", "a*", printing.sprintln),
    ("printf", "sa*", printing.sprintf),
]

_ARGO_CD: list[_Row] = [
    ("normalize", "s", normalize),
    ("slugify", "a*", text.slugify),
    ("toYaml", "a", encoding.to_yaml),
    ("fromYaml", "s", partial(_from_yaml, dict)),
    ("fromYamlArray", "s", partial(_from_yaml, list)),
]

_SPRIG: list[_Row] = [
    ("lower", "s", lower),
    ("trunc", "is", text.trunc),
    ("substr", "iis", text.substr),
    ("repeat", "is", text.repeat),
    ("replace", "sss", text.replace),
    ("indent", "is", text.indent),
    ("nindent", "is", lambda width, value: "\n" + text.indent(width, value)),
    ("wrapWith", "iss", sprig_adapters.wrap_with),
    ("join", "sa", text.join),
    ("splitList", "ss", text.split_list),
    ("split", "ss", lambda separator, value: text.split_map(separator, -1, value)),
    ("splitn", "sis", text.split_map),
    ("quote", "a*", text.quote),
    ("squote", "a*", text.single_quote),
    ("cat", "a*", text.cat),
    ("toString", "a", printing.text_of),
    ("toStrings", "a", collections.to_strings),
    ("toDecimal", "a", lambda value: sprig_int64("toDecimal")(printing.text_of(value))),
    ("round", "aif*", sprig_adapters.rounded),
    ("urlParse", "s", sprig_adapters.url_parse),
    ("seq", "i*", sprig_adapters.seq),
    ("until", "i", lambda count: collections.until_step(0, count, -1 if count < 0 else 1)),
    ("untilStep", "iii", collections.until_step),
    ("default", "aa*", lambda fallback, *given: given[0] if given and given[0] else fallback),
    ("empty", "a", lambda value: not value),
    ("coalesce", "a*", lambda *values: next(filter(None, values), None)),
    ("all", "a*", lambda *values: all(values)),
    ("any", "a*", lambda *values: any(values)),
    ("ternary", "aab", lambda yes, no, condition: yes if condition else no),
    ("fail", "s", _fail),
    ("toJson", "a", _forgiving(encoding.to_json, "")),
    ("mustToJson", "a", encoding.to_json),
    ("toPrettyJson", "a", _forgiving(_pretty_json, "")),
    ("mustToPrettyJson", "a", _pretty_json),
    ("toRawJson mustToRawJson", "a", partial(encoding.to_json, escape_html=False)),
    ("fromJson", "s", _forgiving(encoding.from_json, None)),
    ("mustFromJson", "s", encoding.from_json),
    ("typeOf", "a", type_name),
    ("typeIs", "sa", lambda name, value: type_name(value) == name),
    ("typeIsLike", "sa", lambda name, value: type_name(value) in (name, "*" + name)),
    ("kindOf", "a", kind_name),
    ("kindIs", "sa", lambda name, value: kind_name(value) == name),
    ("deepEqual", "aa", lambda left, right: identity(left) == identity(right)),
    ("deepCopy mustDeepCopy", "a", collections.copy),
    ("list tuple", "a*", lambda *values: list(values)),
    ("append push mustAppend mustPush", "aa", lambda value, item: [*items_of(value), item]),
    ("prepend mustPrepend", "aa", lambda value, item: [item, *items_of(value)]),
    ("first mustFirst", "a", lambda value: value[0] if items_of(value) else None),
    ("last mustLast", "a", lambda value: value[-1] if items_of(value) else None),
    ("rest mustRest", "a", lambda value: value[1:] if items_of(value) else NilList()),
    ("initial mustInitial", "a", lambda value: value[:-1] if items_of(value) else NilList()),
    ("reverse mustReverse", "a", lambda value: items_of(value)[::-1]),
    ("compact mustCompact", "a", collections.compact),
    ("uniq mustUniq", "a", collections.uniq),
    ("without mustWithout", "aa*", collections.without),
    ("has mustHas", "aa", collections.has),
    ("slice mustSlice", "aa*", lambda value, *bounds: collections.part(value, *map(_to_int, bounds))),
    ("concat", "a*", collections.concat),
    ("chunk mustChunk", "ia", collections.chunk),
    ("sortAlpha", "a", collections.sort_alpha),
    ("dict", "a*", collections.make_map),
    ("get", "ms", lambda source, key: source.get(key, "")),
    ("set", "msa", collections.set_key),
    ("unset", "ms", collections.unset_key),
    ("hasKey", "ms", lambda source, key: key in source),
    ("pluck", "sm*", lambda key, *sources: [source[key] for source in sources if key in source]),
    ("keys", "m*", collections.keys),
    ("values", "m", lambda source: ShuffledList(source.values())),
    ("pick", "ms*", lambda source, *keys: {key: source[key] for key in keys if key in source}),
    ("omit", "ms*", lambda source, *keys: {key: item for key, item in source.items() if key not in keys}),
    ("merge mustMerge", "mm*", partial(collections.merge, False)),
    ("mergeOverwrite mustMergeOverwrite", "mm*", partial(collections.merge, True)),
    ("dig", "a*", collections.dig),
    ("semver", "s", GoVersion.parse),
    ("semverCompare", "ss", semver.satisfies),
    ("date", "sa", lambda layout, value: sprig_adapters.date_in_zone(layout, value, "Local")),
    ("dateInZone date_in_zone", "sas", sprig_adapters.date_in_zone),
    ("htmlDate", "a", lambda value: sprig_adapters.date_in_zone("2006-01-02", value, "Local")),
    ("htmlDateInZone", "as", partial(sprig_adapters.date_in_zone, "2006-01-02")),
    ("toDate", "ss", partial(sprig_adapters.to_date, "toDate")),
    ("mustToDate", "ss", partial(sprig_adapters.to_date, "mustToDate")),
    ("dateModify date_modify", "sa", partial(sprig_adapters.date_modify, "dateModify")),
    ("mustDateModify must_date_modify", "sa", partial(sprig_adapters.date_modify, "mustDateModify")),
    ("unixEpoch", "a", sprig_adapters.unix_epoch),
    ("duration", "a", partial(sprig_adapters.duration, "duration")),
    ("durationRound", "a", partial(sprig_adapters.duration, "durationRound")),
]

_REGEX: list[_Row] = [
    ("regexMatch", "ss", regex.match),
    ("mustRegexMatch", "ss", regex.must_match),
    ("regexFind mustRegexFind", "ss", regex.find),
    ("regexFindAll mustRegexFindAll", "ssi", regex.find_all),
    ("regexReplaceAll mustRegexReplaceAll", "sss", regex.replace_all),
    ("regexReplaceAllLiteral mustRegexReplaceAllLiteral", "sss", partial(regex.replace_all, literal=True)),
    ("regexSplit mustRegexSplit", "ssi", regex.split),
]

_FROM_GOTPL = {
    "": "hello",
    "s": (
        "trim upper title untitle nospace initials swapcase snakecase kebabcase camelcase b64enc b64dec b32enc b32dec "
        "sha1sum sha256sum sha512sum adler32sum base dir clean ext isAbs osBase osDir osClean osExt osIsAbs atoi "
        "regexQuoteMeta"
    ),
    "ss": "trimAll trimall trimPrefix trimSuffix contains hasPrefix hasSuffix decryptAES",
    "is": "abbrev wrap",
    "iis": "abbrevboth",
    "ssi": "plural",
    "m": "urlJoin",
    "a": "int float64 ceil floor",
    "aa*": "maxf minf",
}
_FROM_GOTPL_DECIMAL = {"a": "add1f", "a*": "addf", "aa*": "subf divf mulf"}
_FROM_GOTPL_INT64 = {"a": "int64 add1", "a*": "add", "aa": "sub div mod", "aa*": "mul max min biggest"}


def _rows() -> Iterator[_Row]:
    yield from (*_GO, *_ARGO_CD, *_SPRIG, *_REGEX)
    for table, adapt in ((_FROM_GOTPL, sprig), (_FROM_GOTPL_INT64, sprig_int64), (_FROM_GOTPL_DECIMAL, sprig_decimal)):
        for signature, names in table.items():
            yield from ((name, signature, adapt(name)) for name in names.split())


FUNCTIONS = {
    name: Function(
        name,
        signature,
        implementation,
        metered=(names, signature, implementation) in _REGEX,
        shallow=names.split()[0] in _SHALLOW.split(),
        takes_any_order=names.split()[0] in _ANY_ORDER.split(),
        steps_per_character=_STEPS_PER_CHARACTER.get(name, 1 / CHARACTERS_PER_STEP),
    )
    for names, signature, implementation in _rows()
    for name in names.split()
}
