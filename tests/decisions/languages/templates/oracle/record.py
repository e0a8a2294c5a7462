"""Generates templates, and records what a Go program answers for them.

go_answers.jsonl needs only Go and the modules in go.mod. In this folder:

    go build -o /tmp/oracle .
    python record.py /tmp/oracle > ../go_answers.jsonl

A few answers hold the time of the recording, and so differ from run to run.

argo_answers.jsonl cannot be renewed from a clone. It needs `--argo-functions`, which adds normalize, slugify and the
YAML functions, and a program that reads and writes what main.go does but renders with Argo CD's own renderer. That
program has to be built with Argo CD's source, and is not in this repository.
"""

import argparse
import json
import random
import subprocess

DATA = {
    "name": "Prod_East.1",
    "empty": "",
    "words": "hello big_wide-World fooBar HTTPServer2x",
    "accent": "Zoë é 世界",
    "version": "v1.28.3-rc.1+b5",
    "url": "https://user@git.example.com:8443/a/b.git?x=1&y=<2>#top",
    "lines": "one\n  two \nthree\n",
    "digits": "042",
    "n": 3,
    "zero": 0,
    "big": 1000000,
    "huge": 1.5e21,
    "half": -2.5,
    "tiny": 0.00001234,
    "yes": True,
    "no": False,
    "null": None,
    "list": ["b", "a", "", "b", 2, None],
    "none": [],
    "map": {"b": {"c": "deep", "n": 1}, "a": "x", "z": None, "e": {}, "l": [1, {"k": "v"}]},
    "other": {"b": {"c": "", "d": False}, "a": "", "z": "set", "e": {"f": 1}, "l": []},
    "metadata": {"labels": {"env": "prod", "app.kubernetes.io/name": "shop"}},
    "path": {"segments": ["apps", "shop", "base"]},
    "clusters": [{"name": "a", "server": "https://a"}, {"name": "b", "server": "https://b"}],
}

AWKWARD_TEXT = [
    *("", " ", "a", "-", ".", ",", "/", "b", "env", "c", "e", "o", "x y", "a/b/../c.tar.gz", "  pad\t", "a: b", "#x"),
    *("true", "no", "null", "~", "1.0", "1e3", "0x1f", "010", "1_000", "12:30", "2024-01-02", "-5", "3.7", "it's"),
    *('say "hi"', "a\nb", "a\n\n", " a\nb", "<a&b>", "é", "ß", "- x", "[x]", "aGk=", "NBUQ====", "%", "*", "😀"),
    "lorem ipsum dolor sit amet " * 5,
]
LEAVES = {
    "s": [
        *(json.dumps(text, ensure_ascii=False) for text in AWKWARD_TEXT),
        *[".name", ".empty", ".words", ".accent", ".version", ".url", ".lines", ".digits", "$.map.b.c"] * 3,
        ".metadata.labels.env",
        "`raw\\n`",
    ],
    "i": ["0", "1", "2", "3", "5", "8", "12", "-1", "-3", "0x10", "2.0", "'a'", "010"],
    "f": [".n", ".zero", ".big", ".huge", ".half", ".tiny", "1.5", "0.5", "1e3", "123456.789"],
    "b": [".yes", ".no", "true", "false"],
    "l": [".list", ".none", ".path.segments", ".clusters", ".map.l"],
    "m": [".map", ".other", ".map.b", ".map.e", ".other.b", ".metadata", ".metadata.labels"],
    "0": [".null", ".missing", ".missing.deeper", ".map.z", ".map.z.deeper", ".metadata.labels.nope", "nil", ".n.x"],
}
PATTERNS = [r"[a-z]+", r"^(\w+)_(\w+)", r"(?i)o", r"\d*", r"", r"(?P<w>\pL)\.", r"\s+|$", r"(", r"\b", r"(a)|b", "."]
VERSIONS = ["1.2.3", "v1.28", "1", "0.0.4", "0.2.0", "1.28.3-rc.1", "2.0.0+x", "1.02.3", "x", "1.30.0-eks-1", "1.2.3.4"]
CONSTRAINTS = [">=1.2", "<1.30-0", "^1", "~1.28", "1.x", "*", ">1, <2", "1 - 2 || 0.2", "!=1.2.3", "^0.0.3", "?", ">1"]
CONSTRAINTS += ["<=1.2", "~0", "!=1.x", "=v1.28", ">= 1.28.0-0 < 2", "^0.2", "", "~>1.2.0", "!=1.2"]
OPERATORS = ["", "", "=", "!=", ">", "<", ">=", "<= ", "~", "^"]
VERBS = ["v", "s", "d", "q", "f", ".2f", "05d", "-6s", "6v", "x", "t", "T", "+d", "g", "e", ".3s", "08.3f", "c", "[1]v"]
VERBS += ["%", "03v", "+v", "X", "b", "o", "#x", ".0f", "*d", "z", ".3v", "+q", "5.2d", "[3]s", "% d"]
DOCUMENTS = ['{"a":[1,2.50,null],"b":{"c":1e21}}', "[1,{}]", "a: 1\nb: [x, on]", "- a\n- 07", "", "null", "{", "7"]
SPECIAL = {
    "R": PATTERNS,
    "V": VERSIONS,
    "C": CONSTRAINTS,
    "D": DOCUMENTS,
    "X": ["$1", "${1}x", "$1x", "$$", "<$0>", "${w}", "$", "-"],
    "K": ["a", "b", "c", "e", "l", "z", "env", "labels", "nope"],
    "T": ["string", "map", "slice", "float64", "int", "int64", "invalid", "bool", "[]string"],
    "L": ["2006-01-02", "Jan _2 15:04:05 MST", "060102"],
    "W": ["2024-02-29", "2024-13-01", "240102"],
    "U": ["1h30m", "-90s", "x", "3600", "800h"],
}

