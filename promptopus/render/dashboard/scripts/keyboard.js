// Shortcuts. A link or button claims a key by naming it in `aria-keyshortcuts`.

const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

function handleKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const { key, target } = event;
  let action;
  if (target.matches("input, select")) {
    const entersGrid = target.id === "search" && (key === "ArrowDown" || key === "Enter");
    action = entersGrid && (() => document.querySelector(".grid tbody a")?.focus());
  } else if (key === "/") {
    action = focusSearch;
  } else if (own(ARROWS, key) && target.closest(".grid tbody")) {
    action = () => moveInGrid(target.closest("td, th"), ARROWS[key]);
  } else {
    const owner = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
    action = owner && (() => owner.click());
  }
  if (!action) return;
  event.preventDefault();
  action();
}

function focusSearch() {
  if (!byId("search")) {
    history.pushState(null, "", linkTo("cases", filtersOf(currentRoute().params)));
    drawView();
  }
  byId("search").select();
}

function moveInGrid(cell, [down, across]) {
  const row = cell.closest("tbody").rows[cell.parentElement.sectionRowIndex + down];
  row?.cells[cell.cellIndex + across]?.querySelector("a").focus();
}
