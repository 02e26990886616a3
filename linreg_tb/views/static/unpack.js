// Reads what `pack` in assets.py wrote: each array becomes a list, or a list of rows.

export function unpack(text) {
  return JSON.parse(text, (_, value) => (typeof value?.floats === "string" ? array(value) : value));
}

/** `width` is the bytes of one number. */
export function floatsOf(base64, width) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return Array.from(width === 4 ? new Float32Array(bytes.buffer) : new Float64Array(bytes.buffer));
}

function array({ floats, width, shape: [rows, columns] }) {
  const flat = floatsOf(floats, width);
  if (columns === undefined) return flat;
  return Array.from({ length: rows }, (_, row) => flat.slice(row * columns, (row + 1) * columns));
}
