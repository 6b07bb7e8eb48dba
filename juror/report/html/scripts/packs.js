// Unpack the compressed parts of the page.

async function unpack(key) {
  const holder = document.querySelector(`script[data-pack="${CSS.escape(key)}"]`);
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

// Packs lie after this script, so whatever needs one waits for the whole file.
const packsLoaded = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));

document.documentElement.classList.add("js");
