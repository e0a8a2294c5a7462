// When a request fails, the last answer in a [data-answer] gives way to the reason, so it cannot pass for the new one.

const REASONS = {
  0: "argoview could not be reached.",
  401: "You are no longer signed in.",
  403: "argoview refused the request. Reload the page.",
  404: "What was asked about is no longer there.",
  413: "The text is too large.",
  503: "argoview is busy or is restarting.",
};

function showFailure({ detail: { target, xhr } }) {
  if (!target?.matches("[data-answer]")) return;
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert" });
  notice.textContent = `There is no answer. ${REASONS[xhr.status] ?? `argoview failed with the status ${xhr.status}.`}`;
  target.replaceChildren(notice);
  target.dispatchEvent(new Event("answer-failed"));
}

for (const name of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) document.addEventListener(name, showFailure);
