// Starting points for the lab's form.

const TEA = [
  "Green tea",
  "Tea with milk",
  "Green, green hills",
  "A green salad",
  "Japanese green tea",
  "Iced lemon tea",
  "Matcha is green tea",
  "Tea grows on hillsides",
  "Green beans with garlic",
  "The kettle is boiling",
  "Sweet tea in the south",
  "Matcha cake with whipped cream",
  "Mint tea helps after dinner",
  "Green parrots nest in parks",
  "Oolong tea is partly oxidised",
  "Tea and scones at four o'clock",
  "The green door needs fresh paint",
  "Whisk matcha until the tea foams",
  "Herbal tea has no caffeine at all",
  "Clippers once raced tea home from China",
  "Green lights all the way to work",
  "Steep black tea for about four minutes",
  "A pot of tea for two, please",
  "Green apples are sharper than the red ones",
  "Tea bags were first sold by happy accident",
  "Shade gives matcha leaves their deep green colour",
  "Chai is tea simmered with milk and warm spices",
  "We drank tea while the rain hammered the roof",
  "The village green has a pond and two benches",
  "In Tibet the tea is churned with butter and salt",
  "Water just off the boil is too hot for green tea",
  "After water, tea is the drink that most people choose each day",
].join("\n");

const BIRDS = [
  "A robin sings at dawn",
  "Gulls follow the fishing boat",
  "The heron waits in silence",
  "An owl hunts at night",
  "Night falls on the marsh",
  "One owl in the barn",
  "Swifts sleep on the wing",
  "Geese fly south by night",
  "Owl, owl, owl, owl, owl",
  "The owl swallows mice whole",
  "Larks rise before the sun",
  "Moths circle lamps all night",
  "A tawny owl calls twice",
  "Wrens are small but loud",
  "Night herons fish after dusk",
  "Crows mob a sleepy owl",
  "Bats leave caves each night",
  "Puffins nest in old burrows",
  "The owl turns its head",
  "Night, night, said the owl",
  "Ducks doze with one eye",
  "Frogs croak through the night",
  "An owl has silent wings",
  "Terns dive for sand eels",
  "Stars guide thrushes at night",
  "The little owl likes walls",
  "Magpies build roofs of twigs",
  "Cold night, and clear sky",
  "Snowy owl on the tundra",
  "Swans mate for many years",
  "A long night for shepherds",
  "No owl stirs by noon",
].join("\n");

const ALIKE = ["apple", "pear", "plum", "cherry"]
  .flatMap((fruit) => ["pie", "jam", "tart", "cake", "juice"].map((dish) => `ripe sweet ${fruit} ${dish}`))
  .join("\n");

const USUAL = { k: "3", block_size: "4", k1: "1.2", b: "0.75", analyzer: "word", stopwords: "dropped" };

export const PRESETS = {
  "A first look": { ...USUAL, documents: TEA, query: "green tea with milk" },
  "One outlier spoils WAND’s bound, but only one block’s": {
    ...USUAL,
    documents: BIRDS,
    query: "owl night",
  },
  "Stopwords kept: long lists that are worth little": {
    ...USUAL,
    documents: TEA,
    query: "the green tea of the south",
    stopwords: "kept",
  },
  "Stems: “singing” finds “sings”": {
    ...USUAL,
    documents: `${TEA}\n${BIRDS}`,
    query: "singing owls at night",
    analyzer: "standard",
  },
  "All scores equal: nothing can be skipped": { ...USUAL, documents: ALIKE, query: "ripe sweet" },
};

export const ID_PRESETS = {
  "Four ids near a million": { ids: "1000000, 1000003, 1000004, 1000007", previous: "" },
  "The same, later in a list": { ids: "1000000, 1000003, 1000004, 1000007", previous: "999997" },
  "One wide gap": { ids: "10, 11, 13, 14, 16, 9000, 9001, 9003", previous: "" },
  "A run with no gaps": { ids: "500, 501, 502, 503, 504, 505, 506, 507", previous: "499" },
};

export const FIRST_VIEW = {
  ...Object.values(PRESETS)[0],
  ...Object.values(ID_PRESETS)[0],
  keyword: "1: 5\n0: 2.6\n2: 2.3\n4: 0.2\n3: 0.09",
  vector: "2: 0.6\n4: 0.598\n0: 0.596\n1: 0.594\n3: 0.009",
  alpha: "0.5",
  step: "0",
};
