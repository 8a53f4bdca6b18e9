// Each colour has one meaning on the whole page. Only the largest passes get one, since no more can be told apart.

const PASS_COLOURS = 6;
const OTHER_PASSES = "var(--other-passes)";
/** For bars that stand for anything but a pass. */
const NEUTRAL = "var(--neutral)";

/** A pass keeps its colour whichever figure is shown. So it is ranked by them all, and by the first above the rest. */
const prominence = ({ own }) => highest(FIGURES.map(({ key }, index) => own[key] / (total.all[key] || 1) / (index ? 4 : 1)));

const passColours = new Map();
for (const { name } of largestFirst(rows.filter((row) => row.passName != null && prominence(row)), prominence)) {
  if (!passColours.has(name) && passColours.size < PASS_COLOURS) passColours.set(name, `var(--pass-${passColours.size})`);
}

const colourOf = (name) => passColours.get(name) ?? OTHER_PASSES;
const swatch = (colour) => h("i", { class: "swatch", style: `background:${colour}` });

/** A list of `[mark, meaning]`. */
const legend = (entries) => h("ul", { class: "legend" }, entries.map((entry) => h("li", {}, entry)));

function passLegend(names) {
  const coloured = [...passColours].filter(([name]) => names.includes(name));
  const others = names.some((name) => name != null && !passColours.has(name)) ? [["others", OTHER_PASSES]] : [];
  return legend([...coloured, ...others].map(([name, colour]) => [swatch(colour), name]));
}
