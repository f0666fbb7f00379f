"""Words that a query can usually do without. They are always indexed."""

WEAVIATE_ENGLISH = frozenset(
    "a an and are as at be but by for if in into is it no not of on or such that the their then there these "
    "they this to was will with".split()
)

ENGLISH = WEAVIATE_ENGLISH | frozenset(
    # pronouns and determiners
    "i me my myself we our ours ourselves you your yours yourself he him his himself she her hers herself its "
    "itself them theirs themselves those all any both each few more most other own same some "
    # questions
    "what which who whom whose when where why how "
    # auxiliaries, and what an apostrophe leaves of them
    "am were been being have has had having do does did doing can could should would shall might must "
    "s t ll ve don doesn didn isn aren wasn weren "
    # prepositions, conjunctions and adverbs
    "about above after against before below between during from through under until up down out off over "
    "because nor so than while again also further here just now once only too very".split()
)
