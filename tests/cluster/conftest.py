"""A real Ray of two nodes on loopback, which share this machine's disk. The head holds no shard."""

import pytest
import ray
from ray.cluster_utils import Cluster

import plait.cluster
from plait.cluster.runtime import DISK_LABEL, OBJECT_STORE_BYTES, private_ray


class Nodes:
    def __init__(self):
        with private_ray():
            head = {"num_cpus": 0, "include_dashboard": False, "object_store_memory": OBJECT_STORE_BYTES}
            # A later test's forked child would clear the exit handlers, and crash as that freed Ray's clients.
            self.cluster, self.running = Cluster(initialize_head=True, head_node_args=head, shutdown_at_exit=False), {}
        for disk in "ab":
            self.start(disk)
        with private_ray():
            ray.init(self.cluster.address, log_to_driver=False)

    def start(self, disk):
        with private_ray():
            options = {"num_cpus": 1, "labels": {DISK_LABEL: disk}, "object_store_memory": OBJECT_STORE_BYTES}
            self.running[disk] = self.cluster.add_node(**options)

    def kill(self, disk):
        self.cluster.remove_node(self.running.pop(disk), allow_graceful=False)


@pytest.fixture(scope="module")
def nodes():
    running = Nodes()
    yield running
    ray.shutdown()
    running.cluster.shutdown()


@pytest.fixture(scope="module")
def sharded(nodes, tmp_path_factory):
    with plait.cluster.open(tmp_path_factory.mktemp("sharded"), shards=3) as db:
        yield db
