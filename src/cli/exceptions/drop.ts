import { tell } from "../submitting.js";
import { type Choosing, choiceOf } from "./choice.js";

export default function drop(options: Choosing, ...numbers: string[]): Promise<number> {
  return tell(options, { kind: "drop-exceptions", choice: choiceOf(options, numbers) });
}
