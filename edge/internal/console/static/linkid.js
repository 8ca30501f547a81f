// A link is a code on a domain: one code on two domains is two links.
import { ownScript } from "./punycode.js";

/** Empty for the default domain, since a node that has not been upgraded refuses any name. @param {{domain?: string}} link */
export const domainOf = ({ domain = "" }) => (domain === "default" ? "" : domain);

/** No two links have the same. @param {LinkID} link */
export const linkKey = (link) => `${domainOf(link)}/${link.code}`;

/** Names a link in a sentence: /sale, or brand.example/sale. @param {LinkID} link */
export const linkLabel = (link) => ownScript(linkKey(link));

/** Names a link in a page's address. @param {LinkID} link */
export const linkQuery = (link) => ({ code: link.code, domain: domainOf(link) });

/** The link that a page's address names. @param {URLSearchParams} query @returns {LinkID} */
export const linkIn = (query) => ({ code: query.get("code") ?? "", domain: query.get("domain") ?? "" });
