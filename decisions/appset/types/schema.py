"""The fields of Argo CD's Application and ApplicationSet, as of Argo CD 3.6."""

from decisions.appset.types.structs import (
    BOOL,
    INT,
    INT_OR_STRING,
    JSON,
    STRING,
    STRING_MAP,
    STRINGS,
    Field,
    ListOf,
    MapOf,
    ScalarType,
    Struct,
    Type,
    always,
    pointer,
    struct,
)

SYNC_POLICIES = ("sync", "create-only", "create-update", "create-delete")


def _each(type_: Type | Field, names: str) -> dict[str, Type | Field]:
    return dict.fromkeys(names.split(), type_)


_NAME_AND_VALUE = _each(always(STRING), "name value")
_JSONNET_VARIABLES = ListOf(struct(**_NAME_AND_VALUE, code=BOOL))

_HELM = struct(
    valueFiles=STRINGS,
    parameters=ListOf(struct(name=STRING, value=STRING, forceString=BOOL)),
    **_each(STRING, "releaseName values"),
    fileParameters=ListOf(struct(name=STRING, path=STRING)),
    version=STRING,
    valuesObject=pointer(JSON),
    **_each(STRING, "namespace kubeVersion"),
    apiVersions=STRINGS,
    **_each(BOOL, "passCredentials ignoreMissingValueFiles skipCrds skipTests skipSchemaValidation"),
)
_PATCH_TARGET = struct(**_each(STRING, "group version kind name namespace annotationSelector labelSelector"))
_KUSTOMIZE = struct(
    **_each(STRING, "namePrefix nameSuffix"),
    images=STRINGS,
    commonLabels=STRING_MAP,
    version=STRING,
    commonAnnotations=STRING_MAP,
    namespace=STRING,
    replicas=ListOf(struct(name=always(STRING), count=always(INT_OR_STRING))),
    patches=ListOf(struct(path=STRING, patch=STRING, target=pointer(_PATCH_TARGET), options=MapOf(BOOL))),
    components=STRINGS,
    kubeVersion=STRING,
    apiVersions=STRINGS,
    **_each(BOOL, "forceCommonLabels forceCommonAnnotations commonAnnotationsEnvsubst ignoreMissingComponents"),
    **_each(BOOL, "labelWithoutSelector labelIncludeTemplates"),
)
_DIRECTORY = struct(
    recurse=BOOL,
    jsonnet=struct(extVars=_JSONNET_VARIABLES, tlas=_JSONNET_VARIABLES, libs=STRINGS),
    **_each(STRING, "exclude include"),
    disableExtensionFilter=BOOL,
)
_PLUGIN = struct(
    name=STRING,
    env=ListOf(struct(**_NAME_AND_VALUE)),
    parameters=ListOf(
        struct(name=always(STRING), string=pointer(STRING), map=pointer(STRING_MAP), array=pointer(STRINGS))
    ),
)
_TOOLS: dict[str, Type | Field] = {
    "helm": pointer(_HELM),
    "kustomize": pointer(_KUSTOMIZE),
    "directory": pointer(_DIRECTORY),
    "plugin": pointer(_PLUGIN),
}
SOURCE = struct(
    repoURL=always(STRING),
    **_each(STRING, "path targetRevision"),
    **_TOOLS,
    **_each(STRING, "chart ref name tagPrefix"),
)
_SYNC_POLICY = struct(
    automated=pointer(struct(**_each(pointer(BOOL), "prune selfHeal allowEmpty enabled"))),
    syncOptions=STRINGS,
    retry=pointer(
        struct(
            limit=INT, backoff=pointer(struct(duration=STRING, factor=pointer(INT), maxDuration=STRING)), refresh=BOOL
        )
    ),
    managedNamespaceMetadata=pointer(struct(labels=STRING_MAP, annotations=STRING_MAP)),
)
_HYDRATOR = struct(
    drySource=always(struct(**_each(always(STRING), "repoURL targetRevision path"), **_TOOLS)),
    syncSource=always(struct(**_each(always(STRING), "targetBranch path"), repoURL=STRING)),
    hydrateTo=pointer(struct(targetBranch=always(STRING))),
)
_IGNORED_DIFFERENCE = struct(
    group=STRING,
    kind=always(STRING),
    **_each(STRING, "name namespace"),
    **_each(STRINGS, "jsonPointers jqPathExpressions managedFieldsManagers"),
)
DESTINATION = struct(**_each(STRING, "server namespace name"))
APPLICATION_SPEC = struct(
    source=pointer(SOURCE),
    destination=always(DESTINATION),
    project=always(STRING),
    syncPolicy=pointer(_SYNC_POLICY),
    ignoreDifferences=ListOf(_IGNORED_DIFFERENCE),
    info=ListOf(struct(**_NAME_AND_VALUE)),
    revisionHistoryLimit=pointer(INT),
    sources=ListOf(SOURCE),
    sourceHydrator=pointer(_HYDRATOR),
)
_METADATA = struct(name=STRING, namespace=STRING, labels=STRING_MAP, annotations=STRING_MAP, finalizers=STRINGS)
TEMPLATE = struct(metadata=always(_METADATA), spec=always(APPLICATION_SPEC))
APPLICATION = Struct({**TEMPLATE.fields, "operation": pointer(JSON)})

# Unlike elsewhere, an empty `matchLabels` differs from none: the decision generator tests for nil.
LABEL_SELECTOR = struct(
    matchLabels=pointer(STRING_MAP),
    matchExpressions=pointer(ListOf(struct(key=always(STRING), operator=always(STRING), values=STRINGS))),
)
GENERATOR_VALUES = Field(STRING_MAP)
_APPLICATIONS_SYNC = ScalarType(f"one of {', '.join(SYNC_POLICIES)}", lambda value: value in SYNC_POLICIES, "")


def application_set_spec(generator: Struct) -> Struct:
    """Builds the type of an ApplicationSet's `spec`, given the type of an entry of `generators`."""
    return struct(
        goTemplate=BOOL,
        generators=always(ListOf(generator)),
        template=always(TEMPLATE),
        syncPolicy=struct(preserveResourcesOnDeletion=BOOL, applicationsSync=_APPLICATIONS_SYNC),
        strategy=struct(type=STRING, rollingSync=pointer(struct(steps=ListOf(JSON))), deletionOrder=STRING),
        preservedFields=struct(annotations=STRINGS, labels=STRINGS),
        goTemplateOptions=STRINGS,
        applyNestedSelectors=BOOL,
        ignoreApplicationDifferences=ListOf(struct(name=STRING, jsonPointers=STRINGS, jqPathExpressions=STRINGS)),
        templatePatch=pointer(STRING),
    )
