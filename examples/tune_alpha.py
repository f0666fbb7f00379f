"""Tune alpha, the weight of meaning against words, on queries whose right answers you know.

    python examples/tune_alpha.py

So few queries prove little, and the last line says whether they prove anything. Fifty or more make a real choice.
"""

import tempfile

import plait

ARTICLES = {
    "descale": "Descaling the kettle. Boil equal parts of vinegar and water, leave for an hour, and rinse.",
    "e1042": "Error E-1042. The pump has stopped because its filter is blocked.",
    "e1043": "Error E-1043. The pump has stopped because the motor is too hot.",
    "refund": "Refunds. Send the product back within 30 days and we return the full price.",
    "delivery": "Delivery. Parcels leave within two working days, with a tracking number.",
    "password": "Signing in. Choose 'Forgot password' and we email you a link.",
    "k200": "The K200 kettle holds 1.7 litres, and has a steel body.",
    "k210": "The K210 kettle holds 1.0 litres, and has a glass body.",
}
JUDGED = {
    "white crust inside my jug": ["descale"],
    "E-1043": ["e1043"],
    "E-1042": ["e1042"],
    "I want my money back": ["refund"],
    "where is my order": ["delivery"],
    "locked out of my account": ["password"],
    "K210 capacity": ["k210"],
    "machine overheating": ["e1043"],
}

with tempfile.TemporaryDirectory() as folder, plait.open(folder) as db:
    articles = db.create("articles")
    articles.add({"id": key, "text": text} for key, text in ARTICLES.items())

    for alpha in (0.0, 0.25, 0.5, 0.75, 1.0):
        measured = plait.evaluate(JUDGED, articles, alpha=alpha).methods[articles.schema.fusion].metrics["ndcg@10"]
        print(f"alpha {alpha:<5} nDCG@10 {measured.mean:.3f}")

    # `tune` chooses on some queries and judges on the others. With save=True it makes a better choice the default.
    tuned = plait.tune(JUDGED, articles, folds=2)
    print(f"Change to {tuned.chosen}." if tuned.better else "No setting is clearly better than the present one.")
