// SPDX-License-Identifier: GPL-2.0-or-later

import { age, count, html, percent, rate, swatch } from "./elements.js";
import { loadPaint } from "./fabric.js";

const MAX_ROWS = 100;

// A column is a title, a function from a row to its cell, and perhaps a class.
function fill(id, columns, rows, whenEmpty, total = rows.length) {
  const section = document.getElementById(id);
  const box = section.querySelector(".rows") || section.appendChild(html("div", { class: "rows" }));
  const shown = rows.slice(0, MAX_ROWS);
  const line = (tag, content) => html("tr", {}, ...columns.map(
    (column) => html(tag, { class: column[2] || "" }, content(column)),
  ));
  const table = html("table", {},
    html("thead", {}, line("th", (column) => column[0])),
    html("tbody", {}, ...shown.map((row) => line("td", (column) => column[1](row)))));
  const rest = total > shown.length ? `and ${count(total - shown.length)} more` : "";

  box.replaceChildren(...(rows.length ? [table] : []),
    html("p", { class: "quiet" }, rows.length ? rest : whenEmpty));
}

function loadBar(link) {
  if (!link.up) {
    return html("span", { class: "bad" }, "down");
  }
  const style = { width: percent(Math.min(link.load, 1)), background: loadPaint(link.load) };
  return html("span", {}, html("span", { class: "bar" }, html("span", { style })), percent(link.load));
}

export function fillTables(state, fabric, chosen) {
  const only = (rows) => rows.filter((row) => !chosen || row.switch === chosen.name);
  const total = (number) => (chosen ? undefined : number);
  const color = (number) => swatch(fabric.color(number).paint, fabric.color(number).name);

  fill("tenants", [
    ["Switch", (row) => row.switch],
    ["Class", (row) => (row.tenant ? `${row.class} of ${row.tenant}` : row.class)],
    ["Matches", (row) => row.match || "everything"],
    ["Color", (row) => color(row.color)],
    ["Traffic", (row) => rate(row.bytes_per_s), "number"],
    ["Placed by", (row) => row.placed_by],
    ["Why", (row) => row.why],
  ], only(state.tenants), "No classes are configured.", total(state.totals.tenants));

  fill("moves", [
    ["Ago", (row) => age(row.age_ms), "number"],
    ["Switch", (row) => row.switch],
    ["What", (row) => row.what],
    ["From", (row) => row.from],
    ["To", (row) => row.to],
    ["Why", (row) => row.why],
  ], only(state.moves).sort((a, b) => a.age_ms - b.age_ms), "Nothing has had to move.");

  fill("flows", [
    ["Switch", (row) => row.switch],
    ["Flow", (row) => row.flow],
    ["Port", (row) => html("span", { class: row.crowded ? "bad" : "" },
      row.port, row.crowded ? " (full)" : "")],
    ["Traffic", (row) => rate(row.bytes_per_s), "number"],
    ["Placed by", (row) => html("span", { title: row.why }, row.placed_by)],
  ], only(state.flows), "No large flows.", total(state.totals.flows));

  fill("links", [
    ["Switch", (link) => link.from.name],
    ["Port", (link) => link.port],
    ["Speed", (link) => rate(link.speed_bytes_per_s), "number"],
    ["Sending", loadBar],
  ], fabric.links.filter((link) => !chosen || link.from === chosen), "No links.");
}
