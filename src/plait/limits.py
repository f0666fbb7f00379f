"""What plait refuses to go beyond. docs/operations.md lists the same figures."""

MAX_OBJECT_BYTES = 32 * 2**20  # also keeps a term's frequency within the 25 bits that a block can pack
MAX_NESTING = 64
MAX_ID_BYTES = 4096
MAX_FIELDS = 1024  # the index builder keeps a field's number in 10 bits
MAX_SPACES = 64
MAX_NAME_LENGTH = 512
MAX_QUERY_LENGTH = 100_000
MAX_QUERY_TERMS = 4096
MAX_PHRASE_TERMS = 1024
MAX_SYNONYMS = 256
MAX_FILTER_DEPTH = 64
MAX_VECTOR_WIDTH = 65_536
MAX_RESULTS = 10_000
MAX_SHARDS = 1024

# The server's:
MAX_BODY_BYTES = 104_858_000  # as Weaviate's gRPC messages
MAX_BATCH_ITEMS = 250_000
MAX_GRAPHQL_LENGTH = 2**20
MAX_GRAPHQL_DEPTH = 32
MAX_GRAPHQL_FIELDS = 10_000  # with fragments written out
MAX_GRAPHQL_QUERIES = 100
MAX_LINKED_OBJECTS = 100_000  # that one request may reach through references

# The lab's:
MAX_LAB_DOCUMENTS = 200  # also the scores in a list to fuse
MAX_LAB_CHARACTERS = 50_000
MAX_LAB_TERMS = 12
