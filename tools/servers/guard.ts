import { spawn } from "node:child_process";
import type { Socket } from "node:net";

// Each line replaces the one before. The pipe closes when this process ends, however it ends.
const SCRIPT = `
while read -r line; do order=$line; done
[ "$order" = dismissed ] && exit
if [ -n "$order" ]; then
  kill -s "\${order% *}" -- "-\${order#* }"
  sleep 1
fi
rm -rf -- "$1"`;

/** A process that kills a server and deletes its folder if this process ends first, even by SIGKILL. */
export class Guard {
  private readonly orders: Socket;

  constructor(folder: string) {
    // Detached, so that the Ctrl-C that ends this process does not end its guard.
    const shell = spawn("/bin/sh", ["-c", SCRIPT, "guard", folder], {
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    shell.unref();
    this.orders = (shell.stdin as Socket).unref();
  }

  watch(groupId: number, signal: NodeJS.Signals): void {
    this.orders.write(`${signal.replace("SIG", "")} ${groupId}\n`);
  }

  /** The server has ended, and its id may go to another process. */
  unwatch(): void {
    if (this.orders.writable) this.orders.write("\n");
  }

  dismiss(): void {
    if (this.orders.writable) this.orders.end("dismissed\n");
  }
}
