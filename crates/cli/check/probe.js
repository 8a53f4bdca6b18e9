// Appended to the page by consumers.py: works its controls, and leaves what it saw on the root.
{
  const all = (selector) => [...document.querySelectorAll(selector)];
  const bytes = (selector) => all(selector).map((node) => Number(node.dataset.bytes));
  const click = (selector) => document.querySelector(selector)?.click();
  const [ALLOCATED, SELF] = ["td:nth-child(5)", "td:nth-child(6)"];

  for (let more; (more = document.querySelector(".scroll > .button")); ) more.click();
  const seen = {
    totals: [bytes(".card b")[0], ...bytes(`#passes tfoot ${ALLOCATED}`)],
    self: bytes(`#passes tbody ${SELF}`),
    types: bytes(`#types tbody ${ALLOCATED}`).reduce((a, b) => a + b, 0),
    flame: bytes("#flame button").slice(0, 1),
    mostLive: Math.max(0, ...bytes("#timeline rect")),
    statistics: all("#statistics").length > 0,
    active: all("script, [src], [href]").map((node) => node.tagName),
    text: document.querySelector("#passes").textContent,
  };

  for (let open; (open = document.querySelector("[aria-expanded=true]")); ) open.click();
  for (const order of ["sorted", "reversed"]) {
    click("[data-key=allocated]");
    seen[order] = bytes(`#passes tbody ${ALLOCATED}`);
  }
  Object.assign(all("#passes input")[0], { value: "no such pass" }).dispatchEvent(new Event("input"));
  seen.filtered = all("#passes tbody tr").length;

  click("#flame button:last-child");
  const frames = all("#flame button");
  seen.zoomed = frames.length ? frames.at(-1).style.width : null;

  const background = () => getComputedStyle(document.body).backgroundColor;
  const before = background();
  click("header button");
  seen.themed = background() !== before;
  document.documentElement.dataset.probe = encodeURIComponent(JSON.stringify(seen));
}
