// SPDX-License-Identifier: GPL-2.0-or-later
// The fabric as rows of switches. Each half of a line shows what the switch at its end sends.

import { count, percent, rate, svg } from "./elements.js";
import { byName, loadPaint } from "./fabric.js";

const TIERS = [["super-spine", "Super-spines"], ["spine", "Spines"], ["leaf", "Leaves"]];
const MARGIN = 84;
const ROW_GAP = 200;
const BOX_HEIGHT = 30;
const LETTER_WIDTH = 7.5;
const MAX_CABLES = 600;
const MAX_FIGURES = 24;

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

// Both directions of each cable. The nth link to a neighbour pairs with its nth link back.
function pairUp(switches, links) {
  const numbers = new Map(switches.map((node, index) => [node, index]));
  const bundles = new Map();
  const sorted = [...links].sort((a, b) => (a.port < b.port ? -1 : 1));
  for (const link of sorted.filter((each) => each.to)) {
    const ends = [link.from, link.to].sort((a, b) => numbers.get(a) - numbers.get(b));
    const key = ends.map((node) => numbers.get(node)).join();
    const bundle = bundles.get(key) || bundles.set(key, { ends, sides: [[], []] }).get(key);
    bundle.sides[ends.indexOf(link.from)].push(link);
  }
  return [...bundles.values()].flatMap(({ ends, sides }) => {
    const length = Math.max(sides[0].length, sides[1].length);
    return Array.from({ length }, (_, index) => {
      const halves = sides.map((side) => side[index]);
      const known = halves.filter(Boolean);
      return {
        ends,
        halves,
        offset: (index - (length - 1) / 2) * Math.min(7, 36 / length),
        up: known.every((link) => link.up),
        color: Math.max(...known.map((link) => link.color)),
        load: Math.max(...known.map((link) => link.load)),
      };
    });
  });
}

function describe(link, fabric) {
  const state = link.up
    ? `${rate(link.sent_bytes_per_s)} of ${rate(link.speed_bytes_per_s)}`
    : "down";
  return `${link.from.name} ${link.port}: ${state}, color ${fabric.color(link.color).name}`;
}

function drawCable(cable, fabric, { places, view, thickness }) {
  const points = cable.ends.map((node, end) => {
    const { x, y } = places.get(node);
    const towards = Math.sign(places.get(cable.ends[1 - end]).y - y) || 1;
    return { x: x + cable.offset, y: y + towards * BOX_HEIGHT / 2 };
  });
  const sag = points[0].y === points[1].y ? 14 : 0;
  const middle = { x: (points[0].x + points[1].x) / 2, y: (points[0].y + points[1].y) / 2 + sag };
  const halves = points.map((point, end) => {
    const link = cable.halves[end];
    const load = link ? link.load : 0;
    const loaded = cable.up ? loadPaint(load) : "var(--full)";
    const line = svg("line", {
      x1: point.x, y1: point.y, x2: middle.x, y2: middle.y,
      class: cable.up ? "up" : "down",
      style: {
        stroke: view === "color" ? fabric.color(cable.color).paint : loaded,
        strokeWidth: thickness * (1.5 + 3 * Math.min(load, 1)),
      },
    }, svg("title", {}, link ? describe(link, fabric) : "not reported"));
    const figure = cable.up && load >= 0.02 && svg("text", {
      x: point.x + 0.55 * (middle.x - point.x),
      y: point.y + 0.55 * (middle.y - point.y),
      class: "figure",
    }, percent(load));
    return { line, figure, load };
  });
  return halves;
}

function drawSwitch(node, place, fabric, chosen) {
  const left = place.x - place.width / 2;
  const top = place.y - BOX_HEIGHT / 2;
  const letters = Math.floor((place.width - 6) / LETTER_WIDTH);
  const colors = [...new Set((node.links || []).map((link) => link.color))].filter(Boolean).sort();
  const classes = { switch: true, tiny: letters < 1, unheard: !node.reports, chosen };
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

// Returns a note on what it shows.
export function draw(canvas, fabric, view, chosen) {
  const width = canvas.clientWidth;
  const { rows, places } = layOut(fabric.switches, width);
  const touches = (cable) => !chosen || cable.ends.includes(chosen);
  const all = pairUp(fabric.switches, fabric.links);
  const weight = (cable) => 100 * touches(cable) + 10 * !cable.up + cable.load;
  const cables = all.sort((a, b) => weight(a) - weight(b)).slice(-MAX_CABLES);
  const thickness = cables.length > 100 ? 0.4 : 1;
  const [faint, strong] = [false, true].map((wanted) => cables
    .filter((cable) => touches(cable) === wanted)
    .flatMap((cable) => drawCable(cable, fabric, { places, view, thickness })));
  const figures = strong.map((half) => half.figure).filter(Boolean);

  canvas.setAttribute("height", rows.length ? rows.at(-1).y + BOX_HEIGHT + 4 : 0);
  canvas.replaceChildren(
    svg("g", { class: "faint" }, ...faint.map((half) => half.line)),
    svg("g", {}, ...strong.map((half) => half.line)),
    svg("g", {}, ...(figures.length <= MAX_FIGURES ? figures : [])),
    ...rows.map((row) => svg("text", { class: "tier", x: 0, y: row.y }, row.title)),
    ...[...places].map(([node, place]) => drawSwitch(node, place, fabric, node === chosen)),
  );
  if (!rows.length) {
    return "No switch has reported yet.";
  }
  const cut = all.length > cables.length
    ? `The ${MAX_CABLES} busiest or failed of ${count(all.length)} links are drawn. `
    : "";
  return `${cut}Each half of a line shows what the switch at that end sends. Click a switch to see only its part.`;
}
