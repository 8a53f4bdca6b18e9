// Bytes by the name of the thread that asked for them.

function threadsView() {
  const figures = FIGURES.filter(({ key }) => key in report.threads[0]);
  const draw = () => partsTable("threads", "thread", report.threads.map((thread) => [thread.name, thread[chosenFigure(figures).key]]));
  const about = () => `${chosenFigure(figures).meaning} They are estimated from samples. Threads whose names differ only in a number are one row.`;
  return [figureSwitch(figures), panel({ id: "threads", title: "Threads", about }, redrawn(draw))];
}
