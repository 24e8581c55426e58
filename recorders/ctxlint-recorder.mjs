// Logs an Anthropic or OpenAI client's calls for ctxlint. Copy this file into your project.
//
//   const client = new Anthropic({ fetch: record("calls.jsonl") });

import { appendFileSync } from "node:fs";
import { resolve } from "node:path";

const MODEL_CALL = /(\/messages|\/completions|\/responses(\/compact)?|\/invoke|awPredict)$/;
const CREDENTIAL = /"[\w-]*(?:authorization|token|api[-_]?key|secret)":"(?:\w+ )?([^"\\]{8,})"/gi;

/**
 * A `fetch` that appends each model call to `log`.
 * @param {string} log
 * @param {typeof fetch} [send]
 * @returns {typeof fetch}
 */
export function record(log, send = fetch) {
  const path = resolve(log);
  appendFileSync(path, "", { mode: 0o600 });
  return async (input, init) => {
    const timestamp = new Date().toISOString();
    const response = await send(input, init);
    const { origin, pathname } = new URL(input instanceof Request ? input.url : input);
    const body = init?.body;
    if (typeof body !== "string" || !MODEL_CALL.test(pathname) || !response.body) return response;

    /** @type {Uint8Array[]} */
    const seen = [];
    let isWritten = false;
    const write = () => {
      if (isWritten) return;
      isWritten = true;
      try {
        const call = { timestamp, url: origin + pathname, status: response.status };
        appendFileSync(path, line(call, new Headers(init?.headers), body, Buffer.concat(seen)));
      } catch (error) {
        // Losing a line of the log must not fail the call.
        process.emitWarning(`cannot record a model call: ${error}`);
      }
    };
    // Each chunk passes on at once. The call is logged when the body ends, fails or is cancelled.
    const reader = response.body.getReader();
    reader.closed.catch(write);
    const tapped = new ReadableStream({
      async pull(controller) {
        const { done, value } = await reader.read();
        if (done) {
          write();
          controller.close();
        } else {
          seen.push(value);
          controller.enqueue(value);
        }
      },
      cancel(reason) {
        write();
        return reader.cancel(reason);
      },
    });
    return Object.defineProperty(new Response(tapped, response), "url", { value: response.url });
  };
}

/**
 * @param {{timestamp: string, url: string, status: number}} call
 * @param {Headers} sent
 * @param {string} body
 * @param {Buffer} raw
 */
function line(call, sent, body, raw) {
  const request = JSON.parse(body);
  const headers = { "anthropic-beta": sent.get("anthropic-beta") ?? undefined };
  // These refusals quote the key.
  let response = [401, 403].includes(call.status) ? "null" : raw.toString();
  try {
    response = JSON.parse(response);
  } catch {
    // An event stream stays text.
  }
  let text = JSON.stringify({ ...call, headers, request, response });
  const servers = [request.tools, request.mcp_servers, request.data_sources];
  for (const [, key] of JSON.stringify([Object.fromEntries(sent), servers]).matchAll(CREDENTIAL)) {
    text = text.replaceAll(key, "[redacted]");
  }
  return `${text}\n`;
}
