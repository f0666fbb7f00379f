"""The three kinds of search behind one signature, each returning ten objects with their text."""

from collections.abc import Callable

import numpy as np

import plait

Question = tuple[str, np.ndarray]
Search = Callable[..., plait.Results]  # (collection, question, **options)

SEARCHES: dict[str, Search] = {
    "keyword": lambda docs, question, **options: docs.keyword(question[0], **options),
    "nearest": lambda docs, question, **options: docs.nearest(question[1], **options),
    "search": lambda docs, question, **options: docs.search(question[0], vector=question[1], **options),
}