# For each type of result, calls as "names:parameter types".
CALLS = {
    "s": [
        "trim upper lower title untitle nospace initials swapcase snakecase kebabcase camelcase b64enc b64dec:s",
        "b32enc b32dec sha1sum sha256sum adler32sum base dir clean ext osBase osDir regexQuoteMeta:s",
        "trimAll trimPrefix trimSuffix:ss",
        "trunc repeat indent nindent abbrev wrap:is",
        "substr abbrevboth:iis",
        "replace:sss",
        "wrapWith:iss",
        "plural:ssi",
        "join:sl",
        "quote squote cat print println html js urlquery:aa",
        "quote toString toJson toPrettyJson toRawJson mustToJson typeOf kindOf:a",
        "printf:Fa",
        "printf:Faa",
        "printf:Fs",
        "seq:i",
        "seq:iii",
        "regexFind mustRegexFind:Rs",
        "regexReplaceAll regexReplaceAllLiteral:RsX",
        "default coalesce or and:ss",
        "duration durationRound:U",
        "date:Li",
        "date:Lt",
    ],
    "t": ["toDate mustToDate:LW", "dateModify:Ut"],
    "i": ["len:l", "len atoi:s", "int:a"],
    "f": ["float64 ceil floor add1f:a", "addf subf mulf divf maxf minf:fa", "round:fi"],
    "b": [
        "eq ne lt le gt ge deepEqual:aa",
        "eq ne lt ge contains hasPrefix hasSuffix:ss",
        "eq lt gt:ii",
        "eq le:ff",
        "eq:sss",
        "not empty:a",
        "all any:aa",
        "has:al",
        "hasKey:mK",
        "kindIs typeIs:Ta",
        "regexMatch mustRegexMatch:Rs",
        "semverCompare:CV",
        "semverCompare:CV",
    ],
    "l": [
        "list:aaa",
        "list:",
        "append prepend without:la",
        "rest initial reverse compact uniq sortAlpha toStrings:l",
        "concat:ll",
        "chunk:il",
        "slice:li",
        "slice:lii",
        "splitList:ss",
        "until:i",
        "untilStep:iii",
        "pluck:Kmm",
        "regexFindAll regexSplit:Rsi",
    ],
    "m": [
        "dict:KaKa",
        "dict:K",
        "set:mKs",
        "unset pick omit:mK",
        "merge mergeOverwrite:mm",
        "deepCopy:m",
        "split:ss",
        "splitn:sis",
        "urlParse:s",
    ],
    "0": [
        "default coalesce or and:aa",
        "ternary:aab",
        "index get:mK",
        "index:mKK",
        "index:li",
        "index:si",
        "first last:l",
        "dig:Kam",
        "dig:KKam",
        "fromJson mustFromJson:D",
        "add sub mul div mod max min:aa",
        "add1 int64 toDecimal:a",
        "semver:V",
    ],
}
ARGO_CALLS = {
    "s": ["normalize slugify:s", "slugify:is", "slugify:ibs", "toYaml:a", "toYaml:s", "toYaml:m", "toYaml:l"] * 6,
    "m": ["fromYaml:D"] * 3,
    "l": ["fromYamlArray:D"] * 3,
}


