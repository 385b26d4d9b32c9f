const dialog = document.querySelector("dialog");

document.addEventListener("click", ({ target }) => {
  if (dialog.open) {
    if (!target.closest("figcaption")) dialog.close();
  } else if (target.closest("figure > button")) {
    dialog.replaceChildren(target.closest("figure").cloneNode(true));
    dialog.showModal();
  } else if (target.closest("a[href^='#']")) {
    document.querySelector(target.closest("a").hash).open = true;
  }
});

document.querySelector("input").addEventListener("input", ({ target }) => {
  const sought = target.value.trim().toLowerCase();
  const has = (element) => element?.textContent.toLowerCase().includes(sought);
  for (const item of document.querySelectorAll(".item")) {
    item.hidden = !has(item) && !has(item.closest("details")?.querySelector("summary"));
  }
  for (const list of document.querySelectorAll("details.list")) {
    list.hidden = !list.querySelector(".item:not([hidden])");
    list.open = Boolean(sought);
  }
  for (const part of document.querySelectorAll(".overview")) part.hidden = Boolean(sought);
});
