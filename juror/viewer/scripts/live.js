// Keep the parts marked `data-live` up to date, without moving what the reader is looking at.

const POLL_MS = 2000;

function holdsSelection(part) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(part, true);
}

// While the reader is in the list of trials, it keeps its rows and only counts the newer ones.
function currentAddress() {
  const address = new URL(location.href);
  const list = document.getElementById("list");
  if (list?.dataset.newest) {
    const reading = list.matches(":hover, :focus-within") || list.getBoundingClientRect().top < 0;
    if (reading || holdsSelection(list)) address.searchParams.set("newest", list.dataset.newest);
  }
  return address;
}

function replaceKeepingFocus(part, fresh) {
  const focused = part.contains(document.activeElement) && document.activeElement.href;
  const sideways = part.querySelector(".scroll")?.scrollLeft ?? 0;
  part.replaceWith(fresh);
  fresh.querySelector(".scroll")?.scrollTo(sideways, 0);
  [...fresh.querySelectorAll("a")].find((a) => a.href === focused)?.focus({ preventScroll: true });
}

function showChanges(page) {
  const rows = scrollY ? [...document.querySelectorAll("[data-row]")] : [];
  const row = rows.find((each) => each.getBoundingClientRect().bottom > 0);
  // Above the list, new trials come in at its top. Within it, the first row in view stays put.
  const anchor = row && row.getBoundingClientRect().top < 0 ? row : null;
  const before = anchor?.getBoundingClientRect().top;
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!part.isEqualNode(fresh) && !holdsSelection(part)) replaceKeepingFocus(part, fresh);
  }
  const after = anchor && document.getElementById(anchor.id)?.getBoundingClientRect().top;
  if (after) scrollBy(0, after - before);
  document.title = page.title;
}

async function refresh() {
  const address = currentAddress();
  const response = await fetch(address);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) return `Not updating: ${page.getElementById("problem")?.textContent}`;
  // If the reader has entered the list meanwhile, the next round asks again.
  if (address.search === currentAddress().search) showChanges(page);
  return "";
}

async function poll() {
  if (!document.hidden) {
    const problem = await refresh().catch(() => "Not updating: juror view has stopped.");
    document.getElementById("connection").textContent = problem;
    document.body.classList.toggle("stale", problem !== "");
  }
  setTimeout(poll, POLL_MS);
}

if (document.querySelector("[data-live]")) setTimeout(poll, POLL_MS);

// Back from a trial, the reader finds the same rows in the same place.
addEventListener("click", ({ target }) => {
  if (target.closest("#list [data-row] a")) history.replaceState(null, "", currentAddress());
});

document.getElementById("back")?.addEventListener("click", (event) => {
  if (history.length === 1 || !document.referrer.startsWith(`${location.origin}/study?`)) return;
  event.preventDefault();
  history.back();
});

// This link may lead to the page's own address, and a browser would then only scroll.
addEventListener("click", (event) => {
  if (event.target.id !== "latest") return;
  event.preventDefault();
  history.replaceState(null, "", event.target.href);
  location.reload();
});

const filter = document.getElementById("filter");
filter?.addEventListener("change", ({ target }) => target.matches("select") && filter.submit());
