import { defineConfig } from "vitest/config";
import { IS_FULL_RUN } from "./test/support/matrix.js";

export default defineConfig({
  test: {
    projects: [
      { test: { name: "unit", include: ["test/unit/**/*.test.ts"], testTimeout: 30_000 } },
      {
        test: {
          name: "servers",
          include: ["test/{connectors,agent,sql}/**/*.test.ts"],
          exclude: IS_FULL_RUN ? [] : ["**/*.slow.test.ts"],
          globalSetup: "test/support/global-setup.ts",
          testTimeout: 120_000,
          hookTimeout: 180_000,
        },
      },
    ],
    maxWorkers: 4,
  },
});
