const js = require("@eslint/js");

// TypeScript finds undefined names, and knows those of Node.
module.exports = [js.configs.recommended, { languageOptions: { sourceType: "commonjs" }, rules: { "no-undef": "off" } }];
