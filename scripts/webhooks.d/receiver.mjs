// Answers 204 to a delivery that the standard's own library verifies, and 400 to any other.
// Each is a line of JSON on standard output.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";

const [modules, port, secretFile] = process.argv.slice(2);
const { Webhook } = createRequire(`${modules}/`)("standardwebhooks");

createServer(async (request, response) => {
  let body, refusal;
  try {
    body = await text(request);
    new Webhook(readFileSync(secretFile, "utf8").trim()).verify(body, request.headers);
  } catch (error) {
    refusal = String(error);
  }
  console.log(JSON.stringify({ refusal, headers: request.headers, body }));
  response.writeHead(refusal ? 400 : 204).end(refusal);
}).listen(Number(port), "127.0.0.1", () => console.log("listening"));
