"""LangChain's and LlamaIndex's Weaviate stores."""

import pytest
from server_kit import uid

TEXTS = ["elm elm oak", "oak oak ash", "ash ash fir"]


def counts(text):
    return [float(text.count(word)) for word in ("elm", "oak", "ash", "fir")]


@pytest.mark.parametrize("tenant", [None, "ann"])
def test_langchain(client, name, tenant):
    from langchain_core.embeddings import Embeddings
    from langchain_weaviate import WeaviateVectorStore
    from weaviate.classes.query import Filter

    class Counts(Embeddings):
        def embed_documents(self, texts):
            return list(map(counts, texts))

        def embed_query(self, text):
            return counts(text)

    def texts(found):
        return [document.page_content for document in found]

    store = WeaviateVectorStore(client, name, "text", Counts(), use_multi_tenancy=bool(tenant))
    ids = store.add_texts(TEXTS, [{"page": at} for at in range(3)], tenant=tenant)
    ((best, score),) = store.similarity_search_with_score("fir", k=1, tenant=tenant)
    assert (best.page_content, best.metadata, score) == (TEXTS[2], {"page": 2}, 1)
    later = Filter.by_property("page").greater_than(0)
    assert texts(store.similarity_search("elm oak", filters=later, tenant=tenant)) == TEXTS[1:]
    assert texts(store.max_marginal_relevance_search("elm", k=2, lambda_mult=0.1, tenant=tenant)) == TEXTS[::2]
    store.delete(ids[:2], tenant=tenant)
    assert texts(store.similarity_search("elm", tenant=tenant)) == TEXTS[2:]


def test_llama_index(client, name):
    from llama_index.core.schema import NodeRelationship, RelatedNodeInfo, TextNode
    from llama_index.core.vector_stores import MetadataFilter, MetadataFilters, VectorStoreQuery
    from llama_index.vector_stores.weaviate import WeaviateVectorStore

    def texts(**query):
        return [node.text for node in store.query(VectorStoreQuery(similarity_top_k=2, **query)).nodes]

    nodes = [TextNode(id_=uid(at), text=t, embedding=counts(t), metadata={"page": at}) for at, t in enumerate(TEXTS)]
    nodes[0].relationships[NodeRelationship.SOURCE] = RelatedNodeInfo(node_id="first")
    store = WeaviateVectorStore(weaviate_client=client, index_name=name)
    store.add(nodes)
    assert texts(query_embedding=counts("oak")) == [TEXTS[1], TEXTS[0]]
    assert texts(query_embedding=counts("oak"), query_str="fir", mode="hybrid", alpha=0.25) == [TEXTS[2], TEXTS[1]]
    last = MetadataFilters(filters=[MetadataFilter(key="page", value=2, operator=">=")])
    assert texts(query_embedding=counts("oak"), filters=last) == TEXTS[2:]
    store.delete("first")
    assert texts(query_embedding=counts("elm oak")) == TEXTS[1:]
