import { EVERY_VIEW, assert, onPage } from "./support.js";

/** Each piece of text, with its colour and the colour behind it, as sRGB bytes. */
function textColours() {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const paint = (colours) => {
    for (const colour of colours) (canvas.fillStyle = colour), canvas.fillRect(0, 0, 1, 1);
    return [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)];
  };
  const styles = (node) => (node ? [...styles(node.parentElement), getComputedStyle(node)] : []);
  const hasText = (node) => [...node.childNodes].some((child) => child.data?.trim());
  return [...document.body.querySelectorAll(":not(script, noscript)")].filter(hasText).map((node) => {
    const behind = styles(node).map((style) => style.backgroundColor);
    const isFaded = styles(node).some((style) => style.opacity < 1);
    return { text: node.textContent, isFaded, back: paint(behind), front: paint([...behind, getComputedStyle(node).color]) };
  });
}

const linear = (rgb) => rgb.map((byte) => (byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4));
const luminance = (rgb) => linear(rgb).reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0);

function contrast({ front, back }) {
  const [a, b] = [luminance(front) + 0.05, luminance(back) + 0.05];
  return Math.max(a / b, b / a);
}

for (const page of EVERY_VIEW) {
  onPage(page, "text has a contrast of 4.5 to 1, in light and in dark", async (tab) => {
    const backgrounds = new Set();
    for (const _ of ["light", "dark"]) {
      await tab.inEachView(async () => {
        const texts = await tab.page.evaluate(textColours);
        assert.deepEqual(texts.filter((text) => text.isFaded || contrast(text) < 4.5), []);
        backgrounds.add(`${texts[0].back}`);
      });
      await tab.choose("header", "Light / dark");
    }
    assert.equal(backgrounds.size, 2);
  }, "desktop");

  onPage(page, "a pass has one colour in every view, and a legend explains each colour of the timeline", async (tab) => {
    const meanings = new Map();
    await tab.inEachView(async () => {
      const swatches = await tab.all(".swatch", (node) => [node.style.background, node.nextSibling.textContent.split(" > ").at(-1)]);
      for (const [colour, meaning] of swatches.filter(([colour]) => !colour.includes("other"))) {
        assert.equal(meanings.get(colour) ?? meaning, meaning);
        meanings.set(colour, meaning);
      }
      const explained = ["var(--line)", ...swatches.map(([colour]) => colour)];
      assert.deepEqual((await tab.all(".plot path", (area) => area.getAttribute("fill"))).filter((fill) => !explained.includes(fill)), []);
    });
    assert.ok(meanings.size > 2);
  }, "desktop");
}

/** The colours that Chromium paints for the page's variables, as sRGB bytes. */
async function painted(page, variables) {
  await page.evaluate((variables) => {
    const patch = (name) => `<i style="float:left;width:10px;height:10px;background:var(--${name})"></i>`;
    document.body.innerHTML = `<div style="position:fixed;inset:0">${variables.map(patch).join("")}</div>`;
  }, variables);
  const picture = await page.screenshot({ clip: { x: 0, y: 0, width: 10 * variables.length, height: 10 } });
  return page.evaluate(async (bytes) => {
    const image = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
    const canvas = new OffscreenCanvas(image.width, 10).getContext("2d", { willReadFrequently: true });
    canvas.drawImage(image, 0, 0);
    return Array.from({ length: image.width / 10 }, (_, n) => [...canvas.getImageData(10 * n + 5, 5, 1, 1).data.slice(0, 3)]);
  }, [...picture]);
}

onPage("planted", "the colours stay apart under each kind of colour blindness", async ({ page }) => {
  const groups = [[0, 1, 2, 3, 4, 5].map((n) => `pass-${n}`).concat("other-passes"), ["grew", "shrank"]];
  try {
    for (const type of ["protanopia", "deuteranopia", "tritanopia"]) {
      await page.emulateVisionDeficiency(type);
      for (const names of groups) {
        const seen = await painted(page, names);
        seen.forEach((a, i) => seen.slice(0, i).forEach((b, j) => {
          const distance = Math.hypot(...a.map((value, channel) => value - b[channel]));
          assert.ok(distance > 35, `${type}: ${names[i]} and ${names[j]} are ${distance} apart`);
        }));
      }
    }
  } finally {
    await page.emulateVisionDeficiency("none");
  }
}, "chromium", "desktop");
