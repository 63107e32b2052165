// A click on a heading sorts its table: numbers from the largest, text from A; again, the reverse.
document.addEventListener("click", (event) => {
  const heading = event.target.closest("th");
  if (!heading) return;
  const numeric = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const collator = new Intl.Collator(undefined, { numeric: true });
  const compare = (a, b) =>
    numeric ? a.dataset.v - b.dataset.v : collator.compare(a.textContent, b.textContent);
  const column = heading.cellIndex;
  const body = heading.closest("table").tBodies[0];
  const sign = descending ? -1 : 1;
  body.append(...[...body.rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
});
