// Undoes Python's lzma.compress(…, FORMAT_ALONE) with its usual settings. A notebook holds plotly.js once
// for each run that it shows, and the gzip that browsers can undo by themselves leaves a quarter more.

/** Undoes `packed` in notebook.py. */
export function opened(text, digits, size) {
  const values = new Uint8Array(128);
  for (const [value, digit] of [...digits].entries()) values[digit.charCodeAt(0)] = value;
  const words = new Uint32Array(text.length / 5);
  for (let i = text.length - 1; i >= 0; i--) {
    const word = Math.floor(i / 5);
    words[word] = 85 * words[word] + values[text.charCodeAt(i)];
  }
  return new TextDecoder().decode(unlzma(new Uint8Array(words.buffer), size));
}

function unlzma(packed, size) {
  const bytes = new Uint8Array(size);
  const decoder = new RangeDecoder(packed.subarray(13)); // past the header
  const table = (length) => new Uint16Array(length).fill(1024);
  const tables = (count, length) => Array.from({ length: count }, () => table(length));
  const [isMatch, isLong] = [tables(12, 4), tables(12, 4)]; // by state, then by place
  const isRepeat = tables(4, 12); // by how many distances back, then by state
  const [letters, slots, lowBits] = [tables(8, 768), tables(4, 64), tables(15, 32)];
  const [newLength, repeatedLength] = [0, 1].map(() => lengthReader(decoder, tables));
  const distances = [1, 1, 1, 1]; // the latest first
  let [at, state] = [0, 0]; // the state sums up the last few kinds of packet; under 7, the last was a letter

  function letter() {
    const odds = letters[(bytes[at - 1] ?? 0) >> 5];
    let [symbol, expected, agrees] = [1, bytes[at - distances[0]], state >= 7];
    for (; symbol < 256; expected <<= 1) {
      const guess = (expected >> 7) & 1;
      const bit = decoder.bit(odds, agrees ? 256 * (1 + guess) + symbol : symbol);
      agrees &&= bit === guess;
      symbol = 2 * symbol + bit;
    }
    return symbol - 256;
  }

  function distance(length) {
    const slot = decoder.tree(slots[Math.min(length - 2, 3)], 6);
    if (slot < 4) return slot + 1;
    const bits = (slot >> 1) - 1;
    const least = (2 + (slot & 1)) * 2 ** bits + 1;
    if (slot < 14) return least + decoder.reversedTree(lowBits[slot], bits);
    return least + 16 * decoder.evenBits(bits - 4) + decoder.reversedTree(lowBits[14], 4);
  }

  /** Brings the distance to copy from to the front, and gives the length. */
  function match(place) {
    const [before, afterLetter] = [state, state < 7];
    if (!decoder.bit(isRepeat[0], before)) {
      state = afterLetter ? 7 : 10;
      const length = newLength(place);
      distances.copyWithin(1, 0)[0] = distance(length);
      return length;
    }
    let back = 0;
    while (back < 3 && decoder.bit(isRepeat[back + 1], before)) back++;
    distances.unshift(...distances.splice(back, 1));
    const single = back === 0 && !decoder.bit(isLong[before], place);
    state = afterLetter ? (single ? 9 : 8) : 11;
    return single ? 1 : repeatedLength(place);
  }

  while (at < size) {
    if (decoder.bit(isMatch[state], at & 3)) {
      for (let left = match(at & 3); left > 0; left--, at++) bytes[at] = bytes[at - distances[0]];
    } else {
      bytes[at] = letter();
      at++;
      state = Math.max(0, state - (state < 10 ? 3 : 6));
    }
  }
  return bytes;
}

function lengthReader(decoder, tables) {
  const [short, middle, [long, isLonger]] = [tables(4, 8), tables(4, 8), tables(2, 256)];
  return (place) => {
    if (!decoder.bit(isLonger, 0)) return 2 + decoder.tree(short[place], 3);
    return decoder.bit(isLonger, 1) ? 18 + decoder.tree(long, 8) : 10 + decoder.tree(middle[place], 3);
  };
}

class RangeDecoder {
  constructor(packed) {
    this.packed = packed;
    this.read = 5;
    this.range = 2 ** 32 - 1;
    this.code = new DataView(packed.buffer, packed.byteOffset).getUint32(1);
  }

  /** 0 if the code is under `bound`, and the range narrows to the side that it is on. */
  side(bound, above) {
    const bit = this.code < bound ? 0 : 1;
    this.code -= bit * bound;
    this.range = bit ? above : bound;
    if (this.range < 2 ** 24) {
      this.range *= 256;
      this.code = 256 * this.code + this.packed[this.read++];
    }
    return bit;
  }

  /** `odds[i]` is the chance of a 0, in 2048ths, and it learns from each bit. */
  bit(odds, i) {
    const bound = (this.range >>> 11) * odds[i];
    const bit = this.side(bound, this.range - bound);
    odds[i] += bit ? -(odds[i] >> 5) : (2048 - odds[i]) >> 5;
    return bit;
  }

  evenBits(count) {
    let value = 0;
    for (let i = 0; i < count; i++) value = 2 * value + this.side(this.range >>> 1, this.range >>> 1);
    return value;
  }

  tree(odds, bits) {
    let node = 1;
    for (let i = 0; i < bits; i++) node = 2 * node + this.bit(odds, node);
    return node - (1 << bits);
  }

  reversedTree(odds, bits) {
    const forwards = this.tree(odds, bits);
    let value = 0;
    for (let i = 0; i < bits; i++) value = 2 * value + ((forwards >> i) & 1);
    return value;
  }
}
