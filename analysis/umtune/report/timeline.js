// The timeline of live memory. Chart.js gives the layout, the scales and the axes, and bands.js
// what lies between them. Names from the program reach the page only as text nodes, or as text on
// the canvas.

const LEAST_DRAG = 8; // pixels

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

// The launches and the seconds of GPU work before a call.
function progressAt({ milestones }, call) {
  const at = Math.max(lastAtMost(milestones.length, (i) => milestones[i][0], call), 0);
  const [from, to] = [milestones[at], milestones[at + 1] ?? milestones[at]];
  const share = (call - from[0]) / (to[0] - from[0] || 1);
  return [1, 2].map((key) => from[key] + share * (to[key] - from[key]));
}

function launchSpan(before, last) {
  if (last > before + 1) return `Launches ${count(before + 1)} to ${count(last)}`;
  if (last > before) return `Launch ${count(last)}`;
  return last ? `After launch ${count(last)} only` : "Before any launch";
}

function lifetime(data, { steps }, step) {
  let [first, end] = [step, step];
  while (steps[first - 2]) first -= 3;
  while (steps[end + 1]) end += 3;
  const [from, to] = [steps[first], steps[end] ?? data.calls].map((call) => progressAt(data, call));
  const time = to[1] > from[1] ? `, ${duration(to[1] - from[1])} of GPU work` : "";
  const span = launchSpan(Math.round(from[0]), Math.round(to[0]));
  return `${span}${time}${end < steps.length ? "" : "; never freed"}`;
}

function element(name, textContent, className = "") {
  return Object.assign(document.createElement(name), { textContent, className });
}

// Returns the call that each column of pixels shows.
function drawBands(chart, data, totals) {
  const { ctx, chartArea, scales, currentDevicePixelRatio: ratio } = chart;
  const [left, top, width, height] = ["left", "top", "width", "height"].map((key) =>
    Math.round(chartArea[key] * ratio),
  );
  if (!(width > 0 && height > 0)) return [];
  const calls = callsOfColumns(totals, scales.x.min, scales.x.max, width);
  const { image, stretches } = paintBands(data.bands, calls, height, scales.y);
  ctx.putImageData(image, left, top);
  Object.assign(ctx, { fillStyle: "#111418", textAlign: "left" });
  stretches.forEach(({ x, floor, ceiling, length }, index) => {
    const { name } = data.bands[index];
    if (floor - ceiling >= 12 * ratio && ctx.measureText(name).width + 8 < length / ratio)
      ctx.fillText(name, (left + x) / ratio + 4, (top + (floor + ceiling) / 2) / ratio + 1);
  });
  return calls;
}

function markPeakAndBudget({ ctx, chartArea, scales }, data, colour) {
  const { left, top, right, width, height } = chartArea;
  const x = scales.x.getPixelForValue(data.peak_call + 0.5);
  const y = scales.y.getPixelForValue(data.budget_bytes);
  ctx.beginPath();
  ctx.rect(left, top, width, height);
  ctx.clip();
  Object.assign(ctx, { strokeStyle: colour("ink"), fillStyle: colour("ink"), lineWidth: 1 });
  ctx.setLineDash([4, 3]);
  ctx.beginPath();
  ctx.moveTo(x, top);
  ctx.lineTo(x, scales.y.getPixelForValue(data.peak_bytes));
  if (data.budget_bytes) {
    ctx.moveTo(left, y);
    ctx.lineTo(right, y);
  }
  ctx.stroke();

  // The outline keeps a word readable on any band.
  function write(word, x, y, textAlign) {
    Object.assign(ctx, { textAlign, strokeStyle: colour("card"), lineWidth: 3, lineJoin: "round" });
    ctx.setLineDash([]);
    ctx.strokeText(word, x, y);
    ctx.fillText(word, x, y);
  }
  if (x < left + width / 2) write("peak", x + 4, top + 7, "left");
  else write("peak", x - 4, top + 7, "right");
  if (data.budget_bytes) write("budget", right - 4, y - 8, "right");
}

function describe(data, { band, step }) {
  const [bytes, unusedBytes] = band.steps.slice(step + 1, step + 3);
  const unused = unusedBytes === bytes ? ", long unused" : `, ${size(unusedBytes)} of it long unused`;
  return [
    element("b", band.name),
    element("div", `${size(bytes)}${band.group ? ` in ${band.group}` : ""}${unusedBytes ? unused : ""}`),
    element("div", lifetime(data, band, step)),
    ...(band.stack ? [element("pre", band.stack)] : []),
  ];
}

// Beside the pointer, and inside the window.
function placeTip(tip, { clientX, clientY }) {
  const { clientWidth, clientHeight } = document.documentElement;
  const fitsRight = clientX + 14 + tip.offsetWidth < clientWidth;
  tip.style.left = `${fitsRight ? clientX + 14 : Math.max(clientX - 14 - tip.offsetWidth, 0)}px`;
  tip.style.top = `${Math.min(clientY + 14, clientHeight - tip.offsetHeight - 4)}px`;
}

