// Seeded YAML for comparing readers: documents in every style, some of them with a slip of the finger.

export function randomDocuments(seed: number, count: number): string[] {
  let state = seed;
  const below = (limit: number): number => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  const pick = <Item>(items: readonly Item[]): Item => items[below(items.length)]!;
  const several = (make: () => string, most = 3): string[] => Array.from({ length: 1 + below(most) }, make);
  const pad = (width: number): string => ' '.repeat(Math.max(width, 0));

  const WORDS = [
    ...'a b key two-words a:b a#b -a ?a :a a?b http://x/y é 😀 << = 1.2.3 250m 12:30 2030-01-01 2030-01-01T00:00:00Z'.split(
      ' ',
    ),
    ...'y n Yes NO on Off oN true False TRUE tRUE ~ null Null nULL 0 -0 +1 1_000 _1 1_ 0644 -0644 089 0o17 0O17 0b11'.split(
      ' ',
    ),
    ...'-0b11 0x1F -0x1f 0X_f 0x 1e3 1E+3 1e 1.10 1. .5 -.5 . .5_0 1_0.5 1e-7 1e999 1e18 3.14159265358979 1234567.5'.split(
      ' ',
    ),
    ...'9007199254740993 -9223372036854775808 9223372036854775808 18446744073709551616 0xFFFFFFFFFFFFFFFF'.split(' '),
  ];
  const number = (): string => several(() => pick([...'0123456789', ...'01_.-+exob']), 5).join('');
  const word = (): string => (below(8) ? pick(WORDS) : number());
  const gap = (indent: number): string =>
    pick([' ', ' ', '  ', '\t', `\n${pad(indent + 1)}`, `\n${pad(below(indent + 2))}`, ` \n\n${pad(indent + 2)}`]);
  // Of two keys that differ only until they become text, such as 1 and 1.0, Go keeps either. So a document has one.
  let oddKey = '';
  const key = (): string => pick([oddKey, oddKey, 'a', 'b', 'c', '"d"', "'e'", 'f g', '&k h', '!!str 7.7.7']);
  const ESCAPES = [
    '\\n',
    '\\t',
    '\\"',
    '\\\\',
    '\\x41',
    '\\u00e9',
    '\\U0001F600',
    '\\e',
    '\\_',
    '\\ ',
    '\\\n',
    '#',
    ': ',
  ];

  function inline(indent: number, depth: number): string {
    const text = (piece: () => string): string => several(() => piece() + pick(['', gap(indent)])).join('');
    const items = (item: () => string): string =>
      pick(['', gap(indent)]) +
      several(item).join(pick([',', `,${gap(indent)}`, ', # c\n'])) +
      pick(['', ',', gap(indent)]);
    const inner = (): string => inline(indent, depth + 1);
    const pair = (): string =>
      pick([`${key()}: ${inner()}`, `${key()}: ${inner()}`, `"j":${inner()}`, key(), `? ${key()} : b`]);
    return pick([
      word,
      word,
      word,
      () => word() + gap(indent) + word(),
      () => `"${text(() => pick([word(), pick(ESCAPES)]))}"`,
      () => `'${text(() => pick([word(), "''", '\\', '"']))}'`,
      () => pick(['*m', '*s', '*s', '[]', '{}', '!!str 1', '!!int "1"', '!!float 1', '! 1', '!x y', '!!binary aGk=']),
      ...(depth < 4 ? [() => `[${items(() => (below(5) ? inner() : pair()))}]`, () => `{${items(pair)}}`] : []),
    ])();
  }

  function blockScalar(indent: number): string {
    const line = (): string =>
      pick([
        '',
        pad(below(6)),
        ...[2, 2, 2, 3].map((more) => `${pad(indent + more)}${pick(['a', '# b', 'c: d ', '\te'])}`),
      ]);
    return `${pick(['|', '>'])}${pick(['', '', '-', '+', '2', '1-', '+2'])}${pick(['', ' # c'])}\n${several(line, 4).join('\n')}`;
  }

  function value(indent: number, depth: number): string {
    const anchor = pick(['', '', '', '', '', ' &s']);
    if (depth < 3 && below(3) === 0) {
      const deeper = indent + pick([0, 1, 2, 2, 4]);
      return `${anchor}${pick(['', ' # c'])}\n${pad(deeper)}${collection(deeper, depth + 1)}`;
    }
    const text = below(6) ? inline(indent, depth) : pick(['', blockScalar(indent), blockScalar(indent)]);
    return `${anchor}${pick([' ', ' ', ' ', gap(indent)])}${text}${pick(['', '', '', ' # c', '\n'])}`;
  }

  function collection(indent: number, depth: number, isList = below(3) === 0): string {
    const item = (): string =>
      depth < 3 && below(3) === 0 ? `- ${collection(indent + 2, depth + 1)}` : `-${value(indent, depth)}`;
    const pair = (): string =>
      below(6)
        ? `${key()}${pick([':', ':', ' :'])}${value(indent, depth)}`
        : pick([
            '<<: *m',
            '<<: [{a: 2, b: 2}, *m]',
            `? ${key()}`,
            `? ${key()}\n${pad(indent)}:${value(indent, depth)}`,
          ]);
    return several(isList ? item : pair).join(`\n${pad(indent)}`);
  }

  function withSlip(text: string): string {
    const characters = [...text];
    characters.splice(
      below(characters.length),
      below(2),
      pick(['', ...' \n\t:-#,"\'[]{}?&*!|>%', '\n---\n', '\n...\n']),
    );
    return characters.join('');
  }

  return Array.from({ length: count }, () => {
    do oddKey = word();
    while (/^(~|null)$/i.test(oddKey));
    const body = collection(0, 0, false) + pick(['', '\n']);
    const start = pick(['', '', '---\n', '\uFEFF', '# c\n', '%YAML 1.1\n---\n']);
    const text = `${start}m: &m {a: 1, c: 1}\ns: &s t\n${below(2) ? body : withSlip(body)}`;
    return below(10) ? text : text.replaceAll('\n', '\r\n');
  });
}
