"""One typed request, run on one snapshot: statistics, candidates, fusion, paging and explanations."""
