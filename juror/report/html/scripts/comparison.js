// Show one comparison of two conditions at a time.

const comparisonPicker = document.getElementById("comparison");

function comparedConditions() {
  const chosen = comparisonPicker?.selectedOptions[0].dataset;
  return chosen ? [chosen.baseline, chosen.condition] : [];
}

function showComparison() {
  for (const part of document.querySelectorAll("[data-comparison]")) {
    part.hidden = Number(part.dataset.comparison) !== comparisonPicker.selectedIndex;
  }
}

comparisonPicker?.addEventListener("change", showComparison);
// A browser restores the picker's value after a reload, without saying so.
addEventListener("pageshow", showComparison);
showComparison();
