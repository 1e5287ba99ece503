import { ProjectError } from '../compiler/faults.ts';
import { variableNameFault } from '../core/contract/user-variables.ts';

const BLANK_LINE = /[ \t]*(?:#.*)?(?:\n|$)/y;
const NAME = /[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=(?:[ \t]*(?=["']))?/y;
const QUOTED_VALUE = /"([^"]*)"|'([^']*)'/y;
const REST_OF_LINE = /[^\n]*/y;

/**
 * Reads a dotenv file. Node's `parseEnv` passes over bad lines, and differs between versions.
 * A fault never quotes a line, which may be a secret.
 */
export function parseEnvFile(file: string, content: string): Record<string, string> {
  const text = content.replace(/\r\n?/g, '\n');
  const variables: Record<string, string> = {};
  let position = 0;
  function take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = position;
    const match = pattern.exec(text);
    position += match?.[0].length ?? 0;
    return match;
  }
  function refuse(message: string): never {
    throw new ProjectError([{ file, field: `line ${text.slice(0, position).split('\n').length}`, message }]);
  }
  function takeValue(): string {
    if (!`"'`.includes(text[position] ?? '\n'))
      return take(REST_OF_LINE)![0]
        .replace(/[ \t]#.*/, '')
        .trim();
    const [, double, single] = take(QUOTED_VALUE) ?? refuse('has a quote that is never closed: close it');
    if (!take(BLANK_LINE)) refuse('has text after the closing quote: put the value in the other kind of quotes');
    return single ?? double!.replaceAll('\\n', '\n');
  }

  while (position < text.length) {
    if (take(BLANK_LINE)) continue;
    const name = take(NAME)?.[1] ?? refuse('must be NAME=value. Put a value of several lines in quotes');
    const fault = name.startsWith('AWS_') ? 'dev replaces every AWS_ variable. Remove it' : variableNameFault(name);
    if (fault) refuse(`cannot set this variable: ${fault}`);
    variables[name] = takeValue();
    if (variables[name].includes('\0')) refuse('has a NUL character, which no variable can hold');
  }
  return variables;
}
