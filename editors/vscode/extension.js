const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = workspace.getConfiguration("scenario").get("command");
  const options = {
    documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "scenario" })),
    synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.{scn,json,yaml,yml}") },
  };
  client = new LanguageClient("scenario", "Scenario", { command, args: ["lsp"] }, options);
  return client.start();
};

exports.deactivate = () => client?.stop();
