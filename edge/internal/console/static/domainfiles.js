// A domain's own pages and files.
import { api, Problem, problem } from "./api.js";
import { div, fill, h, icon, refill, span } from "./dom.js";
import { domainPath } from "./domainparts.js";
import { bytes } from "./format.js";
import { confirm, form } from "./forms.js";
import { badge, button, card, iconButton, toast } from "./ui.js";

const mostBytes = 64 * 1024;

/** @typedef {{name: string, purpose: string, overriddenBy?: ["not_found_url" | "gone_url", string]}} Kind */

/** @type {Kind[]} */
const kinds = [
  { name: "404.html", purpose: "The page for a code with no link", overriddenBy: ["not_found_url", "not-found URL"] },
  { name: "410.html", purpose: "The page for an expired, disabled or deleted link", overriddenBy: ["gone_url", "gone URL"] },
  { name: "robots.txt", purpose: "Rules for crawlers" },
  { name: "favicon.ico", purpose: "The icon in a browser’s tab" },
  { name: "apple-app-site-association", purpose: "Opens links in an iOS app, from /.well-known/" },
  { name: "assetlinks.json", purpose: "Opens links in an Android app, from /.well-known/" },
  { name: "security.txt", purpose: "Where to report a security flaw, from /.well-known/" },
];

/** @param {string} path @param {string} name */
async function download(path, name) {
  try {
    // With its own type, an uploaded page could be opened as one of the console's.
    const href = URL.createObjectURL(new Blob([await api("GET", path, { raw: true })], { type: "application/octet-stream" }));
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    if (problem(error).status !== 401) toast(`${name} could not be downloaded. ${problem(error).message}`, "alert");
  }
}

/** @param {string} domainName @param {Kind} kind @param {() => Promise<unknown>} changed */
function fileRow(domainName, { name, purpose, overriddenBy }, changed) {
  const path = domainPath(domainName, name);
  const chooser = h("input", { type: "file", hidden: true, onchange: () => element.requestSubmit() });
  // It outlives each redrawing, as a refusal is tied to it by its name.
  const upload = button("Upload", () => element.ariaBusy || chooser.click(), { kind: "small" });
  upload.name = name;
  const about = div("link-text");
  const more = div("actions");

  async function submit() {
    const [file] = chooser.files ?? [];
    chooser.value = ""; // so that the same file can be chosen again, once it is mended
    if (!file) return;
    if (file.size > mostBytes) throw new Problem(413, `This file is larger than the limit of ${bytes(mostBytes)}`, name);
    const body = new Blob([await file.arrayBuffer()]);
    await api("PUT", path, { body }).catch((cause) => {
      const { status, detail, field } = problem(cause);
      throw field === name ? new Problem(status, `This file ${detail}`, name) : cause;
    }).finally(changed);
    toast(`${name} uploaded`);
  }

  function remove() {
    confirm(`Delete ${name}?`, "Visitors will no longer get it. Download it first if you may want it again.", "Delete file", async () => {
      await api("DELETE", path).finally(changed);
      toast(`${name} deleted`);
    }).addEventListener("close", () => more.hasChildNodes() || upload.focus());
  }

  const stored = [iconButton(`Download ${name}`, "download", () => download(path, name)), iconButton(`Delete ${name}`, "trash", remove)];
  const element = form("", submit, div("field", div("file", about, div("actions", more, upload), chooser)));
  element.ariaLabel = `Upload ${name}`;
  return {
    element,
    /** @param {Domain} domain */
    show(domain) {
      const file = domain.files.find((candidate) => candidate.name === name);
      const unused = file && overriddenBy && domain[overriddenBy[0]] && `. It is not shown while the domain has a ${overriddenBy[1]}`;
      fill(about, div("line", span("name clip", name), file && badge(bytes(file.bytes), unused ? "warn" : "good")), h("p", { class: "hint" }, purpose, unused, "."));
      refill(more, file && stored);
      fill(upload, file ? "Replace" : "Upload");
      upload.ariaLabel = `${upload.textContent} ${name}`;
    },
  };
}

/** @param {string} domainName @param {() => Promise<unknown>} changed */
export function filesCard(domainName, changed) {
  const rows = kinds.map((kind) => fileRow(domainName, kind, changed));
  return {
    element: card([icon("file"), "Pages and files"],
      h("ul", { class: "files" }, rows.map((row) => h("li", {}, row.element))),
      h("p", { class: "hint note" }, `Each can have up to ${bytes(mostBytes)}. The name of the file that you choose does not matter.`)),
    /** @param {Domain} domain */
    show: (domain) => rows.forEach((row) => row.show(domain)),
  };
}
