// The Preview page's editor. Without it, the plain form still works.
"use strict";

{
  const form = document.getElementById("editor");
  const answer = document.getElementById("answer");
  const PAUSE_MS = 700;
  let lastAsked = form.querySelector("[value=preview]");
  let timer;
  let undoMarks = [];

  const editor = CodeMirror.fromTextArea(form.elements.manifest, {
    mode: "yaml",
    inputStyle: "contenteditable", // screen readers can follow it
    lineNumbers: true,
    indentUnit: 2,
    screenReaderLabel: "Manifest",
    extraKeys: {
      "Ctrl-Enter": ask,
      "Cmd-Enter": ask,
      Tab: () => editor.execCommand("indentMore"),
      "Shift-Tab": () => editor.execCommand("indentLess"),
      Esc: () => answer.focus(),
    },
  });

  editor.addOverlay({
    token(stream) {
      if (stream.match(/^\{\{.*?\}\}/)) return "tag-of-template";
      stream.next();
      if (!stream.skipTo("{{")) stream.skipToEnd();
      return null;
    },
  });

  function ask() {
    clearTimeout(timer);
    form.requestSubmit(lastAsked);
  }

  function mark({ line, severity, message }) {
    const index = Math.min(line, editor.lineCount()) - 1;
    const tone = severity === "error" ? "bad" : "warn";
    const note = document.createElement("div");
    note.className = `marker ${tone}`;
    note.textContent = message.replaceAll("`", "");
    const handle = editor.addLineClass(index, "background", `marked ${tone}`);
    const widget = editor.addLineWidget(index, note, { noHScroll: true });
    return () => {
      editor.removeLineClass(handle, "background");
      widget.clear();
    };
  }

  function showMarkers() {
    const markers = [...answer.querySelectorAll("[data-line]")].map((each) => each.dataset);
    // A finding repeats the error on its line; the first word on a line is enough.
    const firsts = new Map(markers.toReversed().map((each) => [each.line, each]));
    editor.operation(() => {
      undoMarks.forEach((undo) => undo());
      undoMarks = [...firsts.values()].map(mark);
    });
  }

  editor.on("change", () => {
    editor.save();
    clearTimeout(timer);
    timer = setTimeout(ask, PAUSE_MS);
  });
  form.addEventListener("submit", ({ submitter }) => {
    clearTimeout(timer);
    lastAsked = submitter ?? lastAsked;
  });
  form.elements.instance.addEventListener("change", ({ target }) => {
    const url = new URL(location);
    if (!url.searchParams.has("appset")) {
      url.searchParams.set("instance", target.value);
      history.replaceState(null, "", url);
    }
    ask();
  });
  answer.addEventListener("htmx:afterSwap", showMarkers);
  // An old answer beside a newer text could pass for its verdict.
  form.addEventListener("htmx:afterRequest", ({ detail }) => detail.failed && answer.replaceChildren());
  showMarkers();
}
