// Runs oidc-provider with a login page of its own, as the built-in one loads a font from elsewhere.
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const [modules, issuer, ...consoles] = process.argv.slice(2);
const { Provider } = await import(pathToFileURL(createRequire(`${modules}/`).resolve("oidc-provider")).href);

const provider = new Provider(issuer, {
  clients: [{ client_id: "hopring", client_secret: "secret of the test client", redirect_uris: consoles }],
  claims: { email: ["email", "email_verified"], profile: ["preferred_username"], groups: ["groups"] },
  features: { devInteractions: { enabled: false } },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, preferred_username: sub, groups: [sub.split("-")[0]] }),
  }),
});

const page = `<!doctype html><title>Provider</title><link rel="icon" href="data:,">
<form method="post"><label>Login <input name="login"></label><button>Continue</button><button name="deny" value="1">Deny</button></form>`;

async function interact(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") return response.setHeader("Content-Type", "text/html").end(page);
  const form = new URLSearchParams(await text(request));
  if (form.has("deny")) return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId: form.get("login"), clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  return provider.interactionFinished(request, response, { login: { accountId: grant.accountId }, consent: { grantId: await grant.save() } });
}

const answer = provider.callback();
const { hostname, port } = new URL(issuer);
createServer((request, response) => {
  if (!request.url.startsWith("/interaction/")) return answer(request, response);
  return interact(request, response).catch((error) => response.writeHead(400).end(String(error)));
}).listen(Number(port), hostname, () => console.log("listening"));
