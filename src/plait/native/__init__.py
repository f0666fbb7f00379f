"""What kernels are made of: compilation, pointers and structs, vector instructions, a top-k list."""
