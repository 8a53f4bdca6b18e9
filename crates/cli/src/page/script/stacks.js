// Call stacks, grouped into source lines. A stack is `{row, frames, ..figures}`, and its frames are indices, innermost first.

/** A frame is `{place, name, fullName}`, where the place is a file and a line if the build had line tables. */
const frameAt = (index) => report.frames[index];
const lineName = ({ place, name }) => place ?? name;

/**
 * Groups stacks by their frame at `level` into `{key, frame, stacks, amount}`, with most of `figure` first.
 * Copies of a generic function share a line. Callers also differ by name, since a closure and the function that
 * calls it are often on one line.
 */
function linesOf(stacks, figure, level = 0) {
  const keyOf = ({ frames }) => (level ? `${frames[level]}` : lineName(frameAt(frames[0])));
  const groups = Map.groupBy(stacks.filter((stack) => stack[figure.key] > 0 && level < stack.frames.length), keyOf);
  const amountOf = (stack) => stack[figure.key];
  const line = ([key, same]) =>
    ({ key, frame: frameAt(largestFirst(same, amountOf)[0].frames[level]), stacks: same, amount: sum(same.map(amountOf)) });
  return largestFirst([...groups].map(line), ({ amount }) => amount);
}

/** A file's path or a function's, which may wrap between its parts. */
const breakable = (text) => text.split(/(?<=\/|::)/).map((part) => [part, h("wbr")]);

/** The function of a frame, to stand after its place. */
const functionLabel = ({ place, name, fullName }) => place && h("small", { title: fullName }, breakable(name));

const frameCell = (frame) => h("div", { class: "frame" }, h("code", {}, breakable(lineName(frame))), functionLabel(frame));
