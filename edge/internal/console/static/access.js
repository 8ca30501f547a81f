// What whoever is signed in may do. The API enforces it, and pages leave out what it would refuse.

/** @type {Me | undefined} */
let me;

/** @param {Me} who */
export const admit = (who) => (me = who);

export const mayWrite = () => me?.role !== "viewer";

export const seesAll = () => me?.role === "admin" || !!me?.all_owners;

export function accessInWords() {
  if (mayWrite()) return seesAll() ? "Full access" : "Own links";
  return seesAll() ? "Views all links" : "Views own links";
}

export const isAdmin = () => me?.role === "admin";

/** @param {Link} link */
export const mayChange = (link) => mayWrite() && (!link.locked || isAdmin());
