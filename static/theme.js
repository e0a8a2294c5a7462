// Runs before the first paint, so that a chosen theme never flashes the other one.
try {
  if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
} catch {
  // Storage is off; the system's theme applies.
}
