#!/usr/bin/env node
// Starts the binary in this platform's package, and ends as that does.
"use strict";

const { spawn } = require("node:child_process");

const BINARY_PACKAGE = `@rolecast/${process.platform}-${process.arch}`;

/** @type {NodeJS.Signals[]} */
const SIGNALS = ["SIGHUP", "SIGINT", "SIGTERM"];

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}

/** @returns {string} */
function findBinary() {
  try {
    return require.resolve(`${BINARY_PACKAGE}/rolecast${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    return fail(`rolecast needs the package ${BINARY_PACKAGE}; install it too, or do not omit optional dependencies`);
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot start rolecast: ${error.message}`));

for (const signal of SIGNALS) {
  process.on(signal, () => {
    // On Windows the console tells the binary itself, and a kill would leave it no time to clear up.
    if (process.platform !== "win32") {
      child.kill(signal);
    }
  });
}

child.on("exit", (code, signal) => {
  process.exitCode = code ?? 2;
  if (signal !== null) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
});
