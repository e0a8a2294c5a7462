// The Preview page's editor. Without it, the plain form still works.
"use strict";

{
  const form = document.getElementById("editor");
  const answer = document.getElementById("answer");
  const restored = document.getElementById("restored");
  const otherDrafts = document.getElementById("other-drafts");
  const { instance } = form.elements;
  const modes = [...form.querySelectorAll("[name=ask]")];
  const PAUSE_MS = 700;
  let timer;
  let undoMarks = [];

  const editor = CodeMirror.fromTextArea(form.elements.manifest, {
    mode: "yaml",
    inputStyle: "contenteditable", // screen readers can follow it
    lineNumbers: true,
    lineWrapping: true,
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
    form.requestSubmit();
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

  const mode = () => modes.find((each) => each.ariaPressed === "true")?.value ?? "preview";

  function setMode(value) {
    for (const each of modes) each.ariaPressed = each.value === value;
  }

  function setText(text) {
    editor.setValue(text);
    editor.clearHistory();
    answer.replaceChildren();
    showMarkers();
  }

  // The address holds the mode and the instance, but never the text. For a stored object, it names that one's instance.
  function remember() {
    const url = new URL(location);
    const isStored = "stored" in form.dataset;
    if (mode() !== start.mode || url.searchParams.has("ask")) url.searchParams.set("ask", mode());
    if (!isStored) setInstance(url);
    if (url.href !== location.href) history.replaceState(null, "", url);
    for (const link of document.querySelectorAll(".examples a")) link.href = setInstance(new URL(link.href));

    const draft = { text: editor.getValue(), instance: instance.value, mode: mode(), url, title: form.dataset.title };
    const differs = draft.text !== start.text || (isStored && draft.instance !== start.instance);
    const isKept = "start" in form.dataset && drafts.keep(form.dataset.start, differs ? draft : undefined);
    document.getElementById("not-kept").hidden = isKept || !differs;
    restored.hidden ||= !differs;
  }

  function setInstance(url) {
    if (instance.value) url.searchParams.set("instance", instance.value);
    else url.searchParams.delete("instance");
    return url;
  }

  function restore({ [form.dataset.start]: draft, ...others }) {
    const links = Object.values(others).map(({ url, title }) => Object.assign(document.createElement("a"), { href: url, textContent: title }));
    otherDrafts.querySelector("span span").replaceChildren(...links.flatMap((link, at) => (at ? [", and of ", link] : [link])));
    otherDrafts.hidden = links.length === 0;
    if (!draft) return;
    // What the address asks for goes before the draft. For a stored object, its `instance` only says where that is.
    const asked = new URL(location).searchParams;
    const name = "stored" in form.dataset ? draft.instance : (asked.get("instance") ?? draft.instance);
    // If that instance is gone, no answer from another may pass for its own.
    if (![...instance.options].some((each) => each.value === name)) instance.add(new Option(name));
    instance.value = name;
    if (!asked.has("ask")) setMode(draft.mode);
    restored.hidden = false;
    setText(draft.text);
    ask();
  }

  const start = { text: editor.getValue(), instance: instance.value, mode: mode() };

  editor.on("change", () => {
    editor.save();
    remember();
    answer.classList.add("outdated");
    clearTimeout(timer);
    timer = setTimeout(ask, PAUSE_MS);
  });
  for (const button of modes) button.addEventListener("click", () => setMode(button.value));
  instance.addEventListener("change", ask);
  // htmx sends only a button that was clicked, and typing clicks none.
  form.addEventListener("htmx:configRequest", ({ detail }) => (detail.parameters.ask = mode()));
  form.addEventListener("submit", () => {
    clearTimeout(timer);
    remember();
  });
  for (const name of ["htmx:afterSwap", "answer-failed"]) {
    answer.addEventListener(name, () => {
      answer.classList.remove("outdated");
      showMarkers();
    });
  }
  restored.querySelector("button").addEventListener("click", () => {
    if ("stored" in form.dataset) instance.value = start.instance;
    editor.setValue(start.text);
    editor.focus();
    ask();
  });
  addEventListener("drafts-dropped", () => {
    htmx.trigger(form, "htmx:abort");
    setText("");
    clearTimeout(timer);
    restored.hidden = otherDrafts.hidden = document.getElementById("not-kept").hidden = true;
    answer.classList.remove("outdated");
    answer.textContent = "The editor was emptied, since its user signed out or another signed in. Reload the page.";
  });
  showMarkers();
  // Until then, htmx has not taken over the form.
  addEventListener("DOMContentLoaded", () => restore(drafts.all()));
}
