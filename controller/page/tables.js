// SPDX-License-Identifier: GPL-2.0-or-later

import { age, count, html, lossText, percent, rate, swatch } from "./elements.js";
import { loadPaint, troublesOf } from "./fabric.js";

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
  return html("span", {}, html("span", { class: "bar" }, html("span", { style })), percent(link.load),
    ...troublesOf(link).map((note) => html("span", { class: "bad" }, ` ${note}`)));
}

export function fillTrace(trace) {
  const hops = (trace && trace.hops) || [];
  fill("trace", [
    ["Switch", (hop) => hop.switch],
    ["In", (hop) => hop.in],
    ["Out", (hop) => hop.out || ""],
    ["Load", (hop) => (hop.speed_bytes_per_s ? percent(hop.sent_bytes_per_s / hop.speed_bytes_per_s) : "")],
    ["Loss", (hop) => (hop.loss_ppm ? lossText(hop.loss_ppm / 1e6) : "")],
    ["Why", (hop) => hop.why || "", "words"],
  ], hops, "");
  document.getElementById("verdict").textContent = trace ? trace.error || trace.verdict : "";
}

export function fillTables(state, fabric, chosen) {
  const only = (rows) => rows.filter((row) => !chosen || row.switch === chosen.name);
  const total = (number) => (chosen ? undefined : number);
  const color = (number) => swatch(fabric.color(number).paint, fabric.color(number).name);

  fill("problems", [
    ["Switch", (row) => row.switch],
    ["Code", (row) => html("span", { class: row.severity === "problem" ? "bad" : "quiet" }, row.code)],
    ["What", (row) => row.text, "words"],
    ["Remedy", (row) => row.remedy, "words"],
  ], only(state.findings), "None.", total(state.problems + state.warnings));

  fill("jobs", [
    ["Job", (row) => row.id],
    ["Name", (row) => row.name],
    ["User", (row) => row.user],
    ["Priority", (row) => row.priority, "number"],
    ["Hosts", (row) => count(row.total_hosts), "number"],
    ["Traffic", (row) => rate(row.bytes_per_s), "number"],
    ["State", (row) => html("span", { class: row.cause === "none" ? "" : "bad" }, row.verdict), "words"],
  ], state.jobs, "No jobs.", state.total_jobs);

  fill("events", [
    ["Ago", (row) => html("span", { title: row.time }, age(row.age_ms)), "number"],
    ["Switch", (row) => row.switch],
    ["What", (row) => row.what, "words"],
    ["Why", (row) => row.why, "words"],
  ], only(state.events).reverse(), "Nothing has happened.");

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
