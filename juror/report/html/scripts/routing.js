// Show the tasks of the routing run that `#route=ID` names, or else of the latest.

const routeLinks = [...document.querySelectorAll("[data-route]")];
let shownRoute = null;

async function showRoutingRun() {
  const wanted = new URLSearchParams(location.hash.slice(1)).get("route");
  const named = routeLinks.find((each) => each.dataset.route === wanted);
  const link = named ?? shownRoute ?? routeLinks[0];
  if (!link) return;
  const holder = document.getElementById("route-run");
  if (link !== shownRoute) {
    shownRoute?.removeAttribute("aria-current");
    link.setAttribute("aria-current", "true");
    shownRoute = link;
    const tasks = await unpackMarkup(`route=${link.dataset.route}`);
    if (link !== shownRoute) return; // The reader has moved on meanwhile.
    enlivenTables(tasks);
    holder.replaceChildren(tasks);
  }
  if (named) {
    holder.querySelector("h3")?.focus({ preventScroll: true });
    holder.scrollIntoView();
  }
}

addEventListener("hashchange", showRoutingRun);
showRoutingRun();
