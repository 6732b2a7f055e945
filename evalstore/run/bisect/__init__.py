"""Find the edits that broke some cases, by trying mixtures of them. Only `trying` starts the command."""
