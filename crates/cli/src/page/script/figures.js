// The figures that the pictures and tables switch between.
// A row has each twice: in `own`, and with its nested rows in `all`. A stack has each but the last under its key.

const FIGURES = [
  {
    key: "peak", name: "held at the peak", question: "Who held the peak", nothing: "held nothing at the peak",
    meaning: report.runs > 1
      ? `Bytes that were live at the peak of each of ${count(report.runs)} runs, added up.`
      : "Bytes that were live when memory was highest.",
  },
  report.isCutShort ? {
    key: "end", name: "held when saved", question: "Who held memory when the report was saved", nothing: "held nothing then",
    meaning: "Bytes that were live then. The run had not finished, so it may still have needed them.",
  } : {
    key: "end", name: "held at the end", question: "Who still held memory at the end", nothing: "held nothing at the end",
    meaning: "Bytes that were live when the report was taken: results, caches and leaks.",
  },
  {
    key: "allocated", name: "allocated", question: "Who allocated the most", nothing: "allocated nothing",
    meaning: "All the bytes that were asked for, freed since or not.",
  },
  {
    key: "requests", name: "requests", question: "Who made the most requests", nothing: "made no requests",
    meaning: "How often memory was asked for.",
  },
  {
    key: "resident", name: "added to the resident peak", question: "Who raised resident memory", nothing: "did not raise resident memory",
    meaning: `Resident memory is all that the process has in RAM, with C libraries, stacks and mapped files. It peaked at ${roundedSize(report.residentPeak)}. Mapped files are left out here.`,
  },
].filter(({ key }) => total.all[key] != null);

const LINE_FIGURES = FIGURES.filter(({ key }) => key !== "resident");

/** Like the summary, the page leads with resident memory if the counted bytes alone would mislead. */
function chosenFigure(among = FIGURES) {
  const leading = report.findings.some(({ topic }) => topic === "resident") && "resident";
  return among.find(({ key }) => key === (chosen("figure") || leading)) ?? among[0];
}

const amountText = ({ key }, amount) => (key === "requests" ? plural(amount, "request") : size(amount));
const amountNumber = ({ key }, amount) => (key === "requests" ? number(amount) : bytesNumber(amount));

/** An amount in full, as in "1.0 MB (1,048,576 bytes) held at the peak, 20.0% of all". */
function amountPhrase({ key, name }, amount) {
  return `${key === "requests" ? plural(amount, "request") : `${sizeBothWays(amount)} ${name}`}, ${percent(amount, total.all[key])} of all`;
}

/** A row of totals, which are also the buttons that choose among them. `choices` returns `{name, amount, isChosen, click}`. */
function totalsSwitch(choices) {
  const choice = ({ name, amount, isChosen, click }) =>
    button(name, { "aria-pressed": `${isChosen}`, click }, h("small", {}, name), " ", h("b", {}, amount));
  return h("nav", { id: "figures", "aria-label": "The figure that is shown", "data-panel": "" }, redrawn(() => choices().map(choice)));
}

const figureSwitch = (among = FIGURES) => totalsSwitch(() => among.map((figure) => ({
  name: figure.name, amount: amountNumber(figure, total.all[figure.key]),
  isChosen: figure === chosenFigure(among), click: () => choose({ figure: figure.key }),
})));
