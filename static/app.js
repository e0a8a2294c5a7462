// Conveniences only: every page works by its links and forms without them.
"use strict";

const search = document.getElementById("search");
const suggestions = document.getElementById("suggestions");

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
}

async function copy(button) {
  const label = button.querySelector("span") ?? button;
  label.dataset.text ??= label.textContent;
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
    label.textContent = "Copied";
    setTimeout(() => (label.textContent = label.dataset.text), 1500);
  } catch {
    // The clipboard is closed to pages on plain HTTP.
    prompt("Copy this:", button.dataset.copy);
  }
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
}

function keepOnScreen(popover) {
  popover.style.marginLeft = "";
  const beyond = popover.getBoundingClientRect().right + 12 - document.documentElement.clientWidth;
  if (beyond > 0) popover.style.marginLeft = `${-beyond}px`;
}

function moveInSuggestions(step) {
  const stops = [search, ...suggestions.querySelectorAll("a")];
  stops.at((stops.indexOf(document.activeElement) + step) % stops.length).focus();
}

function showFilterHelp(select) {
  select.form.querySelector("[data-filter-help]").textContent = select.selectedOptions[0].dataset.help;
  const regex = select.form.querySelector("option[value=regex]");
  if (!regex) return;
  regex.disabled = !("regex" in select.selectedOptions[0].dataset);
  if (regex.disabled) regex.selected = false;
}

function prepare(root) {
  root.querySelectorAll("select[name=add_filter]").forEach(showFilterHelp);
  if (matchMedia("(max-width: 900px)").matches) {
    for (const section of root.querySelectorAll("[data-wide-only]")) section.open = false;
  }
}

document.addEventListener("click", ({ target }) => {
  closeMenus(target);
  if (target.closest("[data-theme-switch]")) switchTheme();
  if (target.closest("[data-copy]")) copy(target.closest("[data-copy]"));
  if (target.closest(".menu > summary")) setTimeout(() => target.closest(".menu").querySelector("[required]")?.focus());
});

document.addEventListener("toggle", ({ target }) => target.querySelectorAll(":scope > .popover").forEach(keepOnScreen), true);

document.addEventListener("change", ({ target }) => target.name === "add_filter" && showFilterHelp(target));

// New suggestions replace the one that has the keyboard, which would close the list and lose the keys that follow.
let chosenSuggestion = null;
suggestions.addEventListener("htmx:beforeSwap", () => {
  chosenSuggestion = suggestions.contains(document.activeElement) ? document.activeElement.href : null;
  if (chosenSuggestion) search.focus();
});
suggestions.addEventListener("htmx:afterSwap", () => {
  [...suggestions.querySelectorAll("a")].find((link) => link.href === chosenSuggestion)?.focus();
});

// After Back, the browser restores what was last chosen in a form, although the page shows the answer to its address.
addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("main form[action]:not([method=post], [hx-post])")) form.reset();
});

// Safari gives a clicked link no focus, and the suggestions would close before the click lands.
suggestions.addEventListener("mousedown", (event) => event.preventDefault());

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input, textarea, select, [contenteditable]");
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
    search.select();
  } else if (event.key === "Escape") {
    closeMenus(null);
    if (event.target.closest(".search")) event.target.blur();
  } else if (step && event.target.closest(".search")) {
    event.preventDefault();
    moveInSuggestions(step);
  } else if (suggestions.contains(event.target) && (event.key.length === 1 || event.key === "Backspace")) {
    search.focus();
  }
});

function offerSignIn(xhr) {
  const notice = document.getElementById("signed-out");
  notice.hidden = xhr.status !== 401;
  // Behind a sign-in proxy there is no such address, and the link reloads the page.
  if (!xhr.getResponseHeader("X-Sign-In")) return;
  const url = new URL(xhr.getResponseHeader("X-Sign-In"), location.href);
  url.searchParams.set("next", location.pathname + location.search);
  notice.querySelector("a").href = url;
}

// A part that failed to load must not pass for an empty one, nor an unreachable server for a quiet fleet.
let lostAPart = false;
const refusedParts = new Set();
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  const isPoll = detail.requestConfig.elt.matches(".freshness");
  const isRefusal = detail.xhr.status === 400;
  // A request that was cut has no status, and says nothing about the sign-in.
  if (detail.xhr.status) offerSignIn(detail.xhr);
  if (detail.requestConfig.elt === search || isRefusal || detail.xhr.status === 401) return;
  const { elt } = detail.requestConfig;
  const isBusy = detail.xhr.status === 503 && detail.xhr.getResponseHeader("Retry-After") !== null;
  if (isBusy) refusedParts.add(elt);
  else refusedParts.delete(elt);
  document.getElementById("busy").hidden = refusedParts.size === 0;
  if (isBusy) return;
  lostAPart ||= !detail.successful && !isPoll;
  document.getElementById("trouble").hidden = detail.successful && !lostAPart;
});

document.addEventListener("htmx:afterSwap", ({ target }) => prepare(target));
prepare(document);
document.querySelector(".side [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
