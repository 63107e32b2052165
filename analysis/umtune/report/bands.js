// Paints live memory as a stack of bands, a column of pixels at a time. So the cost follows the
// plot's size, and not the run's.

// The last of `length` rising values that is at most `limit`; -1 if there is none.
function lastAtMost(length, valueAt, limit) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (valueAt(middle) <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

// A band's steps are triples: a call, the bytes from then on, and how many of them are unused.
const stepAt = (band, call) => 3 * lastAtMost(band.steps.length / 3, (i) => band.steps[3 * i], call);

function totalsOf(bands) {
  const gains = new Map();
  for (const { steps } of bands)
    for (let i = 0; i < steps.length; i += 3)
      gains.set(steps[i], (gains.get(steps[i]) ?? 0) + steps[i + 1] - (steps[i - 2] ?? 0));
  const calls = Float64Array.from(gains.keys()).sort();
  let sum = 0;
  return { calls, bytes: calls.map((call) => (sum += gains.get(call))) };
}

// Each column shows the fullest moment that it spans, so that no peak falls between two.
function callsOfColumns(totals, min, max, width) {
  let next = lastAtMost(totals.calls.length, (i) => totals.calls[i], min) + 1;
  return Array.from({ length: width }, (_, column) => {
    const [begin, end] = [column, column + 1].map((x) => min + (x * (max - min)) / width);
    let [best, most] = [Math.floor(begin), totals.bytes[next - 1] ?? 0];
    for (; totals.calls[next] < end; next++)
      if (totals.bytes[next] > most) [best, most] = [totals.calls[next], totals.bytes[next]];
    return best;
  });
}

function pixelOf(colour, whiteness) {
  const [r, g, b] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  const mix = (value) => Math.round(value + (255 - value) * whiteness);
  return (255 << 24) | (mix(b) << 16) | (mix(g) << 8) | mix(r);
}

function bandAt(data, call, bytes) {
  for (const band of data.bands) {
    const step = stepAt(band, call);
    if (step >= 0 && (bytes -= band.steps[step + 1]) < 0) return { band, step };
  }
  return null;
}

// `min` and `max` are the bytes at the bottom and the top. Also gives, for each band, the longest
// stretch of columns in which it keeps its place.
function paintBands(bands, calls, height, { min, max }) {
  const width = calls.length;
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const share = (bytes) => Math.max(0, Math.min((max - bytes) / (max - min), 1));
  const row = (bytes) => Math.round(share(bytes) * height);
  const below = new Float64Array(width);
  const stretches = bands.map((band) => {
    const [solid, pale] = [pixelOf(band.colour, 0), pixelOf(band.colour, 0.75)];
    let step = stepAt(band, calls[0]);
    let [stretch, longest] = [{}, { length: 0 }];
    for (let x = 0; x < width; x++) {
      while (band.steps[step + 3] <= calls[x]) step += 3;
      if (step < 0 || !band.steps[step + 1]) continue;
      const [floor, unused] = [row(below[x]), row(below[x] + band.steps[step + 2])];
      const ceiling = row((below[x] += band.steps[step + 1]));
      for (let y = ceiling; y < floor; y++) {
        const isEdge = y === ceiling && floor - ceiling > 3;
        pixels[y * width + x] = isEdge || (y >= unused && (x + y) % 8 > 1) ? pale : solid;
      }
      if (stretch.floor !== floor || stretch.ceiling !== ceiling || stretch.x + stretch.length !== x)
        stretch = { x, floor, ceiling, length: 0 };
      if (++stretch.length > longest.length) longest = stretch;
    }
    return longest;
  });
  return { image, stretches };
}
