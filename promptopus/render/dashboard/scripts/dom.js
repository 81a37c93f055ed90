// Building elements. A string child always becomes a text node, so no text is read as markup.

/** `h("a.button", {href}, "Open")`. Attributes are optional; empty children are left out. */
function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return fillElement(document.createElement(tag), classes, content);
}

function svg(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return fillElement(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, content);
}

function fillElement(element, classes, content) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The page's policy refuses style attributes, but allows setting properties.
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of content.flat(Infinity)) if (child) element.append(child);
  return element;
}

function replaceContent(element, ...content) {
  element.replaceChildren();
  return fillElement(element, [], content);
}

function byId(id) {
  return document.getElementById(id);
}

/** A value of a report's dictionary, whose keys are the user's and may be "constructor". */
function own(object, key) {
  return object && Object.hasOwn(object, key) ? object[key] : undefined;
}

function unique(values) {
  return [...new Set(values)];
}

function shorten(text, limit) {
  const start = [...text.slice(0, 2 * limit + 1)];
  return start.length <= limit ? text : `${start.slice(0, limit - 1).join("")}…`;
}
