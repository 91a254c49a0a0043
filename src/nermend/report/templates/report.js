// Shows the sentences of the view that the address names, a screenful or two at a time.
(() => {
  const select = document.getElementById("view");
  if (!select) return;
  const STEP = 50;
  const more = document.getElementById("more");
  const items = [...document.querySelectorAll("[data-views]")];
  const format = (number) => number.toLocaleString("en");
  let limit = STEP;

  function draw() {
    let matches = 0;
    for (const item of items) {
      item.hidden = !(item.dataset.views.split(" ").includes(select.value) && ++matches <= limit);
    }
    const total = Number(select.selectedOptions[0].dataset.total);
    const sample = matches < total ? ` This page holds only the first ${format(matches)}.` : "";
    document.getElementById("status").textContent =
      `Showing ${format(Math.min(limit, matches))} of ${format(total)} sentence${total === 1 ? "" : "s"}.${sample}`;
    more.hidden = matches <= limit;
  }

  function follow(hash) {
    const index = [...select.options].findIndex((option) => `#${option.value}` === hash);
    select.selectedIndex = Math.max(index, 0);
    limit = STEP;
    draw();
    if (index >= 0) document.getElementById("sentences").scrollIntoView();
  }

  select.addEventListener("change", () => { location.hash = select.value; });
  more.addEventListener("click", () => { limit += 4 * STEP; draw(); });
  addEventListener("hashchange", () => follow(location.hash));
  // A link to the view that is already open changes no hash, but should still lead there.
  addEventListener("click", (event) => {
    if (event.target.hash && event.target.hash === location.hash) follow(location.hash);
  });
  follow(location.hash);
})();
