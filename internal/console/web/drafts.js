// What the user has typed or chosen. It lasts as long as the tab, through changes of page and reloads.

/**
 * @param {string} key
 * @returns {Record<string, string>}
 */
export const recall = (key) => JSON.parse(sessionStorage.getItem(`draft ${key}`) ?? '{}');

/**
 * @param {string} key
 * @param {Record<string, string>} values
 */
export function remember(key, values) {
  try {
    sessionStorage.setItem(`draft ${key}`, JSON.stringify(values));
  } catch {
    // The browser's storage is full. The form works without it.
  }
}

/** @param {HTMLFormElement} form */
export const valuesOf = (form) => /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form)));

/**
 * Sets some of a form's fields, as if the user had.
 * @param {HTMLFormElement} form
 * @param {Record<string, string>} values
 */
export function setFields(form, values) {
  for (const [name, value] of Object.entries(values)) {
    const input = /** @type {HTMLInputElement | null} */ (form.elements.namedItem(name));
    if (input) Object.assign(input, input.type === 'checkbox' ? {checked: true} : {value});
  }
  form.dispatchEvent(new Event('input'));
}

/**
 * Restores what was last in a form, and records each change.
 * @param {string} key
 * @param {HTMLFormElement} form
 */
export function keepDraft(key, form) {
  setFields(form, recall(key));
  form.addEventListener('input', () => remember(key, valuesOf(form)));
  form.addEventListener('reset', () => remember(key, {}));
}
