"""What every page must pass: it fits a laptop's screen, and axe-core finds nothing serious on it."""

from pathlib import Path

from tests.support.processes import missing

_AXE = Path(__file__).parents[1] / "e2e/axe/node_modules/axe-core/axe.min.js"
_MISFITS = """() => [...document.querySelectorAll("html, main *")].flatMap((each) => {
  const style = getComputedStyle(each);
  const isFree = each.closest("pre, input, select, textarea, .unseen, .CodeMirror, svg") || !each.checkVisibility();
  const hides = each.matches("html") || style.overflowX !== "visible";
  const isLow = style.textOverflow === "ellipsis" && each.scrollHeight > each.clientHeight + 1;
  const isCut = isLow || each.scrollWidth > each.clientWidth + 1;
  return !isFree && hides && isCut ? [`${each.tagName}.${each.className}: ${each.innerText.slice(0, 60)}`] : [];
})"""


def settle(page):
    """Waits for the parts that a page fetches by itself, and opens what is folded."""
    page.wait_for_function("() => !document.querySelector('.htmx-request, .htmx-swapping, .htmx-settling')")
    page.evaluate(
        "document.querySelectorAll('main details:not(.menu, [hx-get])').forEach((each) => (each.open = true))"
    )


def misfits(page):
    """The elements that scroll sideways or cut their text."""
    return page.evaluate(_MISFITS)


def serious_violations(page, only_contrast=False):
    if not _AXE.exists():
        missing("axe-core is not installed in tests/e2e/axe")
    page.evaluate(f"() => {{ if (!window.axe) {{ {_AXE.read_text()} }} }}")
    options = {"resultTypes": ["violations"], "preload": False}
    options |= {"runOnly": ["color-contrast", "link-in-text-block"]} if only_contrast else {}
    found = page.evaluate("async (options) => (await axe.run(options)).violations", options)
    return [
        f"{each['id']}: {node['html'][:150]} {node['failureSummary'][-200:]}"
        for each in found
        if each["impact"] in ("serious", "critical")
        for node in each["nodes"][:3]
    ]
