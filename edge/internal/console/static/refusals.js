// The API's refusals of what was typed, in a person's words and with the ways to put them right.
import { Problem } from "./api.js";
import { dateTime } from "./format.js";

/** @type {Record<string, string>} */
const subjects = {
  long_url: "This address", custom_alias: "An alias", title: "The title", name: "The name", owner: "The owner", expires_at: "This time", prefix: "The search", tag: "A tag", owners: "An owner",
  starts_at: "This time", from: "This time", until: "This time", at: "This time", lat: "The latitude", lon: "The longitude", password: "The password",
  country: "This list", language: "This list", query: "This rule’s query", address: "This",
};

/** @type {[field: string, detail: RegExp, words: string][]} */
const rewordings = [
  ["long_url", /^a destination is required/, "Enter the address that the short link should lead to"],
  ["long_url", /^(is not a URL|must have).*/, "This is not a web address. One looks like https://example.com/page"],
  ["long_url", /^the scheme (\S+) is never allowed/, "An address that starts with “$1” runs in the visitor’s browser, so no link may lead to one"],
  ["long_url", /^the scheme (\S+) is not allowed.*/, "Links here may not lead to addresses that start with “$1”. Check the spelling, or ask an admin to allow them"],
  ["long_url", /^has \d+ bytes.* limit is (\d+)/, "This address is too long. The most is $1 plain letters, digits and signs"],
  ["long_url", /^has a user name.*/, "This address has a name and an @ before its site, which hides where it leads. Leave that part out"],
  ["long_url", /^(its host is|.* is not a valid host|has a \\ in).*/, "The site’s name in this address is not valid. Look for a space or a stray sign in it"],
  ["long_url", /^its domain is on.*/, "An admin has blocked links to this site"],
  ["long_url", /^leads to this service.*/, "This is an address of this shortener itself. Enter the page that visitors should end up on"],
  ["custom_alias", /^may not contain ' '.*/, "An alias cannot have spaces"],
  ["custom_alias", /^may not contain '(.+)' \(U\+.*/, "An alias cannot have “$1”. It can have letters, digits, - and _, and between them . and /"],
  ["custom_alias", /^"(.*)" is a reserved word.*/, "“$1” is kept for the shortener’s own pages"],
  ["custom_alias", /^"(.*)" is taken.*/, "“$1” is taken. An alias stays taken even after its link has expired or been deleted"],
  ["expires_at", /^(is past the year|.* is not an RFC 3339).*/, "Choose a time before the year 10000"],
  ["domain", /^the owner .* may not use (.*);.*/, "Your key may not use $1. Ask an admin to add you to its owners"],
  ["domain", /^(\S+) was removed.*/, "The domain $1 was removed. An admin can add it again"],
  ["domain", /^(\S+) is not one of.*/, "There is no domain $1 here. An admin can add it"],
  ["name", /^(\S+) is a domain already/, "“$1” is a domain already"],
  ["name", /^(\S+) is the default domain.*/, "“$1” is the default domain, which is always there"],
  ["name", /^"(.*)" (is|has) /, "“$1” $2 "],
  ["until", /^must be after from/, "This must be later than the time from which the rule holds"],
  ["starts_at", /^must be before expires_at.*/, "The start must be before the link expires"],
  ["password", /^must have 1 to (\d+) bytes.*/, "This password is too long. The most is $1 plain letters, digits and signs"],
  ["forward_path", /^cannot be on for.*/, "A path cannot be passed on to another of this shortener’s links"],
  ["forward_path", /^needs destinations with a host, and "(.*)" has none/, "A path cannot be added to $1, which names no site"],
  ["lat", /^goes with lon.*/, "A latitude is from -90 to 90 degrees, and a longitude from -180 to 180"],
  ["strategy", /^all \d+ codes.*/, "Every code of this kind for this address has been used. Choose another kind"],
];

/** Returns a problem that names a field as a whole sentence. @param {Problem} error @param {Mend[]} [mends] */
export function reword(error, mends = error.mends) {
  const { status, field, detail } = error;
  if (!field) return error;
  // A domain's URLs are checked as a link's destination is. A place such as rules/2/if/country/0 goes by its last name.
  const kind = field.endsWith("_url") ? "long_url" : field.replace(/^.*\/(?=\D)|\/\d+$/g, "");
  const [, pattern, words] = rewordings.find(([name, pattern]) => name === kind && pattern.test(detail)) ?? [];
  const now = /^is in the past; it is now (\S+)/.exec(detail)?.[1];
  let text = detail.replace(/the control character U\+\w+/, "an invisible character, such as a tab. Type it afresh");
  if (pattern && words) text = detail.replace(pattern, words);
  else if (now) text = `That time has passed. It is now ${dateTime(now)} in your time zone`;
  else if (subjects[kind] && /^(has|is|must|may|contains|leads) /.test(text)) text = `${subjects[kind]} ${text}`;
  return new Problem(status, text, field, mends);
}

/** The web address that was probably meant by text that does not start as one. @param {string} typed */
export function likelyAddress(typed) {
  const text = typed.trim();
  if (/^https?:\/\/[^/]/i.test(text)) return;
  const [, scheme, rest] = /^([hps]*t[htps]*|(?=[:/])) ?(?:[:;] ?[/\\]*|[/\\]+)([\p{L}\p{N}[].*)/iu.exec(text) ?? [];
  if (rest) return `${scheme && !/s/i.test(scheme) ? "http" : "https"}://${rest}`;
  if (/^(localhost|[\p{L}\p{N}_-]+(\.[\p{L}\p{N}_-]+)+)(:\d+)?([/?#]|$)/u.test(text)) return `https://${text}`;
  return /(?:^|[\s<("“'])(https?:\/\/[^\s<>"”]+)/i.exec(text)?.[1];
}

/** An alias like one that was refused, which has a better chance. @param {string} typed */
export function likelyAlias(typed) {
  const allowed = typed.normalize().replace(/[^\p{L}\p{M}\p{Nd}_./-]+|\p{Default_Ignorable_Code_Point}/gu, "-").replace(/[./]{2,}|-{2,}/g, "-").replace(/^[-./]+|[-./]+$/g, "");
  if (allowed !== typed) return allowed;
  const [, stem, number = 1] = /^(.*?)(?:-(\d{1,3}))?$/.exec(typed) ?? [];
  return `${[...stem].slice(0, 120).join("")}-${Number(number) + 1}`;
}
