import itertools

import pytest

from tests.deploy.cluster import Release, running_cluster

namespace_numbers = itertools.count()


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def release(cluster):
    """A release yet to be installed, in a new namespace that admits only restricted pods."""
    namespace = f"test-{next(namespace_numbers)}"
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.create("v1", "Namespace", {"name": namespace, "labels": labels})
    return Release(cluster, namespace)