class Generator:
    def __init__(self, seed, argo_functions):
        self.random = random.Random(seed)
        self.calls = {kind: calls + ARGO_CALLS.get(kind, []) * argo_functions for kind, calls in CALLS.items()}

    def operand(self, kind, depth):
        pick = self.random.choice
        if kind == "F":
            return json.dumps("|".join("%" + pick(VERBS) for _ in range(pick([1, 1, 2]))))
        if kind == "C" and self.random.random() < 0.7:
            terms = [pick(OPERATORS) + self.version("012x*") for _ in range(pick([1, 1, 2]))]
            return json.dumps(pick([" ", ", ", " || ", " - "]).join(terms))
        if kind == "V" and self.random.random() < 0.7:
            return json.dumps(self.version("012"))
        if kind in SPECIAL:
            return json.dumps(pick(SPECIAL[kind]))
        if kind == "a" or self.random.random() < 0.04:
            kind = pick("ssifblm0")
        if kind != "t" and (depth <= 0 or self.random.random() < 0.6):
            return pick(LEAVES[kind])
        if kind == "l" and self.random.random() < 0.1:
            return f"({pick(['keys', 'values'])} {self.operand('m', 0)} | sortAlpha)"
        return f"({self.pipeline(kind, depth - 1)})"

    def version(self, digits):
        numbers = self.random.choices(digits, k=self.random.choice([1, 2, 3, 3]))
        return ".".join(numbers) + self.random.choice(["", "", "", "-0", "-rc.1"])

    def pipeline(self, kind, depth):
        names, parameters = self.random.choice(self.calls[kind]).split(":")
        words = [self.random.choice(names.split()), *(self.operand(each, depth) for each in parameters)]
        if parameters and self.random.random() < 0.3:
            return f"{words[-1]} | {' '.join(words[:-1])}"
        return " ".join(words)

    def action(self, text):
        return self.random.choice(["{{", "{{ ", "{{- "]) + text + self.random.choice(["}}", " }}", " -}}"])

    def template(self, depth=2):
        pick, act = self.random.choice, self.action
        value = self.operand(pick("alm"), 1)
        if depth == 0 or self.random.random() < 0.7:
            return pick(["", "a ", "\n "]) + act(self.pipeline(pick("ssssifbblm0"), 2)) + pick(["", " z", "\n"])
        body, other = self.template(depth - 1), self.template(0)
        here = act(pick([".", ".name", "$.name", "typeOf .", "toJson .", ". | quote"]))
        end, otherwise = act("end"), act("else")
        return pick(
            [
                f"{act('if ' + value)}{body}{otherwise}{other}{end}",
                f"{act('if ' + self.pipeline('b', 1))} y {act('else if ' + value)} e {end}",
                f"{act('with ' + value)}{here}{otherwise}{other}{end}",
                f"{act('with $v := ' + value)}{act('$v')}{act('else with .name')}{here}{end}",
                f"{act('range ' + value)}[{here}]{otherwise} none {end}",
                f"{act('range $k, $v := ' + value)}{act('$k')}={act(pick(['$v', '$v.name']))}, {end}",
                f"{act('range $v := ' + value)}{act('if not $v')}{act(pick(['break', 'continue']))}{end}{here}{end}",
                f"{act('$x := 1')}{act('if .yes')}{act(pick(['$x = ', '$x := ']) + value)}{end}{act('$x')}",
                f"{act('define `t`')}<{here}>{end}{act('template `t` ' + pick([value, '']))}",
                f"{act('block `b` ' + value)}{here}{end} {act('/* note */')} {body}",
                act(f"({self.pipeline('m', 1)}).{pick(['a', 'b.c', '_0', 'host'])}"),
                act(f"(semver {self.operand('V', 0)}).{pick(['Major', 'Minor | add 1', 'Prerelease', 'String'])}"),
                f"{body}{other}{act('.map')}",
                self.damaged(body),
            ]
        )

    def damaged(self, text):
        at = self.random.randrange(len(text))
        return text[:at] + self.random.choice(["", *"(){}|.$-\"' :=\n,"]) + text[at + 1 :]

    def case(self):
        options = self.random.choice([[], [], [], ["missingkey=error"], ["missingkey=zero"]])
        return {"template": self.template(), "options": options}


def answers(program, cases):
    replies = []
    while len(replies) < len(cases):
        asked = "".join(json.dumps({**case, "data": DATA}) + "\n" for case in cases[len(replies) :])
        done = subprocess.run([program], input=asked.encode(), capture_output=True, check=False)
        replies += map(json.loads, done.stdout.splitlines())
        if done.returncode:  # a map merged into itself overflows Go's stack
            replies.append({"error": "crashed"})
    return replies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--argo-functions", action="store_true")
    arguments = parser.parse_args()
    generator = Generator(arguments.seed, arguments.argo_functions)
    cases = [generator.case() for _ in range(arguments.count)]
    print(json.dumps(DATA))
    for case, reply in zip(cases, answers(arguments.program, cases), strict=True):
        if len(reply.get("output", "")) < 2000:
            print(json.dumps([case["template"], case["options"], reply.get("output")]))


if __name__ == "__main__":
    main()
