// A word-level diff: the shortest edit, by Myers's algorithm.

// Time and memory grow with the square of this. Beyond it, the texts count as rewritten.
const MOST_EDITS = 1000;
// Scripts that put no spaces between words are compared a character at a time.
const DIFF_TOKEN = /(?:(?![\p{sc=Han}\p{sc=Hira}\p{sc=Kana}])[\p{L}\p{N}\p{M}_])+|\s+|[^]/gu;

/** Parts `{kind, text}`, each "same", "removed" or "added". */
function diffWords(before, after) {
  const [old, fresh] = [before, after].map((text) => text.match(DIFF_TOKEN) ?? []);
  const parts = [];
  const add = (kind, tokens) => tokens.length && parts.push({ kind, text: tokens.join("") });
  let [inOld, inFresh] = [0, 0];
  const end = { x: old.length, y: fresh.length, length: 0 };
  for (const { x, y, length } of [...sharedRuns(old, fresh), end]) {
    const same = old.slice(x, x + length);
    // A lone space between two changed words would chop one change into many.
    const isBetweenChanges = x + y > 0 && x + length + y + length < end.x + end.y;
    if (length === 1 && isBetweenChanges && !same[0].trim()) continue;
    add("removed", old.slice(inOld, x));
    add("added", fresh.slice(inFresh, y));
    add("same", same);
    [inOld, inFresh] = [x + length, y + length];
  }
  return parts;
}

/** The runs of tokens that both sides keep, as `{x, y, length}`, in order. */
function sharedRuns(old, fresh) {
  // The path that gets furthest along each diagonal x - y, with the runs that it has passed.
  const furthest = new Map([[1, { x: 0, last: null }]]);
  for (let edits = 0; edits <= MOST_EDITS; edits++) {
    for (let diagonal = -edits; diagonal <= edits; diagonal += 2) {
      const [left, above] = [furthest.get(diagonal - 1), furthest.get(diagonal + 1)];
      const adds = diagonal === -edits || (diagonal !== edits && left.x < above.x);
      const x = adds ? above.x : left.x + 1;
      const y = x - diagonal;
      let length = 0;
      while (x + length < old.length && old[x + length] === fresh[y + length]) length++;
      const previous = (adds ? above : left).last;
      const last = length ? { x, y, length, previous } : previous;
      if (x + length >= old.length && y + length >= fresh.length) return runsUpTo(last);
      furthest.set(diagonal, { x: x + length, last });
    }
  }
  return [];
}

function runsUpTo(last) {
  const runs = [];
  for (let run = last; run; run = run.previous) runs.push(run);
  return runs.reverse();
}
