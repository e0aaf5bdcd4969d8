// SPDX-License-Identifier: GPL-2.0-or-later
// What the drawing shows as one line: all the cables of one colour between two switches.

// Both directions of each cable. The nth link to a neighbour pairs with its nth link back.
function pairUp(switches, links) {
  const numbers = new Map(switches.map((node, index) => [node, index]));
  const pairs = new Map();
  const sorted = [...links].sort((a, b) => (a.port < b.port ? -1 : 1));
  for (const link of sorted.filter((each) => each.to)) {
    const ends = [link.from, link.to].sort((a, b) => numbers.get(a) - numbers.get(b));
    const key = ends.map((node) => numbers.get(node)).join();
    const pair = pairs.get(key) || pairs.set(key, { ends, sides: [[], []] }).get(key);
    pair.sides[ends.indexOf(link.from)].push(link);
  }
  return [...pairs.values()].map(({ ends, sides }) => ({
    ends,
    cables: Array.from({ length: Math.max(sides[0].length, sides[1].length) },
      (_, index) => sides.map((side) => side[index])),
  }));
}

const colorOf = (cable) => Math.max(...cable.map((link) => (link ? link.color : 0)));

function bundleOf(ends, cables, color, offset) {
  const having = (test) => cables.filter((cable) => cable.some((link) => link && test(link))).length;
  const halves = [0, 1].map((end) => {
    const links = cables.map((cable) => cable[end]).filter(Boolean);
    return {
      links,
      load: Math.max(0, ...links.map((link) => link.load)),
      loss: Math.max(0, ...links.map((link) => link.loss_ppm / 1e6)),
    };
  });
  return {
    ends,
    halves,
    color,
    offset,
    size: cables.length,
    down: having((link) => !link.up),
    drained: having((link) => link.drained || link.flapping),
    lossy: having((link) => link.loss_ppm),
    load: Math.max(...halves.map((half) => half.load)),
  };
}

export function readBundles({ switches, links }) {
  return pairUp(switches, links).flatMap(({ ends, cables }) => {
    const colors = [...new Set(cables.map(colorOf))];
    return colors.map((color, index) => bundleOf(
      ends, cables.filter((cable) => colorOf(cable) === color), color,
      (index - (colors.length - 1) / 2) * Math.min(7, 36 / colors.length)));
  });
}
