// Small helpers for the page. The user's text is always set as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  if (tag === "button") element.type = "button";
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.filter((child) => child != null && child !== false));
  return element;
}

// The browser would otherwise remember what is typed, or send it to a spelling service.
export const PRIVATE = { autocomplete: "off", spellcheck: "false" };

export function markInvalid(field, invalid) {
  if (invalid) field.setAttribute("aria-invalid", "true");
  else field.removeAttribute("aria-invalid");
}

/** Buttons of which one is pressed, and shows the element that it controls. */
export function switcher(group, onSwitch = () => {}) {
  for (const pressed of group.children) {
    pressed.onclick = () => {
      for (const button of group.children) {
        button.setAttribute("aria-pressed", button === pressed);
        byId(button.getAttribute("aria-controls")).hidden = button !== pressed;
      }
      onSwitch();
    };
  }
}

/** A file has its `text`, or its `content` in base 64. */
export function download({ name, content, text }) {
  const bytes = text ?? Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0));
  const link = make("a", { href: URL.createObjectURL(new Blob([bytes])), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/**
 * Markup made by the reports' template, which escapes all text. Each piece brings the same style
 * sheet, and the page keeps one: with another it would work out the style of every plot again.
 */
export function fragmentOf(html) {
  const { content } = Object.assign(make("template"), { innerHTML: html });
  const style = content.querySelector("style");
  if (document.head.querySelector("style")) style.remove();
  else document.head.append(style);
  return content;
}
