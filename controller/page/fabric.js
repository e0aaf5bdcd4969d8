// SPDX-License-Identifier: GPL-2.0-or-later
// What the drawing and the tables share: colours, link loads and how each is painted.

import { lossText } from "./elements.js";

export const STATE_PAINTS = { down: "var(--full)", lossy: "var(--lossy)", drained: "var(--quiet)" };

export const LOAD_BANDS = [
  { from: 0, paint: "var(--idle)", text: "idle" },
  { from: 0.02, paint: "var(--light)", text: "under 40%" },
  { from: 0.4, paint: "var(--busy)", text: "40-75%" },
  { from: 0.75, paint: "var(--high)", text: "75-90%" },
  { from: 0.9, paint: "var(--full)", text: "over 90%" },
];

const PAINTS = ["#7b5cd6", "#12a09a", "#d9622b", "#3d8bd4", "#c9479a", "#7c9a1d", "#a87438"];
// A colour that is named after one is painted in it.
const NAMED_PAINTS = new Map([
  ["black", "var(--ink)"], ["gray", "#8d98a8"], ["grey", "#8d98a8"], ["red", "#d9434b"],
  ["green", "#2b9c5b"], ["blue", "#2f74d8"], ["orange", "#e8830c"], ["purple", "#8a52cc"],
]);

export function loadPaint(load) {
  return LOAD_BANDS.findLast((band) => load >= band.from).paint;
}

export function troublesOf(link) {
  return [
    link.loss_ppm && `loses ${lossText(link.loss_ppm / 1e6)}`,
    link.flapping && "flapping",
    link.drained && "drained",
  ].filter(Boolean);
}

export function byName(a, b) {
  return a.name.localeCompare(b.name, "en", { numeric: true });
}

function readColors(switches) {
  const colors = new Map();
  const find = (number) => colors.get(number) || colors.set(number, { number }).get(number);
  for (const node of switches.filter((each) => each.reports)) {
    for (const { number, name, exclusive } of node.colors) {
      const color = find(number);
      color.name = color.name || name;
      color.exclusive = color.exclusive || exclusive;
    }
    node.links.filter((link) => link.color).forEach((link) => find(link.color));
  }
  const sorted = [...colors.values()].sort((a, b) => a.number - b.number);
  sorted.forEach((color, index) => {
    color.name = color.name || String(color.number);
    color.paint = NAMED_PAINTS.get(color.name) || PAINTS[index % PAINTS.length];
  });
  return new Map(sorted.map((color) => [color.number, color]));
}

// One for each port, so for each direction of a cable.
function readLinks(switches) {
  return switches.flatMap((from) => (from.links || []).map((link) => ({
    ...link,
    from,
    to: switches[link.neighbor],
    faulty: !link.up || troublesOf(link).length > 0,
    load: link.up && link.speed_bytes_per_s ? link.sent_bytes_per_s / link.speed_bytes_per_s : 0,
  })));
}

export function readFabric(state) {
  const colors = readColors(state.switches);
  return {
    switches: state.switches,
    colors,
    troubled: new Set(state.findings.filter((each) => each.severity === "problem").map((each) => each.switch)),
    links: readLinks(state.switches).sort((a, b) => b.faulty - a.faulty || b.load - a.load),
    color: (number) => colors.get(number) || { name: String(number || "none"), paint: "var(--idle)" },
  };
}
