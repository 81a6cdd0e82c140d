// Builds elements. Strings become text nodes and are never parsed, so a name cannot be markup.

const find = (selector) => document.querySelector(selector);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** An attribute that is a function listens for the event of its name. */
function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function nameElement({ name, domain }) {
  return html("bdi", {}, domain && html("span", { class: "domain" }, `${domain}:`), name);
}

function tag(text, kind = "") {
  return html("span", { class: `tag ${kind}` }, text);
}

/** Takes [term, value] pairs, and skips false ones. */
function factElements(facts) {
  return facts
    .filter(Boolean)
    .map(([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, value)));
}

function showTooltip(event, lines) {
  const tooltip = find("#tooltip");
  tooltip.replaceChildren(...lines.filter(Boolean).map((line) => html("div", {}, line)));
  tooltip.hidden = false;
  tooltip.style.left = "0";
  const { width, height } = tooltip.getBoundingClientRect();
  const fitsBelow = event.clientY + 16 + height < innerHeight;
  tooltip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - width - 20))}px`;
  tooltip.style.top = `${fitsBelow ? event.clientY + 16 : event.clientY - height - 8}px`;
}

function hideTooltip() {
  find("#tooltip").hidden = true;
}

/** Calls `draw(width)` once the element is laid out, and whenever its width changes. */
function drawToWidth(element, draw) {
  let drawnWidth = 0;
  new ResizeObserver(() => {
    const width = element.clientWidth;
    if (width === 0 || width === drawnWidth) return;
    drawnWidth = width;
    // Drawing may change the height, which an observer must not do to its own element.
    requestAnimationFrame(() => draw(width));
  }).observe(element);
}
