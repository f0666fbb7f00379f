"""A database whose objects are spread over shards, each an ordinary folder that a Ray actor owns."""

from importlib.util import find_spec

from plait.errors import missing_extra

if find_spec("ray") is None:
    raise missing_extra("plait.cluster", "cluster")

from plait.cluster.loading import load
from plait.cluster.opening import open
from plait.cluster.resharding import reshard

__all__ = ["load", "open", "reshard"]
