// Cuts a rectangle into tiles whose areas are given amounts.

/**
 * Gives each of `items`, which come largest first and have an `amount` above zero, a part of the rectangle.
 * Tiles are laid in strips across the shorter side. A strip takes tiles for as long as that makes them squarer.
 */
function tiles(items, { left, top, width, height }) {
  if (!items.length) return [];
  const whole = sum(items.map(({ amount }) => amount));
  const isWide = width > height;
  const [along, across] = isWide ? [width, height] : [height, width];
  const amountOf = (length) => sum(items.slice(0, length).map(({ amount }) => amount));
  function worstShape(length) {
    const thickness = (along * amountOf(length)) / whole;
    const side = ({ amount }) => (across * amount) / amountOf(length);
    return Math.max(side(items[0]) / thickness, thickness / side(items[length - 1]));
  }
  let length = 1;
  while (length < items.length && worstShape(length + 1) <= worstShape(length)) length++;

  const thickness = (along * amountOf(length)) / whole;
  let offset = 0;
  const strip = items.slice(0, length).map((item) => {
    const [start, side] = [offset, (across * item.amount) / amountOf(length)];
    offset += side;
    const box = isWide ? { left, top: top + start, width: thickness, height: side } : { left: left + start, top, width: side, height: thickness };
    return { ...item, box };
  });
  const rest = isWide ? { left: left + thickness, top, width: width - thickness, height } : { left, top: top + thickness, width, height: height - thickness };
  return [...strip, ...tiles(items.slice(length), rest)];
}
