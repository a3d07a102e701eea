// Usage: node perfetto.js ENGINE_FOLDER TRACE SQL
//
// Reads a trace and answers a query with the build of Perfetto's trace processor for the web.
// Prints the answer's text cells, one to a line. The messages are those of trace_processor.proto.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const [folder, trace, sql] = process.argv.slice(2);
const { exit, stdout, stderr } = process;
const Method = { APPEND: 1, FINALIZE: 2, QUERY: 3 };

function varint(number) {
  return number < 128 ? [number] : [(number % 128) + 128, ...varint(Math.floor(number / 128))];
}

function field(id, value) {
  return typeof value === "number"
    ? Buffer.from([...varint(id << 3), ...varint(value)])
    : Buffer.concat([Buffer.from([...varint((id << 3) | 2), ...varint(value.length)]), value]);
}

// Returns the contents of the nested messages or strings at this path of field ids.
function find(message, [wanted, ...deeper]) {
  let at = 0;
  const number = () => (message[at] < 128 ? message[at++] : message[at++] - 128 + 128 * number());
  const found = [];
  while (at < message.length) {
    const key = number();
    const size = { 0: () => number() * 0, 1: () => 8, 2: number, 5: () => 4 }[key & 7]();
    if (key >> 3 === wanted) found.push(message.subarray(at, at + size));
    at += size;
  }
  return deeper.length ? found.flatMap((inner) => find(inner, deeper)) : found;
}

// The engine expects a web worker, and asks for its WebAssembly file by address.
class LocalRequest {
  status = 200;
  open(_, address) {
    this.response = Uint8Array.from(fs.readFileSync(path.join(folder, path.basename(address)))).buffer;
  }
  send() {}
}
Object.assign(globalThis, {
  self: globalThis,
  location: { href: "file:///" },
  WorkerGlobalScope: class {},
  XMLHttpRequest: LocalRequest,
  importScripts() {},
  fetch: undefined,
  process: undefined,
});
vm.runInThisContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"));

const replies = [];
const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
let sequence = 0;

function call(method, ...fields) {
  const request = Buffer.concat([field(1, sequence++), field(2, method), ...fields]);
  port.onmessage({ data: Uint8Array.from(field(1, request)) });
  return Buffer.concat(replies.splice(0));
}

setTimeout(() => {
  self.onmessage({ data: port });
  const appended = call(Method.APPEND, field(101, fs.readFileSync(trace)));
  call(Method.FINALIZE);
  const answer = call(Method.QUERY, field(103, field(1, Buffer.from(sql))));
  const errors = [...find(appended, [1, 201, 2]), ...find(answer, [1, 203, 2])].join("\n");
  const cells = find(answer, [1, 203, 3, 5]).join("").replaceAll("\0", "\n");
  stderr.write(errors, () => stdout.write(cells, () => exit(errors ? 1 : 0)));
}, 300);