// Calls `zoom` with the shares of each axis that a drag spans: all of it, if the drag went along
// the other.
function onDrag(area, zoom) {
  const box = area.appendChild(element("div", "", "selection"));
  let start = null;
  function spans(event) {
    const along = (from, to, length) =>
      Math.abs(to - from) < LEAST_DRAG
        ? null
        : [Math.max(Math.min(from, to) / length, 0), Math.min(Math.max(from, to) / length, 1)];
    const x = along(start.x, event.offsetX, area.clientWidth);
    const y = along(start.y, event.offsetY, area.clientHeight);
    return x || y ? { x: x ?? [0, 1], y: y ?? [0, 1] } : null;
  }
  function show(found) {
    box.hidden = !found;
    if (!found) return;
    const sides = [found.y[0], 1 - found.x[1], 1 - found.y[1], found.x[0]];
    box.style.inset = sides.map((share) => `${100 * share}%`).join(" ");
  }
  area.onpointerdown = (event) => {
    if (event.button) return;
    start = { x: event.offsetX, y: event.offsetY };
    area.setPointerCapture(event.pointerId);
  };
  area.onpointermove = (event) => show(start && spans(event));
  area.onpointerup = (event) => start && spans(event) && zoom(spans(event));
  area.onlostpointercapture = () => show((start = null));
  show(null);
}

// Powers of two, so that each label is a round size.
function sizeTicks({ min, max }) {
  const step = 2 ** Math.max(Math.ceil(Math.log2((max - min) / 6)), 0);
  const first = Math.ceil(min / step);
  const length = Math.floor(max / step) - first + 1;
  return Array.from({ length }, (_, i) => ({ value: (first + i) * step }));
}

function axes(data, colour) {
  const axis = (ticks) => ({
    ticks: { color: () => colour("muted"), font: { size: 11 }, maxRotation: 0, ...ticks },
    grid: { drawOnChartArea: false, drawBorder: false, tickLength: 4, color: () => colour("rule") },
  });
  const before = (call) => count(Math.floor(progressAt(data, call)[0]));
  const launches = (call, i, ticks) => (i && before(ticks[i - 1].value) === before(call) ? null : before(call));
  const text = "launches so far; a long one is wider";
  return {
    x: {
      ...axis({ callback: launches, maxTicksLimit: 7, includeBounds: false }),
      title: { display: true, text, color: () => colour("muted"), padding: 0 },
    },
    y: {
      ...axis({ callback: size, autoSkip: false }),
      afterBuildTicks: (scale) => (scale.ticks = sizeTicks(scale)),
      afterFit: (scale) => (scale.width = 64),
    },
  };
}

function drawTimeline(holder) {
  const data = JSON.parse(holder.dataset.stack);
  const totals = totalsOf(data.bands);
  const colour = (name) => getComputedStyle(holder).getPropertyValue(`--${name}`).trim();
  const [canvas, area, tip] = [element("canvas"), element("div", "", "area"), element("div", "", "tip")];
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", holder.firstChild.getAttribute("aria-label"));
  tip.hidden = true;
  holder.replaceChildren(canvas, area, tip);
  holder.style.height = "305px";
  let calls = [];

  function afterDraw(chart) {
    for (const key of ["left", "top", "width", "height"]) area.style[key] = `${chart.chartArea[key]}px`;
    chart.ctx.save();
    Object.assign(chart.ctx, { font: "11px system-ui", textBaseline: "middle" });
    calls = drawBands(chart, data, totals);
    markPeakAndBudget(chart, data, colour);
    chart.ctx.restore();
  }

  const whole = { x: { min: 0, max: data.calls }, y: { min: 0, max: 1.06 * data.peak_bytes } };
  const { x, y } = axes(data, colour);
  const chart = new Chart(canvas, {
    type: "scatter",
    options: {
      animation: false,
      maintainAspectRatio: false,
      events: [],
      plugins: { legend: { display: false } },
      scales: { x: { ...x, ...whole.x }, y: { ...y, ...whole.y } },
    },
    plugins: [{ id: "bands", afterDraw }],
  });

  function view(ranges) {
    for (const name of ["x", "y"]) Object.assign(chart.options.scales[name], ranges[name]);
    tip.hidden = true;
    chart.update();
  }

  // Nothing is smaller than a call, or a byte.
  function part({ min, max }, from, to) {
    const low = min + from * (max - min);
    return { min: low, max: Math.max(min + to * (max - min), low + 1) };
  }

  onDrag(area, ({ x, y }) =>
    view({ x: part(chart.scales.x, ...x), y: part(chart.scales.y, 1 - y[1], 1 - y[0]) }),
  );
  area.ondblclick = () => view(whole);
  area.onmouseleave = () => (tip.hidden = true);
  area.onmousemove = (event) => {
    const call = calls[Math.floor(event.offsetX * chart.currentDevicePixelRatio)];
    const bytes = chart.scales.y.getValueForPixel(chart.chartArea.top + event.offsetY);
    const found = call !== undefined && !event.buttons && bandAt(data, call, bytes);
    tip.hidden = !found;
    if (!found) return;
    tip.replaceChildren(...describe(data, found));
    placeTip(tip, event);
  };
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => chart.update());
}

Chart.defaults.font.family = "system-ui";
document.querySelectorAll("[data-stack]").forEach(drawTimeline);
