// The four figures that the pictures and tables switch between.
// A stack has each under its key. A row has each twice: in `own`, and with its nested rows in `all`.

const FIGURES = [
  { key: "peak", name: "held at the peak", question: "Who held the peak", nothing: "held nothing at the peak" },
  { key: "end", name: "held at the end", question: "Who still held memory at the end", nothing: "held nothing at the end" },
  { key: "allocated", name: "allocated", question: "Who allocated the most", nothing: "allocated nothing" },
  { key: "requests", name: "requests", question: "Who made the most requests", nothing: "made no requests" },
].filter(({ key }) => total.all[key] != null);

const chosenFigure = () => FIGURES.find(({ key }) => key === chosen("figure")) ?? FIGURES[0];

const amountText = ({ key }, amount) => (key === "requests" ? plural(amount, "request") : size(amount));
const amountNumber = ({ key }, amount) => (key === "requests" ? number(amount) : bytesNumber(amount));

/** An amount in full, as in "1.0 MB (1,048,576 bytes) held at the peak". */
const amountPhrase = ({ key, name }, amount) => (key === "requests" ? plural(amount, "request") : `${sizeBothWays(amount)} ${name}`);

/** The run's four totals, which are also the buttons that choose among them. It stays in sight. */
function figureSwitch() {
  const choice = (figure) => {
    const attributes = { "aria-pressed": `${figure === chosenFigure()}`, click: () => choose({ figure: figure.key }) };
    return button(figure.key, attributes, h("small", {}, figure.name), " ", h("b", {}, amountNumber(figure, total.all[figure.key])));
  };
  return h("nav", { id: "figures", "aria-label": "The figure that is shown", "data-panel": "" }, redrawn(() => FIGURES.map(choice)));
}
