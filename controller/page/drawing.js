// SPDX-License-Identifier: GPL-2.0-or-later
// The fabric as rows of switches. Each half of a line shows what the switch at its end sends.

import { readBundles } from "./bundles.js";
import { count, lossText, percent, rate, svg } from "./elements.js";
import { STATE_PAINTS, byName, loadPaint, troublesOf } from "./fabric.js";

const TIERS = [["super-spine", "Super-spines"], ["spine", "Spines"], ["leaf", "Leaves"]];
const MARGIN = 84;
const ROW_GAP = 200;
const BOX_HEIGHT = 30;
const LETTER_WIDTH = 7.5;
// Past this many lines, only those that need a look are drawn.
const MAX_LINES = 300;
const BUSY = 0.75;
const MAX_LOAD_FIGURES = 24;
const FIGURE_HEIGHT = 14;
// How far along its half of a line a figure may stand.
const FIGURE_SPOTS = [0.55, 0.3, 0.8];

function layOut(switches, width) {
  const rows = TIERS.map(([tier, title]) => ({
    title,
    nodes: switches.filter((node) => node.tier === tier).sort(byName),
  })).filter((row) => row.nodes.length);
  const places = new Map();
  rows.forEach((row, level) => {
    const step = (width - MARGIN) / row.nodes.length;
    row.y = BOX_HEIGHT + level * ROW_GAP;
    row.nodes.forEach((node, index) => places.set(node, {
      x: MARGIN + (index + 0.5) * step,
      y: row.y,
      width: Math.min(0.86 * step, 120),
    }));
  });
  return { rows, places };
}

function describe(link, fabric) {
  const state = link.up
    ? `${rate(link.sent_bytes_per_s)} of ${rate(link.speed_bytes_per_s)}`
    : "down";
  const notes = troublesOf(link).map((note) => `, ${note}`).join("");
  return `${link.from.name} ${link.port}: ${state}, color ${fabric.color(link.color).name}${notes}`;
}

const hasTrouble = (bundle) => Boolean(bundle.down || bundle.drained || bundle.lossy);

function stateOf(bundle) {
  if (bundle.down === bundle.size) {
    return "down";
  }
  return bundle.lossy ? "lossy" : bundle.drained === bundle.size ? "drained" : "up";
}

// What one half says. What is wrong with the cables is said by the first alone.
function figureOf(bundle, end) {
  const { load, loss } = bundle.halves[end];
  const some = (number, word) => (number < bundle.size ? `${number} of ${bundle.size} ${word}` : word);
  const trouble = loss ? `${lossText(loss)} lost`
    : !end && bundle.down ? some(bundle.down, "down")
      : !end && bundle.drained && some(bundle.drained, "drained");
  const width = !end && bundle.size > 1 ? `×${bundle.size}` : "";
  const text = trouble || `${width} ${load >= 0.02 ? percent(load) : ""}`.trim();
  return { text, bad: Boolean(trouble), load };
}

function drawBundle(bundle, fabric, { places, view, thickness, traced }) {
  const points = bundle.ends.map((node, end) => {
    const { x, y } = places.get(node);
    const towards = Math.sign(places.get(bundle.ends[1 - end]).y - y) || 1;
    return { x: x + bundle.offset, y: y + towards * BOX_HEIGHT / 2 };
  });
  const sag = points[0].y === points[1].y ? 14 : 0;
  const middle = { x: (points[0].x + points[1].x) / 2, y: (points[0].y + points[1].y) / 2 + sag };
  const state = stateOf(bundle);
  return points.map((point, end) => {
    const { links, load } = bundle.halves[end];
    const loaded = STATE_PAINTS[state] || loadPaint(load);
    const line = svg("line", {
      x1: point.x, y1: point.y, x2: middle.x, y2: middle.y,
      class: traced(bundle) ? `${state} traced` : state,
      style: {
        stroke: view === "color" ? fabric.color(bundle.color).paint : loaded,
        strokeWidth: traced(bundle) ? 6 : (state === "up" ? thickness : 1) * (1.5 + 3 * Math.min(load, 1)),
      },
    }, svg("title", {}, links.map((link) => describe(link, fabric)).join("\n") || "not reported"));
    return { line, figure: { ...figureOf(bundle, end), point, middle } };
  });
}

