export * from "../../tools/servers/proxy.js";
