// The settings that the user has chosen, and the token, live in the page's address.

let pending;

export function readAddress() {
  const { token = "", ...chosen } = Object.fromEntries(new URLSearchParams(location.search));
  return { token, chosen };
}

// After a pause, because browsers refuse more than a few changes a second, and a slider makes dozens.
export function writeAddress(token, chosen) {
  const query = String(new URLSearchParams({ ...chosen, token }))
    .replaceAll("%2C", ",")
    .replaceAll("%3B", ";");
  const write = () => location.search !== `?${query}` && history.replaceState(null, "", `?${query}`);
  if (!pending) write();
  clearTimeout(pending);
  pending = setTimeout(() => {
    pending = null;
    write();
  }, 200);
}

// The token that last worked, which lets a bookmark from an earlier day open. Storage may be switched off.
export function lastToken(token) {
  try {
    if (token) localStorage.setItem("token", token);
    return localStorage.getItem("token");
  } catch {
    return null;
  }
}
