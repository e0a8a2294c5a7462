"""Where objects come from: API servers, files, and the instances file that names them."""
