// Matched trials side by side: which conditions show, and jumps to a step.

function showTickedTrials() {
  const match = document.getElementById("match");
  if (!match) return;
  const unticked = document.querySelectorAll("[data-show]:not(:checked)");
  const hidden = [...unticked].map((box) => box.dataset.show);
  for (const trial of match.children) trial.hidden = hidden.includes(trial.dataset.condition);
  match.classList.toggle("marked-only", document.getElementById("marked-only").checked);
}

// Tick the two conditions that are being compared, or all if the task lacks either.
function tickComparedTrials() {
  const boxes = [...document.querySelectorAll("[data-show]")];
  const compared = boxes.filter((box) => comparedConditions().includes(box.dataset.show));
  for (const box of boxes) box.checked = compared.length < 2 || compared.includes(box);
  showTickedTrials();
}

addEventListener("change", ({ target }) => {
  if (target === comparisonPicker) tickComparedTrials();
  else if (target.matches("[data-show], #marked-only")) showTickedTrials();
});

addEventListener("click", ({ target }) => {
  const turn = target.closest("[data-jump]")?.dataset.jump;
  if (!turn) return;
  const step = target.closest(".trial").querySelector(`[data-turn="${turn}"]`);
  step.tabIndex = -1;
  step.focus({ preventScroll: true });
  step.parentElement.scrollTop = step.offsetTop;
  (step.querySelector("mark") ?? step).scrollIntoView({ block: "nearest" });
});
