// Save a table as CSV. The text is that of `juror report --csv`, made safe when the page was built.

addEventListener("click", async (event) => {
  const name = event.target.closest("[data-download]")?.dataset.download;
  if (!name) return;
  // Without the byte order mark, Excel does not read the file as UTF-8.
  const file = new Blob(["\ufeff", await unpack(name)], { type: "text/csv" });
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(file),
    download: name,
  });
  link.click();
});
