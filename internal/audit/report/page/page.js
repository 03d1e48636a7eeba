// Lets the reader sort tables and filter long lists. Without it the page still reads well.
"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });

const textOf = (cell) => cell.dataset.value ?? cell.textContent;

function sortBy(heading) {
  const numeric = heading.classList.contains("n");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const compare = (a, b) =>
    numeric ? a.dataset.value - b.dataset.value : collator.compare(textOf(a), textOf(b));
  const body = heading.closest("table").tBodies[0];
  const column = heading.cellIndex;
  const rows = [...body.rows].sort((a, b) => (descending ? -1 : 1) * compare(a.cells[column], b.cells[column]));
  body.append(...rows);
  heading.closest(".scroll").scrollTop = 0;
}

for (const heading of document.querySelectorAll(".sortable thead th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  heading.append(button);
  heading.addEventListener("click", () => sortBy(heading));
}

// A shorter list is taken in at a glance.
const filterFrom = 10;

function addFilter(list) {
  const count = list.closest("section").querySelector(".rows");
  const total = count.textContent;
  const input = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter" });
  input.ariaLabel = "Filter this list";
  count.ariaLive = "polite";
  count.parentElement.before(input);

  input.addEventListener("input", () => {
    const wanted = input.value.trim().toLowerCase();
    for (const item of list.children) item.hidden = !item.textContent.toLowerCase().includes(wanted);
    const shown = [...list.children].filter((item) => !item.hidden).length;
    count.textContent = wanted ? `${shown} of ${total}` : total;
  });
  // A link must not lead to something that is filtered out.
  addEventListener("hashchange", () => {
    const target = document.getElementById(location.hash.slice(1));
    if (!list.contains(target) || !input.value) return;
    input.value = "";
    input.dispatchEvent(new Event("input"));
    target.closest("details").open = true;
    target.scrollIntoView();
  });
}

for (const list of document.querySelectorAll(".sortable tbody, .filterable")) {
  if (list.children.length >= filterFrom) addFilter(list);
}
