// Colours YAML a line at a time. It only ever makes text nodes, so a document cannot become markup.

const KEY = /^(\s*(?:- +)*)([\w$-]+)(:)(?=\s|$)/;
const OPENS_BLOCK = /[:-] +[|>][+-]?\s*(#.*)?$/;
const TEMPLATE = /(?<template>\{\{.*?\}\}|\{%.*?%\})/g;
const VALUE = new RegExp(
  [
    TEMPLATE.source,
    /(?<comment>(?<=^|\s)#.*)/.source,
    /(?<string>(?<=^|[\s[{,])(?:"(?:[^"\\]|\\.)*"|'[^']*'))/.source,
    /(?<key>(?<=[{,] ?)[\w$-]+(?=: ))/.source,
    /(?<literal>(?<=^ |: )(?:true|false|null|-?[\d.]+)(?=\s*(?:$|[,}#])))/.source,
  ].join("|"),
  "g",
);

function span(kind, ...children) {
  const element = document.createElement("span");
  element.className = `wf-${kind}`;
  element.append(...children);
  return element;
}

function coloured(text, pattern) {
  const parts = [];
  let position = 0;
  for (const match of text.matchAll(pattern)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    const inner = kind === "string" ? coloured(match[0], TEMPLATE) : [match[0]];
    parts.push(text.slice(position, match.index), span(kind, ...inner));
    position = match.index + match[0].length;
  }
  return [...parts, text.slice(position)];
}

/** One element for each line of the text. */
export function highlight(text) {
  let blockIndent = null;
  return text.split("\n").map((line) => {
    const row = document.createElement("div");
    const indent = line.search(/\S/);
    if (line.length > 2000) {
      row.append(line);
    } else if (blockIndent !== null && (indent < 0 || indent > blockIndent)) {
      row.append(span("string", ...coloured(line, TEMPLATE)));
    } else {
      const key = KEY.exec(line);
      if (key) row.append(key[1], span("key", key[2]), key[3]);
      row.append(...coloured(line.slice(key ? key[0].length : 0), VALUE));
      blockIndent = OPENS_BLOCK.test(line) ? (key ? key[1].length : indent) : null;
    }
    return row;
  });
}
