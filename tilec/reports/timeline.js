// Draws one core's timeline. Names reach the page only through fillText and textContent.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const canvas = document.getElementById("timeline");
const choice = document.querySelector("select");
const [LABELS, AXIS, ROW] = [130, 22, 26];
let view = { start: 0, span: data.cycles };

const rows = () => data.groups[choice.value];
const scale = () => (canvas.clientWidth - LABELS) / view.span;
const xOf = (cycle) => Math.min(Math.max(LABELS + (cycle - view.start) * scale(), LABELS), canvas.clientWidth);
const cycleAt = (x) => view.start + (x - LABELS) / scale();
const spelt = (number) => Math.round(number).toLocaleString("en");

function draw() {
  const style = getComputedStyle(canvas);
  const colours = {};
  for (const name of ["text", "quiet", "rule", "busy", "stalled", "extrapolated", "level"]) {
    colours[name] = style.getPropertyValue(`--${name}`);
  }
  const height = AXIS + rows().length * ROW;
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  drawAxis(pen, colours, height);
  rows().forEach((row, index) => {
    const top = AXIS + index * ROW;
    pen.fillStyle = colours.text;
    pen.fillText(row.name, 0, top + 16, LABELS - 8);
    (row.slices ? drawSlices : drawLevels)(pen, colours, row, top);
  });
}

function drawAxis(pen, colours, height) {
  const least = 110 / scale();
  const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(least))).find((n) => n >= least);
  for (let at = Math.ceil(view.start / step) * step; at < view.start + view.span; at += step) {
    pen.fillStyle = colours.rule;
    pen.fillRect(xOf(at), 4, 1, height);
    pen.fillStyle = colours.quiet;
    const label = spelt(at), left = xOf(at) + 4;
    if (left + pen.measureText(label).width <= pen.canvas.clientWidth) pen.fillText(label, left, 14);
  }
}

function drawSlices(pen, colours, row, top) {
  for (const [start, cycles, kind] of row.slices) {
    const [name, activity] = data.kinds[kind];
    const left = xOf(start);
    const width = xOf(start + cycles) - left;
    if (width <= 0) continue;
    pen.fillStyle = colours[activity];
    pen.fillRect(left, top + 2, width > 4 ? width - 0.5 : width, ROW - 4);
    if (width > 30 && pen.measureText(name).width < width - 8) {
      pen.fillStyle = activity === "busy" ? "white" : colours.text;
      pen.fillText(name, left + 4, top + 17);
    }
  }
}

function drawLevels(pen, colours, row, top) {
  const most = row.samples.reduce((most, [, level]) => Math.max(most, level), 1);
  pen.fillStyle = colours.level;
  row.samples.forEach(([cycle, level], index) => {
    const height = ((ROW - 4) * level) / most;
    const until = row.samples[index + 1]?.[0] ?? data.cycles;
    pen.fillRect(xOf(cycle), top + ROW - 2 - height, xOf(until) - xOf(cycle), height);
  });
}

function describe(x, y) {
  const row = rows()[Math.floor((y - AXIS) / ROW)];
  const cycle = cycleAt(x);
  if (!row || x < LABELS) return "\xa0";
  const where = `cycle ${spelt(cycle)}, ${row.name}:`;
  if (row.samples) return `${where} ${row.samples.findLast(([at]) => at <= cycle)?.[1] ?? 0} pages`;
  const slice = row.slices.find(([start, cycles]) => start <= cycle && cycle < start + cycles);
  if (!slice) return `${where} idle`;
  const [name, , source] = data.kinds[slice[2]];
  return `${where} ${name}, ${spelt(slice[1])} cycles${source && ` (${source})`}`;
}

function show(start, span) {
  view = { start: Math.min(Math.max(start, 0), data.cycles - span), span };
  draw();
}

function choose(group) {
  if (Object.hasOwn(data.groups, group)) choice.value = group;
  for (const core of document.querySelectorAll(".core")) {
    core.classList.toggle("chosen", core.dataset.group === choice.value);
  }
  draw();
}

canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const fixed = cycleAt(Math.max(event.offsetX, LABELS));
  const span = Math.min(Math.max(view.span * 1.004 ** event.deltaY, 50), data.cycles);
  show(fixed - ((fixed - view.start) * span) / view.span, span);
});
canvas.addEventListener("pointermove", (event) => {
  if (event.buttons) show(view.start - event.movementX / scale(), view.span);
  document.getElementById("pointed").textContent = describe(event.offsetX, event.offsetY);
});
canvas.addEventListener("dblclick", () => show(0, data.cycles));
choice.addEventListener("change", () => choose(choice.value));
addEventListener("click", (event) => {
  const core = event.target.closest(".core");
  if (core) choose(core.dataset.group);
});
addEventListener("resize", draw);
addEventListener("DOMContentLoaded", () => choose(choice.value));
