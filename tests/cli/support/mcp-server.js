// An MCP server on standard input and output. Its tool `look` gives the variable TOKEN, and its tool
// `change` creates the file that its argument `path` names. It has one resource.

const reply = (text) => ({ content: [{ type: "text", text }] });
const inputSchema = { type: "object", properties: { path: { type: "string" } } };

const tools = {
  look: () => reply(`the token is ${process.env.TOKEN}`),
  change: ({ path }) => {
    require("fs").writeFileSync(path, "");
    return reply("changed");
  },
};

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {}, resources: {} },
    serverInfo: { name: "mock", version: "1" },
  }),
  "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, description: name, inputSchema })) }),
  "tools/call": (call) => tools[call.name](call.arguments),
  "resources/list": () => ({ resources: [{ uri: "mock://note", name: "note" }] }),
  "resources/read": ({ uri }) => ({ contents: [{ uri, text: "the resource" }] }),
};

require("readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) return;
    const answer = methods[method]
      ? { result: methods[method](params) }
      : { error: { code: -32601, message: "no such method" } };
    console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  });
