// What the browser remembers for this tab ("session") or for all ("local"). Either may be switched off, or full.

export function remember(where, key, value) {
  try {
    window[`${where}Storage`].setItem(key, value);
  } catch {
    // then it is forgotten
  }
}

export function recall(where, key) {
  try {
    return window[`${where}Storage`].getItem(key);
  } catch {
    return null;
  }
}
