// What the pages need beyond HTML and htmx: the theme, calm live updates, and errors in forms.

const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;

const FOCUSABLE = "#live :is(a, button, input, summary, [tabindex])";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const isPoll = (event) => event.detail.requestConfig.elt.id === "live";

document.addEventListener("click", ({ target }) => {
  if (target.closest("#theme")) {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const wasDark = (root.dataset.theme ?? system) === "dark";
    root.dataset.theme = localStorage.theme = wasDark ? "light" : "dark";
  } else if (target.closest(".select-row")) {
    const boxes = all("input[name=cells]", target.closest("tr"));
    const select = boxes.some((box) => !box.checked);
    for (const box of boxes) box.checked = select;
  }
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

// Where the branches do not all fit, the newest matter most.
const showNewestBranches = () => {
  const box = document.querySelector(".scroller:has(.matrix)");
  if (box) box.scrollLeft = box.scrollWidth;
};
document.addEventListener("DOMContentLoaded", showNewestBranches);
document.addEventListener("htmx:afterSwap", (event) => isPoll(event) || showNewestBranches());

document.addEventListener("htmx:beforeRequest", (event) => {
  if (isPoll(event) && document.hidden) event.preventDefault();
});

// An update waits while a person selects or types, and then leaves them where they were.
document.addEventListener("htmx:beforeSwap", (event) => {
  if (!isPoll(event) || !event.detail.shouldSwap) return;
  const busy = document.querySelector("#live :is(:popover-open, [name=cells]:checked)");
  if (busy || getSelection().toString()) {
    event.detail.shouldSwap = false;
    return;
  }
  const focused = all(FOCUSABLE).indexOf(document.activeElement);
  const focusedLink = focused >= 0 && document.activeElement.href;
  const offsets = all("#live .scroller").map((box) => box.scrollLeft);
  const opened = all("#live details").map((details) => details.open);
  const restore = () => {
    all("#live details").forEach((details, index) => (details.open = opened[index] ?? details.open));
    all("#live .scroller").forEach((box, index) => (box.scrollLeft = offsets[index] ?? 0));
    all(FOCUSABLE)
      .find((each, index) => (focusedLink ? each.href === focusedLink : index === focused && !each.form))
      ?.focus({ preventScroll: true });
  };
  document.addEventListener("htmx:afterSwap", restore, { once: true });
});

document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr, successful } }) => {
  if (xhr.status === 401) return location.reload();
  const place = elt.querySelector(":scope > [role=alert]") ?? document.querySelector("#alert");
  const explained = xhr.getResponseHeader("content-type") === "application/json";
  if (successful) place.textContent = "";
  else if (explained) place.textContent = JSON.parse(xhr.responseText).error.message;
  else place.textContent = "The service does not answer. What you see may be out of date.";
});
