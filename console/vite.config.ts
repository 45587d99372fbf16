import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  // The binary embeds index.html and exactly these two files.
  build: {
    emptyOutDir: true,
    modulePreload: false,
    chunkSizeWarningLimit: 1000,
    rolldownOptions: { output: { entryFileNames: "console.js", assetFileNames: "console[extname]" } },
  },
  // `scripts/console dev` uses a controller that runs on this machine.
  server: {
    host: "127.0.0.1",
    proxy: { "^/(sql|whoami|query|infer|ingestFromFile|tables|tableConfigs)": "http://127.0.0.1:9000" },
  },
});
