// Live memory as a stack of objects. uPlot gives the axes, the cursor and the zoom. The bands are
// painted a column of pixels at a time, so the cost follows the plot's size and not the run's.
// Names from the program reach the page only as text nodes, or as text on the canvas.

const threeDigits = (value) => value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
const count = (value) => Math.round(value).toLocaleString("en-US");

function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 5);
  const unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power];
  return `${power ? threeDigits(bytes / 1024 ** power) : Math.round(bytes)} ${unit}`;
}

function duration(seconds) {
  const [scale, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  return `${threeDigits(seconds * scale)} ${unit}`;
}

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

// Returns, for each band, the longest stretch of columns in which it keeps its place.
function paintBands(plot, data, calls) {
  const [left, top, width, height] = ["left", "top", "width", "height"].map((key) =>
    Math.round(plot.bbox[key]),
  );
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const { min, max } = plot.scales.y;
  const share = (bytes) => Math.max(0, Math.min((max - bytes) / (max - min), 1));
  const row = (bytes) => Math.round(share(bytes) * height);
  const below = new Float64Array(width);
  const stretches = data.bands.map((band) => {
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
  plot.ctx.putImageData(image, left, top);
  return stretches;
}

function writeLabels(plot, data, stretches) {
  const { ctx, bbox } = plot;
  const ratio = devicePixelRatio;
  Object.assign(ctx, { font: `${11 * ratio}px system-ui`, fillStyle: "#111418" });
  Object.assign(ctx, { textAlign: "left", textBaseline: "middle" });
  stretches.forEach(({ x, floor, ceiling, length }, index) => {
    const { name } = data.bands[index];
    if (floor - ceiling >= 12 * ratio && ctx.measureText(name).width + 8 * ratio < length)
      ctx.fillText(name, bbox.left + x + 4 * ratio, bbox.top + (floor + ceiling) / 2 + ratio);
  });
}

function markPeakAndBudget(plot, data, colour) {
  const { ctx, bbox } = plot;
  const ratio = devicePixelRatio;
  const x = plot.valToPos(data.peak[0] + 0.5, "x", true);
  const y = plot.valToPos(data.budget_bytes, "y", true);
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  Object.assign(ctx, { strokeStyle: colour("ink"), fillStyle: colour("ink"), lineWidth: ratio });
  ctx.setLineDash([4 * ratio, 3 * ratio]);
  ctx.beginPath();
  ctx.moveTo(x, bbox.top);
  ctx.lineTo(x, plot.valToPos(data.peak_bytes, "y", true));
  if (data.budget_bytes) {
    ctx.moveTo(bbox.left, y);
    ctx.lineTo(bbox.left + bbox.width, y);
  }
  ctx.stroke();
  const side = x < bbox.left + bbox.width / 2 ? 1 : -1;
  ctx.textAlign = side > 0 ? "left" : "right";
  ctx.fillText("peak", x + side * 4 * ratio, bbox.top + 7 * ratio);
  ctx.textAlign = "right";
  if (data.budget_bytes) ctx.fillText("budget", bbox.left + bbox.width - 4 * ratio, y - 8 * ratio);
}

function bandAt(data, call, bytes) {
  for (const band of data.bands) {
    const step = stepAt(band, call);
    if (step >= 0 && (bytes -= band.steps[step + 1]) < 0) return { band, step };
  }
  return null;
}

// The launches and the seconds of GPU work before a call.
function progressAt({ milestones }, call) {
  const at = Math.max(lastAtMost(milestones.length, (i) => milestones[i][0], call), 0);
  const [from, to] = [milestones[at], milestones[at + 1] ?? milestones[at]];
  const share = (call - from[0]) / (to[0] - from[0] || 1);
  return [1, 2].map((key) => from[key] + share * (to[key] - from[key]));
}

function lifetime(data, { steps }, step) {
  let [first, end] = [step, step];
  while (steps[first - 2]) first -= 3;
  while (steps[end + 1]) end += 3;
  const [from, to] = [steps[first], steps[end] ?? data.calls].map((call) => progressAt(data, call));
  const time = to[1] > from[1] ? `, ${duration(to[1] - from[1])} of GPU work` : "";
  const [before, until] = [count(from[0]), count(to[0])];
  const span = before === until ? `After launch ${before} only` : `Launches ${count(from[0] + 1)} to ${until}`;
  return `${span}${time}${end < steps.length ? "" : "; never freed"}`;
}

function element(name, text) {
  return Object.assign(document.createElement(name), { textContent: text });
}

function showTip(tip, plot, data, calls) {
  const { left, top } = plot.cursor;
  const call = calls[Math.floor(left * devicePixelRatio)];
  const found = call !== undefined && bandAt(data, call, plot.posToVal(top, "y"));
  tip.hidden = !found;
  if (!found) return;
  const { band, step } = found;
  const [bytes, unusedBytes] = band.steps.slice(step + 1, step + 3);
  const unused = unusedBytes === bytes ? ", long unused" : `, ${size(unusedBytes)} of it long unused`;
  tip.replaceChildren(
    element("b", band.name),
    element("div", `${size(bytes)}${band.group ? ` in ${band.group}` : ""}${unusedBytes ? unused : ""}`),
    element("div", lifetime(data, band, step)),
    ...(band.stack ? [element("pre", band.stack)] : []),
  );
  const fitsLeft = plot.over.getBoundingClientRect().left + left - 14 > tip.offsetWidth;
  const x = fitsLeft && left > plot.over.clientWidth / 2 ? left - 14 - tip.offsetWidth : left + 14;
  const room = innerHeight - plot.over.getBoundingClientRect().top - tip.offsetHeight - 4;
  tip.style.transform = `translate(${x}px, ${Math.min(top + 14, room)}px)`;
}

function drawTimeline(holder) {
  const data = JSON.parse(holder.dataset.stack);
  const totals = totalsOf(data.bands);
  const colour = (name) => getComputedStyle(holder).getPropertyValue(`--${name}`);
  const tip = Object.assign(element("div", ""), { className: "tip", hidden: true });
  const whole = { x: { min: 0, max: data.calls }, y: { min: 0, max: 1.06 * data.peak_bytes } };
  const axis = {
    stroke: () => colour("muted"),
    font: "11px system-ui",
    labelFont: "12px system-ui",
    grid: { show: false },
    ticks: { stroke: () => colour("rule"), size: 4 },
  };
  const label = "launches so far; a long one is wider";
  const powersOfTwo = Array.from({ length: 56 }, (_, power) => 2 ** power);
  const launchesAt = (_, ticks) => ticks.map((call) => count(progressAt(data, call)[0]));
  let calls = [];

  function draw(plot) {
    if (plot.bbox.width < 1) return;
    calls = callsOfColumns(totals, plot.scales.x.min, plot.scales.x.max, Math.round(plot.bbox.width));
    plot.ctx.save();
    writeLabels(plot, data, paintBands(plot, data, calls));
    markPeakAndBudget(plot, data, colour);
    plot.ctx.restore();
  }

  const extent = () => ({ width: holder.clientWidth, height: 305 });
  holder.replaceChildren();
  const plot = (holder.plot = new uPlot(
    {
      ...extent(),
      legend: { show: false },
      cursor: { drag: { x: true, y: true, uni: 30 }, points: { show: false }, y: false },
      scales: { x: { time: false }, y: { auto: false, ...whole.y } },
      series: [{}, { paths: () => null, points: { show: false } }],
      axes: [
        { ...axis, size: 24, labelSize: 18, space: 70, values: launchesAt, label },
        { ...axis, size: 64, incrs: powersOfTwo, values: (_, ticks) => ticks.map(size) },
      ],
      hooks: { draw: [draw], setCursor: [(plot) => showTip(tip, plot, data, calls)] },
    },
    [[0, data.calls], [0, data.peak_bytes]],
    holder,
  ));
  plot.over.append(tip);
  plot.over.addEventListener("dblclick", () => plot.setScale("y", whole.y));
  new ResizeObserver(() => plot.width === holder.clientWidth || plot.setSize(extent())).observe(holder);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw(false));
}

document.querySelectorAll("[data-stack]").forEach(drawTimeline);
