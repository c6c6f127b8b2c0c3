// Loads and runs one Gleam module after another. runtime.rs gives the protocol.
import { createInterface } from "node:readline";

const MOST_OUTPUT = 8 << 20;
const TOO_MUCH_OUTPUT = Symbol();

let program;
let output;

// `echo` writes here.
process.stderr.write = (text) => {
  output += text;
  if (output.length > MOST_OUTPUT) throw TOO_MUCH_OUTPUT;
};

async function load(file) {
  try {
    program = await import(`./${file}`);
    return ["loaded", ""];
  } catch (error) {
    // An error with a code is Node's own, such as a file that it cannot read.
    if (error.code) throw error;
    return ["refused", `${error.name}: ${error.message}`];
  }
}

function run() {
  if (typeof program.main !== "function" || program.main.length > 0) return ["loaded", ""];
  try {
    program.main();
    return ["finished", ""];
  } catch (error) {
    if (error === TOO_MUCH_OUTPUT) return ["ran-out", "room for its output"];
    if (error.gleam_error) return ["trapped", error.gleam_error];
    if (/call stack size/.test(error.message)) return ["ran-out", "stack"];
    if (/Invalid string length|allocation failed/.test(error.message)) return ["ran-out", "memory"];
    return ["trapped", `${error.name}: ${error.message}`];
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const [request, argument] = line.split(" ");
  output = "";
  const [status, detail] = request === "load" ? await load(argument) : request === "run" ? run() : ["loaded", ""];
  const reply = `${status}\n${detail.replaceAll("\n", " ")}\n${output}`;
  process.stdout.write(`${reply.replaceAll("\0", "\\0")}\0`);
}
