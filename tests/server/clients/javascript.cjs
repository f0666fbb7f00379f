// A program for Weaviate's JavaScript client. Run with the two ports; it prints what it saw as JSON.

const weaviate = require('weaviate-client').default;
const { Filters } = require('weaviate-client');

const { vectors, tokenization } = weaviate.configure;
const uid = (number) => `00000000-0000-0000-0000-${(number + 1).toString(16).padStart(12, '0')}`;
const names = async (query) => (await query).objects.map((found) => found.properties.name);
const refusal = (query) => query.then(() => null, (error) => error.message);

async function shop(client) {
  const makers = await client.collections.create({ name: 'JsMaker', vectorizers: vectors.selfProvided() });
  await makers.data.insert({ id: uid(9), properties: { name: 'Acme' } });
  const items = await client.collections.create({
    name: 'JsItem',
    properties: [
      { name: 'name', dataType: 'text' },
      { name: 'kind', dataType: 'text', tokenization: tokenization.FIELD },
      { name: 'price', dataType: 'int' },
    ],
    references: [{ name: 'maker', targetCollection: 'JsMaker' }],
    vectorizers: [
      vectors.selfProvided({ name: 'own' }),
      vectors.text2VecTransformers({ name: 'meaning', sourceProperties: ['name'] }),
    ],
  });
  const rows = [['green tea', 'drink', 3], ['black tea leaves', 'drink', 5], ['rye bread', 'food', 4]];
  const batch = await items.data.insertMany(
    rows.map(([name, kind, price], at) => ({
      id: uid(at),
      properties: { name, kind, price },
      vectors: { own: [1, at] },
      references: at ? undefined : { maker: uid(9) },
    }))
  );
  await items.data.referenceAddMany([{ fromUuid: uid(1), fromProperty: 'maker', to: uid(9) }]);

  const { query, filter, aggregate, metrics } = items;
  const own = { targetVector: 'own' };
  const hybrid = async (fusionType) => {
    const options = { ...own, vector: [1, 0], alpha: 0.25, fusionType, returnMetadata: ['score'], limit: 1 };
    const [best] = (await query.hybrid('bread', options)).objects;
    return [best.properties.name, best.metadata.score];
  };
  const groupBy = { property: 'kind', numberOfGroups: 2, objectsPerGroup: 5 };
  const { groups } = await query.nearVector([1, 0], { ...own, groupBy });
  const linked = await query.fetchObjectById(uid(1), { includeVector: ['own'], returnReferences: [{ linkOn: 'maker' }] });
  const both = items.multiTargetVector.manualWeights({ own: 100, meaning: 1 });
  const cheapTea = Filters.and(filter.byProperty('price').lessThan(5), filter.byProperty('name').like('te*'));
  const seen = {
    errors: batch.hasErrors,
    bm25: await names(query.bm25('tea')),
    explained: (await query.bm25('rye', { returnMetadata: ['explainScore'] })).objects[0].metadata.explainScore,
    text: await names(query.nearText('bakery', { targetVector: 'meaning', limit: 1 })),
    object: await names(query.nearObject(uid(2), own)),
    weighted: await names(query.nearObject(uid(2), { targetVector: both })),
    autocut: await names(query.nearVector([1, 0], { ...own, autoLimit: 1 })),
    ranked: await hybrid('Ranked'),
    relative: await hybrid('RelativeScore'),
    filtered: await names(query.fetchObjects({ filters: cheapTea })),
    through: await names(query.fetchObjects({ filters: filter.byRef('maker').byProperty('name').equal('Acme') })),
    sorted: await names(query.fetchObjects({ sort: items.sort.byProperty('price', false) })),
    groups: Object.entries(groups).map(([name, group]) => [name, group.numberOfObjects]),
    linked: [linked.vectors.own, linked.references.maker.objects[0].properties],
    price: (await aggregate.overAll({ returnMetrics: metrics.aggregate('price').integer(['sum', 'mean']) })).properties,
    kinds: (await aggregate.groupBy.overAll({ groupBy: 'kind' })).map((each) => [each.groupedBy.value, each.totalCount]),
    generate: await refusal(items.generate.bm25('tea', { singlePrompt: '{name}' })),
    cursor: [],
  };
  for await (const found of items.iterator()) seen.cursor.push(found.properties.price);
  await client.alias.create({ alias: 'JsAlias', collection: 'JsItem' });
  await items.data.update({ id: uid(2), properties: { name: 'bun' } });
  seen.deleted = (await items.data.deleteMany(filter.byProperty('kind').equal('drink'))).successful;
  seen.left = await names(client.collections.use('JsAlias').query.fetchObjects());
  return seen;
}

async function inferred(client) {
  const things = client.collections.use('JsThing');
  const properties = {
    text: 'tea',
    price: 1.5,
    sold: true,
    day: new Date('2020-02-29T12:00:00Z'),
    texts: ['a', 'b'],
    prices: [1.5, 2],
    flags: [true, false],
    place: { latitude: 52.5, longitude: 13.25 },
    box: { label: 'x' },
    boxes: [{ label: 'y' }],
  };
  await things.data.insert({ id: uid(0), properties });
  await things.data.insertMany([{ id: uid(1), properties }]);
  const read = (await things.query.fetchObjects()).objects.map((found) => found.properties);
  return { written: properties, read, nearest: (await things.query.nearText('drink')).objects.length };
}

async function tenants(client) {
  const notes = await client.collections.create({
    name: 'JsNote',
    multiTenancy: { enabled: true },
    properties: [{ name: 'name', dataType: 'text', tokenization: 'gse_ch' }],
    vectorizers: vectors.selfProvided(),
  });
  await notes.tenants.create([{ name: 'ann' }, { name: 'bob' }]);
  await notes.withTenant('ann').data.insert({ properties: { name: '我们在北京大学学习' }, vectors: [1, 2] });
  const found = await Promise.all(['ann', 'bob'].map((who) => names(notes.withTenant(who).query.bm25('大学'))));
  const near = await names(notes.withTenant('ann').query.nearVector([1, 2]));
  await notes.tenants.update({ name: 'bob', activityStatus: 'INACTIVE' });
  return { found, near, statuses: Object.values(await notes.tenants.get()).map((each) => each.activityStatus) };
}

async function streamed(client) {
  const lines = await client.collections.create({ name: 'JsLine', vectorizers: vectors.selfProvided() });
  const result = await lines.data.ingest(Array.from({ length: 2500 }, (_, at) => ({ properties: { at } })));
  return [result.hasErrors, await lines.length()];
}

async function main(port, grpcPort) {
  const client = await weaviate.connectToLocal({ host: '127.0.0.1', port, grpcPort });
  const seen = {};
  for (const program of [shop, inferred, tenants, streamed]) seen[program.name] = await program(client);
  await client.close();
  console.log(JSON.stringify(seen));
}

main(...process.argv.slice(2).map(Number));