// Troubles first, and then the busiest. One that finds no free spot is left out.
function drawFigures(figures) {
  const loads = figures.filter((figure) => figure.text && !figure.bad).sort((a, b) => b.load - a.load);
  const taken = [];
  const drawn = [];
  for (const figure of [...figures.filter((each) => each.bad), ...loads.slice(0, MAX_LOAD_FIGURES)]) {
    const { text, point, middle } = figure;
    const spot = FIGURE_SPOTS.map((part) => ({
      x: point.x + part * (middle.x - point.x),
      y: point.y + part * (middle.y - point.y),
      width: LETTER_WIDTH * (text.length + 1),
    })).find((each) => taken.every((other) => Math.abs(each.y - other.y) > FIGURE_HEIGHT
      || Math.abs(each.x - other.x) > (each.width + other.width) / 2));
    if (spot) {
      taken.push(spot);
      drawn.push(svg("text", { x: spot.x, y: spot.y, class: figure.bad ? "figure bad" : "figure" }, text));
    }
  }
  return drawn;
}

function drawSwitch(node, place, fabric, chosen) {
  const left = place.x - place.width / 2;
  const top = place.y - BOX_HEIGHT / 2;
  const letters = Math.floor((place.width - 6) / LETTER_WIDTH);
  const colors = [...new Set((node.links || []).map((link) => link.color))].filter(Boolean).sort();
  const troubled = fabric.troubled.has(node.name);
  const classes = { switch: true, tiny: letters < 1, unheard: !node.reports, troubled, chosen };
  const group = svg("g", {
    class: Object.keys(classes).filter((name) => classes[name]).join(" "),
    role: "button",
    tabindex: letters < 1 ? -1 : 0,
    "data-name": node.name,
  }, svg("title", {}, `${node.name}, ${node.router_id}${node.reports ? "" : ", not reporting"}`),
  svg("rect", { class: "box", x: left, y: top, width: place.width, height: BOX_HEIGHT, rx: 4 }));

  const stripe = 0.84 * place.width / colors.length;
  group.append(...colors.map((number, index) => svg("rect", {
    x: left + 0.08 * place.width + index * stripe, y: top + BOX_HEIGHT - 6, width: stripe, height: 3,
    style: { fill: fabric.color(number).paint },
  })));
  // Names mostly differ at the end.
  if (letters >= 3) {
    const text = node.name.length > letters ? `…${node.name.slice(1 - letters)}` : node.name;
    group.append(svg("text", { x: place.x, y: place.y - 2 }, text));
  }
  return group;
}

// hops are those of a trace, if there is one. Returns a note on what it shows.
export function draw(canvas, fabric, view, chosen, hops = []) {
  const { rows, places } = layOut(fabric.switches, canvas.clientWidth);
  const traced = (bundle) => bundle.halves.some((half) => half.links.some(
    (link) => hops.some((hop) => hop.switch === link.from.name && hop.out === link.port)));
  const stands = (bundle) => (hops.length ? traced(bundle) : !chosen || bundle.ends.includes(chosen));
  const needsLook = (bundle) => (hops.length || chosen ? stands(bundle) : hasTrouble(bundle) || bundle.load >= BUSY);
  const all = readBundles(fabric);
  const weight = (bundle) => 100 * stands(bundle) + 10 * hasTrouble(bundle) + bundle.load;
  const bundles = (all.length > MAX_LINES ? all.filter(needsLook) : all)
    .sort((a, b) => weight(a) - weight(b)).slice(-MAX_LINES);
  const thickness = bundles.length > 60 ? 0.4 : 1;
  const [faint, strong] = [false, true].map((wanted) => bundles
    .filter((bundle) => stands(bundle) === wanted)
    .flatMap((bundle) => drawBundle(bundle, fabric, { places, view, thickness, traced })));

  canvas.setAttribute("height", rows.length ? rows.at(-1).y + BOX_HEIGHT + 4 : 0);
  canvas.replaceChildren(
    svg("g", { class: "faint" }, ...faint.map((half) => half.line)),
    svg("g", {}, ...strong.map((half) => half.line)),
    svg("g", {}, ...drawFigures(strong.map((half) => half.figure))),
    ...rows.map((row) => svg("text", { class: "tier", x: 0, y: row.y }, row.title)),
    ...[...places].map(([node, place]) => drawSwitch(node, place, fabric, node === chosen)),
  );
  if (!rows.length) {
    return "No switch has reported yet.";
  }
  const cut = all.length > bundles.length
    ? `Of ${count(all.length)} lines, only ${count(bundles.length)} are drawn: those chosen, failed or busy. `
    : "";
  return `${cut}Each half of a line shows what the switch at that end sends, on the busiest of any parallel links. `
    + "Click a switch to see only its part.";
}
