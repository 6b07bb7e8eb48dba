// Search, filter, sort and fold the tables that are marked as listings.

const FOLD_AFTER = 30;
const collator = new Intl.Collator("en", { numeric: true });

// Figures sort by value and words as people expect. What was not measured comes last either way.
function compareCells(left, right, direction) {
  const [a, b] = [left.dataset.value, right.dataset.value];
  if (a === undefined) return direction * collator.compare(left.textContent, right.textContent);
  return a === "" || b === "" ? (a === "") - (b === "") : direction * (a - b);
}

function foldButton(columns) {
  const row = document.createElement("tr");
  const cell = row.insertCell();
  const button = cell.appendChild(document.createElement("button"));
  row.className = "unfold";
  cell.colSpan = columns;
  button.className = "link";
  return [row, button];
}

function enliven(listing) {
  const { noun, fold } = listing.dataset;
  const [search, filter, status, table] = ["input", "select", "output", "table"].map((name) =>
    listing.querySelector(name),
  );
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const [foldRow, unfold] = foldButton(rows[0]?.cells.length ?? 1);
  let unfolded = false;

  function wanted(row) {
    const text = row.dataset.find.toLowerCase();
    const words = search.value.toLowerCase().split(/\s+/);
    const kinds = ["", ...row.dataset.is.split(" ")];
    return words.every((word) => text.includes(word)) && kinds.includes(filter?.value ?? "");
  }

  // A forest plot keeps both its ends, so that a reader never sees only the gains.
  function refresh() {
    for (const row of rows) {
      row.hidden = !wanted(row);
      row.classList.remove("folded");
    }
    const shown = rows.filter((row) => !row.hidden);
    const tail = fold === "ends" ? FOLD_AFTER / 2 : 0;
    const long = !unfolded && shown.length > FOLD_AFTER + 5;
    const folded = long ? shown.slice(FOLD_AFTER - tail, shown.length - tail) : [];
    for (const row of folded) row.classList.add("folded");
    foldRow.remove();
    folded[0]?.before(foldRow);
    const count = (number) => number.toLocaleString("en");
    unfold.textContent = `Show ${count(folded.length)} more ${noun}s`;
    const all = `${count(rows.length)} ${noun}${rows.length === 1 ? "" : "s"}`;
    status.textContent = shown.length < rows.length ? `${count(shown.length)} of ${all}` : all;
  }

  function sortBy(header) {
    const column = header.cellIndex;
    const figures = rows[0]?.cells[column].dataset.value !== undefined;
    const before = header.getAttribute("aria-sort");
    const direction = (before ? before === "ascending" : figures) ? -1 : 1;
    table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    rows.sort((a, b) => compareCells(a.cells[column], b.cells[column], direction));
    body.replaceChildren(...rows);
    refresh();
  }

  unfold.addEventListener("click", () => {
    const next = foldRow.nextElementSibling;
    unfolded = true;
    refresh();
    next.tabIndex = -1;
    next.focus();
  });
  for (const button of table.querySelectorAll(".sort")) {
    button.addEventListener("click", () => sortBy(button.parentElement));
  }
  listing.addEventListener("input", refresh);
  refresh();
}

function enlivenTables(root) {
  root.querySelectorAll(".listing").forEach(enliven);
}

enlivenTables(document);
