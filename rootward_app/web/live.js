// Keeps a page fresh by fetching it again and swapping the parts marked data-live. Every page works without it.
"use strict";

const main = document.querySelector("main");
// Each form comes with a new request ID, which is no reason to swap it.
const content = (part) => part.outerHTML.replace(/<input type="hidden" name="request_id"[^>]*>/g, "");
const served = new Map([...main.querySelectorAll("[data-live]")].map((part) => [part.id, content(part)]));
const toggled = new Map();
const FOCUSABLE = "a, summary, button, input, textarea, select, [tabindex]";

// On a narrow screen the call graph scrolls sideways.
function showSuspect(part) {
  const node = part.querySelector(".node.lit");
  if (!node) return;
  const frame = node.closest(".scroll");
  const { left, width } = node.getBoundingClientRect();
  frame.scrollLeft += left + width / 2 - frame.getBoundingClientRect().left - frame.clientWidth / 2;
}

function swap(old, fresh) {
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const home = focused?.closest("[id]");
  const place = focused && [...home.querySelectorAll(FOCUSABLE)].indexOf(focused);
  // A form that someone has begun stays, even if the case no longer offers it.
  for (const form of old.querySelectorAll("details[data-begun]")) {
    const twin = fresh.querySelector(`#${CSS.escape(form.id)}`);
    twin ? twin.replaceWith(form) : fresh.append(form);
  }
  for (const fold of fresh.querySelectorAll("details[id]")) fold.open = toggled.get(fold.id) ?? fold.open;
  old.replaceWith(fresh);
  showSuspect(fresh);
  if (focused) {
    const again = document.getElementById(home.id);
    (again?.querySelectorAll(FOCUSABLE)[place] ?? again)?.focus({ preventScroll: true });
  }
}

async function refresh() {
  const response = await fetch(main.dataset.source);
  if (response.status === 401 || response.status === 404) return "This page is out of date. Reload it.";
  if (!response.ok) throw new Error(response.statusText);
  if (response.status === 204) return "";
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // A click is lost if its target is swapped while the button is down.
  if (main.matches(":active")) return "";
  for (const fresh of page.querySelectorAll("[data-live]")) {
    if (served.get(fresh.id) === content(fresh)) continue;
    served.set(fresh.id, content(fresh));
    swap(document.getElementById(fresh.id), document.adoptNode(fresh));
  }
  Object.assign(main.dataset, page.querySelector("main").dataset);
  if (document.title !== page.title) document.getElementById("news").textContent = document.title = page.title;
  return "";
}

async function follow() {
  while (main.dataset.source) {
    await new Promise((wake) => setTimeout(wake, main.dataset.seconds * 1000));
    if (document.hidden) await new Promise((wake) => addEventListener("visibilitychange", wake, { once: true }));
    const trouble = await refresh().catch(() => "The server does not answer. Trying again.");
    document.getElementById("connection").textContent = trouble;
  }
}

// Pages are never cached, so the browser cannot do this: whoever comes back from evidence finds the case as it was left.
function keepPlace() {
  sessionStorage.setItem(location.pathname, JSON.stringify({ folds: [...toggled], top: scrollY }));
}

function restorePlace() {
  const wentBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  const cameUp = ["evidence", "turns"].some((part) => document.referrer.includes(`${location.pathname}/${part}/`));
  const kept = (wentBack || cameUp) && JSON.parse(sessionStorage.getItem(location.pathname));
  if (!kept) return;
  for (const [id, open] of kept.folds) {
    const fold = document.getElementById(id);
    if (fold) toggled.set(id, (fold.open = open));
  }
  if (wentBack || !location.hash) scrollTo(0, kept.top);
}

main.addEventListener("click", ({ target }) => {
  const fold = target.closest("summary")?.parentElement;
  if (fold) toggled.set(fold.id, !fold.open);
  const named = target.matches("a[href^='#']") && document.getElementById(target.hash.slice(1))?.closest("details");
  if (named) toggled.set(named.id, (named.open = true));
});
main.addEventListener("input", ({ target }) => target.closest("details[id]")?.setAttribute("data-begun", ""));
// The server refuses too, but a browser that is still sending would show only a broken connection.
main.addEventListener("change", ({ target }) => {
  if (!target.files) return;
  const limit = Number(target.form.dataset.maxBytes);
  const size = [...target.files].reduce((sum, file) => sum + file.size, 0);
  target.setCustomValidity(size > limit ? `The upload is larger than ${limit.toLocaleString("en")} bytes.` : "");
  target.reportValidity();
});
main.addEventListener("submit", ({ submitter }) => submitter?.setAttribute("disabled", ""));
addEventListener("pageshow", () => main.querySelectorAll("button").forEach((button) => (button.disabled = false)));
addEventListener("pagehide", keepPlace);
showSuspect(main);
restorePlace();
follow();
