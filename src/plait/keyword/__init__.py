"""The keyword index of one segment: building it, and finding the best documents in it."""
