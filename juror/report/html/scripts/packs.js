// Unpack the compressed parts of the page.

const packsLoaded = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));

async function unpack(key) {
  const find = () => document.querySelector(`script[data-pack="${CSS.escape(key)}"]`);
  // Packs lie after this script, and one is known to be whole only when the next has begun.
  if (!find()?.nextElementSibling) await packsLoaded;
  const holder = find();
  if (!holder) return null;
  const bytes = Uint8Array.from(atob(holder.textContent), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).text();
}

// Packs of markup come from the same escaping templates as the rest of the page.
async function unpackMarkup(key) {
  const markup = await unpack(key);
  if (markup === null) return null;
  const template = document.createElement("template");
  template.innerHTML = markup;
  return template.content;
}

document.documentElement.classList.add("js");
