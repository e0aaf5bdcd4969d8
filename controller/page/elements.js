// SPDX-License-Identifier: GPL-2.0-or-later
// Names come from switches. They reach the document only through append(), which keeps them text.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") {
      Object.assign(element.style, value);
    } else {
      element.setAttribute(name, value);
    }
  }
  element.append(...children);
  return element;
}

export function html(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function swatch(paint, text) {
  return html("span", {}, html("span", { class: "swatch", style: { background: paint } }), text);
}

export function rate(bytesPerSecond) {
  const bits = 8 * bytesPerSecond;
  const units = [[1e12, "T"], [1e9, "G"], [1e6, "M"], [1e3, "k"]];
  const [size, unit] = units.find(([least]) => bits >= least) || [1, ""];
  return `${Number((bits / size).toPrecision(3))} ${unit}bit/s`;
}

export function percent(part) {
  return `${Math.round(100 * part)}%`;
}

export function lossText(part) {
  return `${Number((100 * part).toPrecision(2))}%`;
}

export function count(number) {
  return number.toLocaleString("en");
}

export function age(ms) {
  const seconds = Math.floor(ms / 1000);
  if (seconds < 120) {
    return `${seconds} s`;
  }
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}
