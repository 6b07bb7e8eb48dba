// Open a review's editor, and send what the reviewer says.

function showEditor(form, shown) {
  form.querySelector(".editor").hidden = !shown;
  form.querySelector(".actions").hidden = shown;
  form.querySelector(shown ? "select" : "[data-edit]").focus();
}

async function sendReview(form, action) {
  const { item, given } = form.dataset;
  const answers = {
    agree: { label: given },
    withdraw: { label: null },
    save: { label: form.elements.label.value, note: form.elements.note.value },
  };
  const response = await fetch(form.action, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ item, given: given || null, ...answers[action] }),
  });
  if (!response.ok) return response.text();
  // The answer comes from the same escaping template as the form that it replaces.
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("form");
  form.replaceWith(fresh);
  fresh.querySelector("button").focus();
}

addEventListener("click", ({ target }) => {
  if (target.matches("[data-edit]")) showEditor(target.form, true);
});
addEventListener("reset", ({ target }) => showEditor(target, false));
addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches(".review")) return;
  event.preventDefault();
  const problem = await sendReview(form, event.submitter.value).catch(
    () => "juror view has stopped.",
  );
  if (problem) form.querySelector("output").textContent = `Not saved. ${problem}`;
});
