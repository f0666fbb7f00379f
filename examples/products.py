"""Product search, with filters, facets, typos and a lift for what is in stock.

python examples/products.py "something to keep my feet dry" --under 100
python examples/products.py "waterprof jacket" --brand Fell
"""

import argparse
import tempfile

import plait
from plait import Boost, F

COLUMNS = ("name", "description", "brand", "colours", "price", "in_stock")
PRODUCTS = [
    ("Wellington boots", "Tall rubber boots for puddles, mud and wet feet", "Marsh", ["green", "black"], 45, True),
    ("Hiking boots", "Waterproof leather with a stiff sole", "Fell", ["brown"], 140, True),
    ("Canvas sneakers", "Light shoes for warm days", "Quay", ["white", "blue"], 35, True),
    ("Wool socks", "Thick merino, warm even when damp", "Fell", ["grey", "green"], 14, False),
    ("Rain jacket", "Waterproof and breathable, with taped seams", "Fell", ["yellow", "blue"], 95, True),
    ("Down jacket", "For cold, still winter days", "Marsh", ["black"], 180, False),
    ("Umbrella", "Folds to fit in a pocket", "Quay", ["black", "yellow"], 19, True),
    ("Straw hat", "A wide brim against the sun", "Quay", ["natural"], 28, True),
]
FIELDS = {"name": plait.Text(weight=3), "brand": plait.Keyword(), "colours": plait.Keyword(), "price": float}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("query")
parser.add_argument("--under", type=float, default=1000, help="the highest price")
parser.add_argument("--brand")
arguments = parser.parse_args()

where = F("price") < arguments.under
if arguments.brand:
    where &= F("brand") == arguments.brand

with tempfile.TemporaryDirectory() as folder, plait.open(folder) as db:
    products = db.create("products", FIELDS, synonyms=[["sneakers", "trainers"]])
    products.add(dict(zip(COLUMNS, row, strict=True)) for row in PRODUCTS)
    hits = products.search(
        arguments.query,
        where=where,
        typos=True,
        max_distance=0.8,  # so that the total and the facets count only what is related
        boost=Boost.where(F("in_stock") == True),  # noqa: E712 - a filter, not a comparison
        boost_weight=0.2,
        limit=3,
        total=True,
        facets=["brand", "colours"],
    )

print(f"{hits.total} products")
for rank, hit in enumerate(hits, 1):
    print(f"{rank}. {hit.data['name']}, {hit.data['price']}: {hit.data['description']}")
for field, counts in hits.facets.items():
    print(f"{field}: " + ", ".join(f"{value} ({count})" for value, count in counts.items()))
