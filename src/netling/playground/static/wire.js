// Reads what `encode` in serving.py writes.

const KINDS = { f8: Float64Array, f4: Float32Array, u1: Uint8Array };

export function decode(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const text = new TextDecoder().decode(new Uint8Array(buffer, 4, length));
  return JSON.parse(text, (_, value) => {
    if (!value?.$array) return value;
    const [kind, start, count] = value.$array;
    return new KINDS[kind](buffer, 4 + length + start, count);
  });
}
