// A browser's tab, and what a reader does in it. The page draws as it handles an event, so nothing here polls or sleeps.

import { realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";

export class Tab {
  #problems = [];
  #visits = 0;

  constructor(page, device) {
    Object.assign(this, { page, device });
    page.on("pageerror", (error) => this.#problems.push(error.stack));
    page.on("console", (message) => message.type() === "error" && this.#problems.push(message.text()));
    const isFetch = (request) => !request.isNavigationRequest() && !request.url().startsWith("data:");
    page.on("request", (request) => isFetch(request) && this.#problems.push(`asked for ${request.url()}`));
  }

  /** Loads the page afresh. The query makes each visit a new document, even when only the part after `#` differs. */
  open = (file, hash = "") => this.page.goto(`${pathToFileURL(realpathSync(file))}?${this.#visits++}${hash}`);

  /** Runs `read` on the page in `file`. It fails if the page's script does, or if the page asks for anything else. */
  async visit(file, read, hash) {
    this.#problems = [];
    try {
      await this.open(file, hash);
      return await read(this);
    } finally {
      if (this.#problems.length) throw new Error(this.#problems.join("\n"));
    }
  }

  close = () => this.page.browser().close();

  /** The result of `read` for each element that matches. It runs in the browser, so it sees only its arguments. */
  all = (selector, read, ...values) =>
    this.page.evaluate(`[...document.querySelectorAll(${JSON.stringify(selector)})].map((node) => (${read})(node, ...${JSON.stringify(values)}))`);

  texts = (selector) => this.all(selector, (node) => node.textContent);
  /** The text that is in sight, with each run of white space as one space. */
  text = async (selector) => (await this.all(selector, (node) => node.innerText)).join(" ").replace(/\s+/g, " ");
  boxes = (selector) => this.all(selector, (node) => node.getBoundingClientRect().toJSON());
  count = async (selector) => (await this.all(selector, () => 0)).length;

  /** The first control in sight under `scope` whose label or text is `name`, which may be a regular expression. */
  async control(scope, name) {
    const selector = `${scope} :is(button, a, input, select, summary, [role=slider])`;
    const names = await this.all(selector, (node) => node.checkVisibility() && (node.ariaLabel ?? node.textContent));
    const index = names.findIndex((each) => each && (name.test?.(each) ?? each === name));
    if (index < 0) throw new Error(`${scope} has no control ${name}, but only ${names.filter(Boolean).join(" | ")}`);
    return this.page.evaluateHandle((selector, index) => document.querySelectorAll(selector)[index], selector, index);
  }

  /** Clicks or taps a control, at the part `across` of its width. */
  async choose(scope, name, across = 0.5) {
    const { x, y } = await (await this.control(scope, name)).evaluate((node, across) => {
      node.scrollIntoView({ block: "center" });
      const box = node.getClientRects()[0];
      return { x: box.x + across * box.width, y: box.y + box.height / 2 };
    }, across);
    // A tap becomes a click some time after the finger has left.
    await this.page.evaluate(() => void (window.clicked = new Promise((done) => addEventListener("click", () => done(), { once: true }))));
    await (this.device.hasTouch ? this.page.touchscreen.tap(x, y) : this.page.mouse.click(x, y));
    await this.page.evaluate(() => window.clicked);
  }

  view = (name) => this.choose("#views", name);

  async inEachView(read) {
    for (const [index, name] of (await this.texts("#views button")).entries()) {
      await this.all(`#views button:nth-child(${index + 1})`, (button) => button.click());
      await read(name);
    }
  }

  /** Presses keys, after moving the focus to a control. */
  async press(scope, name, ...keys) {
    await (await this.control(scope, name)).focus();
    for (const key of keys) await this.page.keyboard.press(key);
  }

  async filter(text) {
    await (await this.control("#passes", "Filter passes")).evaluate((input) => (input.focus(), input.select()));
    await this.page.keyboard.type(text);
  }

  focused = () => this.page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent.slice(0, 100));

  back = () => this.page.evaluate(() => new Promise((done) => (addEventListener("popstate", () => done(), { once: true }), history.back())));

  async resize(width) {
    await this.page.setViewport({ ...this.device, width });
    await this.page.waitForFunction((width) => innerWidth === width, {}, width);
    await this.nextFrame();
  }

  nextFrame = () => this.page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

  /** The exact numbers under one heading of a panel's table, whether or not that column is in sight. */
  column = (panel, heading, part = "tbody") => this.all(`#${panel} ${part} tr`, (row, heading) => {
    const index = [...row.closest("table").rows[0].cells].findIndex((cell) => cell.textContent === heading);
    if (index < 0) throw new Error(`no column is headed ${heading}`);
    return Number(row.cells[index].querySelector("[data-value]")?.dataset.value ?? 0);
  }, heading);
}
