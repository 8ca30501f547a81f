// A link names its domain in ASCII, and browsers have no way to turn that back into its own script.

/** Decodes one label, as in RFC 3492. @param {string} text */
function decode(text) {
  const split = text.lastIndexOf("-");
  const letters = [...text.slice(0, Math.max(0, split))];
  const digits = [...text.slice(split + 1)].map((digit) => (parseInt(digit, 36) + 26) % 36);
  for (let point = 128, place = 0, bias = 72, damp = 700; digits.length; place++, damp = 2) {
    let delta = 0;
    for (let weight = 1, k = 36; ; k += 36) {
      const digit = digits.shift() ?? NaN;
      const threshold = Math.min(26, Math.max(1, k - bias));
      delta += digit * weight;
      if (!(digit >= threshold)) break;
      weight *= 36 - threshold;
    }
    const room = letters.length + 1;
    point += Math.floor((place + delta) / room);
    place = (place + delta) % room;
    letters.splice(place, 0, String.fromCodePoint(point));
    delta = Math.floor(delta / damp);
    delta += Math.floor(delta / room);
    for (bias = 0; delta > 455; bias += 36) delta = Math.floor(delta / 35);
    bias += Math.floor((36 * delta) / (delta + 38));
  }
  return letters.join("");
}

/** Spells the host at the start of an address, which has no scheme, in its own script. @param {string} address */
export function ownScript(address) {
  try {
    return address.replace(/^[^/]+/, (host) => host.replace(/(?<=^|\.)xn--([a-z0-9-]+)/g, (_, label) => decode(label)));
  } catch {
    return address; // mistyped in the page's own address
  }
}
