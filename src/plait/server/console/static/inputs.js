// The lab's form as text, to the bodies of its calls. The server checks the values.

const filledLines = (text) => text.split("\n").filter((line) => line.trim());

function numberIn(text, what) {
  if (text.trim() === "" || !Number.isFinite(Number(text)))
    throw new Error(`${what} needs a number, not “${text.slice(0, 40)}”.`);
  return Number(text);
}

function scoreList(text, side) {
  return filledLines(text).map((line) => {
    const colon = line.lastIndexOf(":");
    if (colon < 1) throw new Error(`Write each ${side} score as “id: score”, not “${line.slice(0, 40)}”.`);
    return [line.slice(0, colon).trim(), numberIn(line.slice(colon + 1).trim(), `Each ${side} score`)];
  });
}

export const BODIES = {
  run: (view) => ({
    documents: filledLines(view.documents),
    query: view.query,
    analyzer: view.analyzer,
    stopwords: view.stopwords !== "kept",
    ...Object.fromEntries(
      ["k", "block_size", "k1", "b"].map((name) => [name, numberIn(view[name], name.replace("_", " "))]),
    ),
  }),
  pack: (view) => ({
    ids: view.ids
      .split(/[\s,]+/)
      .filter(Boolean)
      .map((id) => numberIn(id, "Each id")),
    previous: view.previous ? numberIn(view.previous, "The end of the block before") : -1,
  }),
  fuse: (view) => ({ keyword: scoreList(view.keyword, "keyword"), vector: scoreList(view.vector, "vector") }),
};
