// Keeps the Preview page's drafts. They may hold Secrets, so each stays in its tab's sessionStorage, for one user.
// A tab cannot reach another's. So localStorage holds a token for the user, and drafts under any other token are dropped.

// Several installations may share a host.
const folder = new URL(".", import.meta.url).pathname;
const [TOKEN, DRAFTS] = [`draft-token ${folder}`, `drafts ${folder}`];

function tokenForPage() {
  const user = document.querySelector("[data-user]")?.dataset.user ?? "";
  const isSignedOut = document.querySelector("[data-signed-out]");
  if (isSignedOut || JSON.parse(localStorage.getItem(TOKEN))?.user !== user) {
    const nonce = crypto.getRandomValues(new Uint32Array(2)).join();
    localStorage.setItem(TOKEN, JSON.stringify({ user: isSignedOut ? null : user, nonce }));
  }
  return localStorage.getItem(TOKEN);
}

function unlessStorageFails(action, otherwise) {
  try {
    return action();
  } catch {
    return otherwise;
  }
}

const token = unlessStorageFails(tokenForPage, null);
const isCurrent = () => localStorage.getItem(TOKEN) === token;

function all() {
  const kept = JSON.parse(sessionStorage.getItem(DRAFTS));
  if (kept?.token !== localStorage.getItem(TOKEN)) sessionStorage.removeItem(DRAFTS);
  return isCurrent() && kept?.token === token ? kept.drafts : {};
}

function keep(key, draft) {
  const drafts = { ...all(), [key]: draft };
  if (isCurrent()) sessionStorage.setItem(DRAFTS, JSON.stringify({ token, drafts }));
  return isCurrent();
}

function dropIfUserLeft() {
  all();
  if (!isCurrent()) dispatchEvent(new Event("drafts-dropped"));
}

window.drafts = {
  all: () => unlessStorageFails(all, {}),
  // Without a draft, it drops the one under that key. It says whether that worked.
  keep: (key, draft) => unlessStorageFails(() => keep(key, draft), false),
};

for (const name of ["storage", "pageshow"]) addEventListener(name, () => unlessStorageFails(dropIfUserLeft));
