import { gzipSync } from 'node:zlib';
import { Header } from 'tar';

const BLOCK = 512;

/** An archive as `helm package` makes it. */
export function pack(name: string, files: Record<string, string | Buffer>): Buffer {
  const blocks = Object.entries(files).flatMap(([path, text]) => {
    const content = Buffer.from(text);
    const header = new Header({ path: `${name}/${path}`, size: content.length, type: 'File', mode: 0o644 });
    header.encode();
    return [header.block!, content, Buffer.alloc((BLOCK - (content.length % BLOCK)) % BLOCK)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK)]));
}
