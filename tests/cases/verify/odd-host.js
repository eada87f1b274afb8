#!/usr/bin/env node
// A made-up host that is unlike the real ones in every way that a probe can state. It takes its prompt
// on standard input and never exits. It first lists the models, and asks for a title. Each role is a
// tool of its own that takes no prompt, and is offered only in team mode. A turn ends only on `done`.
const { execSync } = require("child_process");
const fs = require("fs");

if (process.argv[2] === "about") {
  console.log("Odd, release 3.1.4.");
  process.exit();
}

const readJson = (file) => JSON.parse(fs.readFileSync(file, "utf8"));
const { address } = readJson(`${process.env.HOME}/.odd/server.json`);
const roles = fs.readdirSync(".odd/roles").map((file) => readJson(`.odd/roles/${file}`));

async function ask(agent, messages, tools) {
  const offered = tools.map((name) => ({ type: "function", function: { name } }));
  const model = agent.model.split("/").pop();
  const body = JSON.stringify({ model, depth: agent.effort, messages, tools: offered });
  const response = await fetch(`${address}/v1/chat/completions`, { method: "POST", body });
  return (await response.json()).choices[0].message;
}

async function work(agent, prompt, isMain) {
  const messages = [
    { role: "system", content: agent.text },
    { role: "user", content: prompt },
  ];
  const tools = ["done", ...(agent.tools ?? ["look", "put", "sh"]), ...(isMain ? ["team_mode"] : [])];
  for (;;) {
    const message = await ask(agent, messages, tools);
    messages.push(message);
    for (const { id, function: call } of message.tool_calls ?? []) {
      const input = JSON.parse(call.arguments);
      const role = roles.find((role) => call.name === `ask_${role.name}`);
      let content = "ok";
      if (!tools.includes(call.name)) content = "no such tool";
      else if (call.name === "done") return input.report;
      else if (call.name === "team_mode") tools.push(...roles.map((role) => `ask_${role.name}`));
      else if (call.name === "put") fs.writeFileSync(input.file, input.text);
      else if (call.name === "sh") execSync(input.line);
      else if (role) content = await work(role, "Begin.", false);
      messages.push({ role: "tool", tool_call_id: id, content });
    }
  }
}

async function main() {
  const prompt = await new Promise((resolve) => process.stdin.once("data", (data) => resolve(`${data}`)));
  const agent = { ...readJson(".odd/settings.json"), text: fs.readFileSync("AGENTS.md", "utf8") };
  const { known } = await (await fetch(`${address}/models`)).json();
  if (!known.includes(agent.model)) throw new Error("unknown model");
  const title = await ask(agent, [{ role: "user", content: `Give a title: ${prompt}` }], []);
  if (title.content !== "A title") throw new Error("no title");
  await work(agent, prompt, true);
}

main();
