// SPDX-License-Identifier: GPL-2.0-or-later

import { draw } from "./drawing.js";
import { age, count, html, percent, swatch } from "./elements.js";
import { LOAD_BANDS, STATE_PAINTS, readFabric } from "./fabric.js";
import { fillTables, fillTrace } from "./tables.js";
import { watchTraceForm } from "./trace.js";

const REFRESH_MS = 1000;
const TIMEOUT_MS = 5000;
const MAX_ALERTS = 6;

const part = (id) => document.getElementById(id);
let state = null;
let trace = null;
let trouble = "";

function showAlerts() {
  const alerts = trouble ? [trouble] : [];
  if (state && !state.controller.connected) {
    alerts.push(`NATS: ${state.controller.nats}`);
  }
  for (const each of state ? state.absent : []) {
    alerts.push(`${each.name} ${each.why} (last heard ${age(each.age_ms)} ago)`);
  }
  for (const each of state ? state.switches.filter((one) => one.duplicate_router_id) : []) {
    alerts.push(`${each.name} has the same router ID as another switch, ${each.router_id}`);
  }
  if (alerts.length > MAX_ALERTS) {
    alerts.splice(MAX_ALERTS, Infinity, `and ${count(alerts.length - MAX_ALERTS)} more`);
  }
  part("alerts").replaceChildren(...alerts.map((text) => html("li", {}, text)));
  document.querySelector("main").classList.toggle("outdated", Boolean(trouble));
}

function showController({ controller, messages }) {
  const dropped = Object.entries(messages.reports).filter(([why, n]) => why !== "accepted" && n);
  part("name").textContent = controller.name;
  part("role").textContent = controller.role;
  part("role").classList.toggle("active", controller.role === "active");
  part("peers").textContent = controller.peers.map((peer) => `${peer.name}: ${peer.role}`).join(", ");
  part("messages").textContent = [
    `Weft ${controller.version}`,
    `${count(messages.reports.accepted)} reports accepted`,
    ...dropped.map(([why, n]) => `${count(n)} ${why}`),
    `${count(messages.leases_sent)} leases sent`,
    `last plan ${(controller.last_plan_us / 1000).toFixed(1)} ms`,
  ].join(" · ");
}

function showTiles({ totals, problems, warnings }, { switches, links }) {
  const unheard = switches.filter((node) => !node.reports).length;
  const faults = [
    ["down", (link) => !link.up], ["lossy", (link) => link.loss_ppm],
    ["flapping", (link) => link.flapping], ["drained", (link) => link.drained],
  ].map(([word, test]) => [word, links.filter(test).length]).filter(([, n]) => n)
    .map(([word, n]) => `${count(n)} ${word}`).join(", ");
  const busiest = links.reduce((most, link) => (link.load > most.load ? link : most), links[0]);
  const tiles = [
    ["Problems", count(problems), `Warnings: ${count(warnings)}`],
    ["Switches", count(switches.length), unheard ? `${count(unheard)} not reporting` : "all reporting", unheard],
    ["Fabric ports", count(links.length), faults || "all up", faults],
    ["Busiest link", percent(busiest ? busiest.load : 0), busiest ? `${busiest.from.name} ${busiest.port}` : "none"],
    ["Tenants", count(totals.tenants), `${count(totals.placed_tenants)} placed by the controller`],
    ["Large flows", count(totals.flows), `${count(totals.crowded_flows)} sharing a full link`, totals.crowded_flows],
  ];
  part("tiles").replaceChildren(...tiles.map(([title, figure, detail, bad]) => html("div", {},
    html("dt", { class: "quiet" }, title),
    html("dd", { class: "figure" }, figure),
    html("dd", { class: bad ? "bad" : "quiet" }, detail))));
}

function showLegend(fabric, view) {
  const entries = view === "load"
    ? [...LOAD_BANDS.map((band) => swatch(band.paint, band.text)),
      swatch(STATE_PAINTS.lossy, "lossy"), swatch(STATE_PAINTS.drained, "drained (dotted)")]
    : [...fabric.colors.values()].map(
      (color) => swatch(color.paint, color.exclusive ? `${color.name} (exclusive)` : color.name));
  part("legend").replaceChildren(...entries.map((entry) => html("li", {}, entry)));
}

function show() {
  showAlerts();
  if (!state) {
    return;
  }
  const fabric = readFabric(state);
  const view = document.querySelector("#view :checked").value;
  const chosen = fabric.switches.find((node) => node.name === part("filter").value);
  const focused = document.activeElement.dataset.name;

  showController(state);
  showTiles(state, fabric);
  showLegend(fabric, view);
  part("fabric-note").textContent = draw(part("fabric"), fabric, view, chosen, (trace && trace.hops) || []);
  fillTables(state, fabric, chosen);
  [...part("fabric").querySelectorAll(".switch")]
    .filter((node) => node.dataset.name === focused)
    .forEach((node) => node.focus({ preventScroll: true }));
  if (document.activeElement !== part("filter")) {
    part("names").replaceChildren(...fabric.switches.map((node) => html("option", { value: node.name })));
  }
}

function choose(event) {
  const box = event.target.closest(".switch");
  const name = box && box.dataset.name;
  part("filter").value = name && name !== part("filter").value ? name : "";
  show();
}

async function refresh() {
  try {
    // With a password in the page's own address, a relative one would be refused.
    const address = new URL("state.json", location.origin + location.pathname);
    const reply = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    state = await reply.json();
    trouble = "";
  } catch {
    trouble = "The controller does not answer. What is shown is out of date.";
  }
  setTimeout(refresh, REFRESH_MS);
  show();
}

// Not "click": the drawing may be replaced between the press and the release.
part("fabric").addEventListener("pointerdown", choose);
part("fabric").addEventListener("keydown", (event) => event.key === "Enter" && choose(event));
part("filter").addEventListener("input", show);
part("view").addEventListener("change", show);
watchTraceForm(part("packet"), (result) => {
  trace = result;
  fillTrace(trace);
  show();
});
window.addEventListener("resize", show);
refresh();
