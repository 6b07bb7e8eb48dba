// Follow the address: `#task=NAME&repeat=N` is a task's page, and anything else the overview.

const overview = document.getElementById("overview");
const detail = document.getElementById("detail");
const overviewTitle = document.title;
// Where the reader left the overview, to be put back there.
let departure = null;
let openTask = null;

// Spelled as Python's `quote` does it, which is how the packs are named.
function taskKey(name) {
  const spelled = (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`;
  return `task=${encodeURIComponent(name).replace(/[!'()*]/g, spelled)}`;
}

function showOverview() {
  if (openTask === null) return;
  const section = document.getElementById(location.hash.slice(1));
  openTask = null;
  detail.replaceChildren();
  [overview.hidden, detail.hidden, document.title] = [false, true, overviewTitle];
  if (departure?.hash === location.hash) {
    departure.focus?.focus({ preventScroll: true });
    scrollTo(0, departure.top);
  } else {
    section?.scrollIntoView();
  }
}

function showTask(name, page) {
  enlivenTables(page);
  if (departure) page.querySelector("[data-back]").href = departure.hash || "#";
  detail.replaceChildren(page);
  [overview.hidden, detail.hidden, openTask] = [true, false, name];
  const heading = detail.querySelector("h1");
  document.title = `${heading.textContent} · ${overviewTitle}`;
  tickComparedTrials();
  heading.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function showMatch(link, trials) {
  detail.querySelector("[aria-current]")?.removeAttribute("aria-current");
  link.setAttribute("aria-current", "true");
  document.getElementById("match").replaceChildren(trials);
  showTickedTrials();
}

async function follow() {
  const hash = location.hash;
  const wanted = new URLSearchParams(hash.slice(1));
  const name = wanted.get("task");
  if (name === null) return showOverview();
  const page = name === openTask ? detail : await unpackMarkup(taskKey(name));
  if (!page) return showOverview();
  const links = [...page.querySelectorAll("[data-repeat]")];
  const link =
    links.find((each) => each.dataset.repeat === wanted.get("repeat")) ??
    page.querySelector("[data-first]");
  const trials = link && (await unpackMarkup(`${taskKey(name)}&repeat=${link.dataset.repeat}`));
  if (hash !== location.hash) return; // The reader has moved on meanwhile.
  if (page !== detail) showTask(name, page);
  if (link) showMatch(link, trials);
}

overview.addEventListener("click", ({ target }) => {
  const link = target.closest('a[href^="#task="]');
  if (link) departure = { hash: location.hash, top: scrollY, focus: link };
});
// A link to an anchor would take the task out of the address.
detail.addEventListener("click", ({ target }) => {
  const section = detail.querySelector(`section[aria-label="${target.dataset.section}"]`);
  if (!section) return;
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
});
addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && !target.matches("select, [type=search]")) {
    detail.querySelector("[data-back]")?.click();
  }
});
addEventListener("hashchange", follow);
follow();
